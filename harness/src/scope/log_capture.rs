//! Where a test's events go, if it captures them.

use std::sync::{Arc, OnceLock};

use crate::process::logs::{self, Limits, LogBuffer, Routed};

const KEPT: Limits = Limits {
    events: 100_000,
    bytes: 32 << 20,
};

pub(crate) struct LogCapture(OnceLock<Arc<LogBuffer>>);

impl LogCapture {
    pub fn new(begins_now: bool) -> Self {
        let capture = Self(OnceLock::new());
        if begins_now {
            capture.begin();
        }
        capture
    }

    pub fn begin(&self) -> &Arc<LogBuffer> {
        self.0.get_or_init(|| Arc::new(LogBuffer::new(KEPT)))
    }

    pub fn buffer(&self) -> Option<Arc<LogBuffer>> {
        self.0.get().cloned()
    }

    pub(super) fn route(&self) -> Option<Routed> {
        self.0.get().map(|_| logs::route())
    }

    pub(super) fn route_thread(&self) {
        if self.0.get().is_some() {
            logs::route_thread();
        }
    }
}
