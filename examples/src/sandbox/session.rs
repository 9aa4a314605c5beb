use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::Handle;

/// A client's hold on one sandbox.
#[derive(Clone, Debug)]
pub struct Session {
    /// The sandbox's id.
    pub id: String,
    /// The connection to it, once there is one.
    pub handle: Option<Arc<dyn Handle>>,
    /// Whether it has been activated.
    pub active: bool,
    /// The first moment at which it is too old to use.
    pub expires_at: SystemTime,
}

impl Session {
    /// How long a session is used before a fresh one replaces it.
    pub const LIFETIME: Duration = Duration::from_secs(15 * 60);

    /// The session of a sandbox that was created at `now`: not yet connected, and not active.
    pub fn new(id: String, now: SystemTime) -> Self {
        Self {
            id,
            handle: None,
            active: false,
            expires_at: now + Self::LIFETIME,
        }
    }

    /// Whether it is connected, active and not expired. A probe that panics counts as a no.
    pub fn is_live(&self, now: SystemTime) -> bool {
        let answers = |handle: &dyn Handle| {
            panic::catch_unwind(AssertUnwindSafe(|| handle.probe())).unwrap_or(false)
        };
        self.active && now < self.expires_at && self.handle.as_deref().is_some_and(answers)
    }
}
