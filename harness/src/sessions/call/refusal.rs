//! How a call is kept from the manager.
//!
//! A refusal fails the test, and stops the caller by unwinding. That would poison a lock around the
//! manager, end a worker that all tests share, or abort a destructor during a panic. So such a caller
//! is spared: the method returns a stand-in for its result.

use std::panic::resume_unwind;
use std::sync::atomic::Ordering;
use std::thread;

use crate::process::announce::announce;
use crate::report::Failure;
use crate::scope::Scope;
use crate::sessions::account::Account;
use crate::sessions::injection::Injected;
use crate::util::panic::{self, RecordedFailure};
use crate::util::test::TestId;

/// A caller that is refused this often is retrying, and only unwinding will stop it.
const MOST_SPARED_REFUSALS: u32 = 10_000;

/// Why the manager's method is not to run.
pub enum Stopped {
    Injected(Injected),
    Refused(Refused),
}

/// A refusal that has been dealt with, and has spared the caller so far.
pub struct Refused(Kind);

enum Kind {
    Failure {
        scope: Scope,
        message: String,
    },
    /// It fails nobody. The test is the one that the caller works for.
    KeptBack(Option<TestId>),
}

/// Fails the test. Returns only if the caller is to be spared.
#[cold]
pub(super) fn refuse(account: &Account, failure: Failure, spares_caller: bool) -> Stopped {
    let scope = account.scope.clone();
    let earlier_refusals = account.refusals.fetch_add(1, Ordering::Relaxed);
    if !spares_caller || earlier_refusals >= MOST_SPARED_REFUSALS {
        scope.fail(failure);
    }
    let message = failure.to_string();
    account.record_failure(failure);
    Stopped::Refused(Refused(Kind::Failure { scope, message }))
}

/// Keeps back a close whose session is gone, as its id may be another test's by now.
#[cold]
pub(super) fn keep_back(test: Option<&Scope>) -> Stopped {
    let test = test.map(|scope| scope.parts.config.test.id);
    Stopped::Refused(Refused(Kind::KeptBack(test)))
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
        match self.0 {
            Kind::Failure { scope, message } => scope.stop_caller(message),
            // Unwinding out of a destructor would abort every test.
            Kind::KeptBack(_) if thread::panicking() => panic::park_forever(),
            Kind::KeptBack(test) => {
                let message = "teardown has closed the session already".to_owned();
                match test {
                    Some(test) => resume_unwind(Box::new(RecordedFailure { test, message })),
                    None => resume_unwind(Box::new(message)),
                }
            }
        }
    }

    /// Lets the caller go on. If its test has ended, no report will tell of a failure, so it is printed.
    pub(crate) fn spare_caller(self) {
        if let Kind::Failure { scope, message } = self.0
            && scope.parts.cleanups.has_ended()
        {
            announce(message);
        }
    }
}
