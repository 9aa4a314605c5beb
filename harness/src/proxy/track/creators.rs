//! The latest sessions that tracked methods have created for a test that held no proxy.
//!
//! They are nobody's, but an audit that finds one can name the test. The manager may have no proxy
//! at all yet, so they are kept by receiver. An address can come back with another instance, so
//! creates outside tests are kept too, and hide earlier ones of the same id.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use super::receiver::{AnyManager, Receiver};
use crate::proxy::ledger::SessionId;
use crate::report::Site;

const KEPT: usize = 4_096;

/// Oldest first.
static CREATES: Mutex<VecDeque<Create>> = Mutex::new(VecDeque::new());
static HAS_CREATES: AtomicBool = AtomicBool::new(false);

#[derive(Clone)]
pub(crate) struct Creator {
    pub test: Arc<str>,
    pub call: Site,
    pub at: Instant,
}

struct Create {
    receiver: Receiver,
    id: Box<dyn Any + Send>,
    /// `None` outside any test.
    creator: Option<Creator>,
}

#[inline]
pub(super) fn is_empty() -> bool {
    !HAS_CREATES.load(Ordering::Acquire)
}

pub(super) fn add(receiver: Receiver, id: Box<dyn Any + Send>, creator: Option<Creator>) {
    let mut creates = CREATES.lock();
    if creates.len() == KEPT {
        creates.pop_front();
    }
    creates.push_back(Create {
        receiver,
        id,
        creator,
    });
    HAS_CREATES.store(true, Ordering::Release);
}

/// Returns the test that created the manager's session without holding a proxy, if that is known.
pub(crate) fn find<Id: SessionId>(manager: &dyn AnyManager, id: &Id) -> Option<Creator> {
    let creates = CREATES.lock();
    let latest = creates.iter().rfind(|create| {
        create.id.downcast_ref() == Some(id) && create.receiver.find_in(manager).is_some()
    })?;
    latest.creator.clone()
}
