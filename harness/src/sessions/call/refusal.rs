//! How a call is kept from the manager.
//!
//! A refusal fails the test, and stops the caller by unwinding. That would poison a lock around the
//! manager, end a worker that all tests share, or abort a destructor during a panic. So such a caller
//! is spared: the tracked method returns a stand-in for its result.

use std::sync::atomic::Ordering;

use crate::process::announce::announce;
use crate::report::Failure;
use crate::scope::Scope;
use crate::sessions::account::Account;
use crate::sessions::injection::Injected;
use crate::sessions::method::SessionId;

/// A caller that is refused this often is retrying, and only unwinding will stop it.
const MOST_SPARED_REFUSALS: u32 = 10_000;

/// Why the manager's method is not to run.
pub enum Stopped {
    Injected(Injected),
    Refused(Refused),
}

/// A refusal that has been dealt with, and has spared the caller so far.
pub struct Refused {
    scope: Scope,
    message: String,
}

/// Fails the test. Returns only if the caller is to be spared.
#[cold]
pub(super) fn refuse<Id: SessionId>(
    account: &Account<Id>,
    failure: Failure,
    spares_caller: bool,
) -> Stopped {
    let scope = account.scope.clone();
    let earlier_refusals = account.refusals.fetch_add(1, Ordering::Relaxed);
    if !spares_caller || earlier_refusals >= MOST_SPARED_REFUSALS {
        scope.fail(failure);
    }
    let message = failure.to_string();
    account.record_failure(failure);
    Stopped::Refused(Refused { scope, message })
}

/// Keeps back teardown's own close, which another test's create has overtaken. That fails nobody.
#[cold]
pub(super) fn skip_cleanup<Id: SessionId>(account: &Account<Id>, id: &Id) -> Stopped {
    let session = account.session_name(id);
    Stopped::Refused(Refused {
        scope: account.scope.clone(),
        message: format!("{session} was left alone, as its id is another test's by now"),
    })
}

impl Stopped {
    /// Returns the injected error, for a method that has no stand-in.
    #[must_use]
    pub fn into_injected(self) -> Injected {
        match self {
            Self::Injected(error) => error,
            Self::Refused(refused) => refused.stop_caller(),
        }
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
