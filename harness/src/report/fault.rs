//! The ways in which the harness fails a test, and their wording.

use std::fmt;
use std::time::Duration;

use crate::error::Error;
use crate::ledger::{Refusal, Site};
use crate::panic::Panic;

/// A failure that no `catch_unwind` hides and no `#[should_panic]` accepts.
#[derive(Clone, Debug)]
pub(crate) enum Fault {
    /// Something that the harness itself could not do.
    Harness(Error),
    Timeout {
        limit: Duration,
    },
    /// It follows the timeout of work that could not be made to stop.
    Blocked {
        work: String,
    },
    Exited {
        work: String,
    },
    Interrupted,
    EndlessTeardown,
    StepFailed {
        step: String,
        cause: String,
    },
    StepTimedOut {
        step: String,
        limit: Duration,
    },
    Interference {
        call: Site,
        session: String,
        offender: String,
        refusal: Refusal,
    },
    CreateDropped {
        proxy: &'static str,
        call: Site,
    },
    CreateUnfinished {
        proxy: &'static str,
        call: Site,
    },
    Unjoined {
        spawner: &'static str,
        panic: Panic,
    },
    TaskPanic(Panic),
    StaleProxy {
        proxy: &'static str,
        call: Site,
        owner: String,
    },
    NotExclusive {
        proxy: &'static str,
        call: Site,
    },
    Undeclared {
        fixture: String,
        need: String,
    },
    NeverFired {
        injection: String,
    },
    PausedOnSharedRuntime,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Harness(error) => write!(f, "{error}"),
            Self::Timeout { limit } => {
                write!(
                    f,
                    "the test timed out after {limit:?}; if it needs longer, set `timeout = \"…\"`"
                )
            }
            Self::Blocked { work } => write!(f, "{work} blocked its thread, which was left behind"),
            Self::Exited { work } => write!(f, "{work} called `process::exit`"),
            Self::EndlessTeardown => write!(
                f,
                "teardown keeps adding steps to itself, so further ones were refused; \
                 does a cleanup create a session, or a deferred step defer itself?"
            ),
            Self::Interrupted => write!(f, "the process began to end while the test was running"),
            Self::StepFailed { step, cause } => write!(f, "teardown failed: {step}: {cause}"),
            Self::StepTimedOut { step, limit } => {
                write!(
                    f,
                    "teardown failed: {step} timed out after {limit:?} (`teardown_timeout`)"
                )
            }
            Self::Interference {
                call,
                session,
                offender,
                refusal,
            } => {
                write!(
                    f,
                    "interference: `{offender}` called {call} on {session}, which "
                )?;
                match refusal {
                    Refusal::Owned { by, site } => {
                        write!(f, "belongs to `{by}`\nthat test created it by {site}")
                    }
                    Refusal::Claimed { by, site } => {
                        write!(f, "belongs to `{by}`\nthat test is creating it by {site}")
                    }
                }?;
                write!(f, "; the call was refused")
            }
            Self::CreateDropped { proxy, call } => write!(
                f,
                "a create was dropped in flight, so a session of {proxy} may have leaked: {call}\n\
                 mark it `#[creates(shield)]` to let it finish, or `#[creates(cancel_safe)]` if a drop leaves nothing"
            ),
            Self::CreateUnfinished { proxy, call } => write!(
                f,
                "a create was still in flight at the teardown limit and was dropped, so a session of {proxy} may have leaked: {call}"
            ),
            Self::Unjoined { spawner, panic } => {
                write!(f, "nobody joined a {spawner}, which {panic}")
            }
            Self::TaskPanic(panic) => {
                write!(f, "under `deny_task_panics`, a task or thread {panic}")
            }
            Self::StaleProxy { proxy, call, owner } => write!(
                f,
                "{call} was called on the {proxy} of `{owner}`, which has ended; \
                 take the proxy as a parameter, and keep nothing that holds it in a static"
            ),
            Self::NotExclusive { proxy, call } => write!(
                f,
                "{call} affects every session of {proxy}, so it was refused; take `Exclusive<{proxy}>` in this test"
            ),
            Self::Undeclared { fixture, need } => write!(
                f,
                "{fixture} needs {need}, which must be known before the test starts\n\
                 add `needs.fixture::<{fixture}>();` to `Fixture::needs` of the fixture that asks for it, \
                 or take it as a parameter of the test"
            ),
            Self::NeverFired { injection } => write!(
                f,
                "an injected fault never fired: {injection}\nonly calls on the proxy count, not those through a reference to the manager"
            ),
            Self::PausedOnSharedRuntime => write!(
                f,
                "`start_paused` would pause other tests, since a `#[shared(runtime)]` proxy puts this one on the shared \
                 runtime; remove `start_paused`, and move time with `Clock`"
            ),
        }
    }
}
