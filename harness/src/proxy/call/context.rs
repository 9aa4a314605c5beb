//! How a call has come to the manager, and what that means for a refusal.

use std::panic::resume_unwind;
use std::sync::atomic::Ordering;

use crate::process::announce::announce;
use crate::proxy::ledger::SessionId;
use crate::proxy::state::ProxyState;
use crate::report::Failure;
use crate::scope::Scope;

/// A caller that is refused this often is retrying, and only unwinding will stop it.
const MOST_QUIET_REFUSALS: u32 = 10_000;

/// Only for a tracked method is any of this true.
#[derive(Clone, Copy)]
pub(crate) struct CallContext {
    pub is_tracked: bool,
    /// Its `owner` has named a test other than the caller's.
    pub has_named_owner: bool,
    /// A call that encloses this one has the same name, and has met the faults for that name.
    pub injections_already_fired: bool,
    /// A create encloses this one, and answers for a drop in flight.
    pub is_part_of_create: bool,
    /// The caller holds the lock around the manager, so `#[exists]` cannot be asked.
    pub is_locked: bool,
    /// The caller holds such a lock, serves other tests too, or is unwinding already.
    pub must_not_unwind: bool,
    /// The proxy declares this close with `verify`.
    pub proxy_wants_verify: bool,
}

/// A refusal that has failed its test, and has yet to stop the caller.
///
/// It unwinds as far as the tracked method, which returns a stand-in for its result if it can.
pub struct Refused {
    scope: Scope,
    message: String,
}

impl CallContext {
    pub const DECLARED: Self = Self {
        is_tracked: false,
        has_named_owner: false,
        injections_already_fired: false,
        is_part_of_create: false,
        is_locked: false,
        must_not_unwind: false,
        proxy_wants_verify: false,
    };

    /// Fails the test, and keeps the call from the manager.
    #[cold]
    pub(super) fn refuse<Id: SessionId>(self, proxy: &ProxyState<Id>, failure: Failure) -> ! {
        let scope = proxy.scope.clone();
        let earlier_refusals = proxy.refusals.fetch_add(1, Ordering::Relaxed);
        if !self.must_not_unwind || earlier_refusals >= MOST_QUIET_REFUSALS {
            scope.fail(failure);
        }
        let message = failure.to_string();
        proxy.record_failure(failure);
        resume_unwind(Box::new(Refused { scope, message }))
    }
}

impl Refused {
    /// Stops the caller after all, as the method's result has no stand-in.
    pub fn stop_caller(self) -> ! {
        self.scope.stop_caller(self.message)
    }

    /// Lets the caller go on. If its test has ended, no report will tell of this, so it is printed.
    pub(crate) fn spare_caller(self) {
        if self.scope.parts.cleanups.has_ended() {
            announce(self.message);
        }
    }
}
