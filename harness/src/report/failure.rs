//! The ways in which a test fails, and their wording.

use std::fmt;
use std::time::Duration;

use super::remedy::OutOfReach;
use super::session::{Refusal, Site};
use crate::util::error::Error;
use crate::util::panic::Panic;
use crate::util::test::TestId;
use crate::util::text;

/// One reason why a test failed.
///
/// The first five are endings of the body. All others are recorded when they happen, so that no
/// `catch_unwind` hides them and no `#[should_panic]` accepts them.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    Panicked(Panic),
    /// The body returned a failure, with this error if it was a `Result`.
    Returned(Option<String>),
    DidNotPanic,
    SetUpFailed(Error),
    SetUpPanicked {
        fixture: String,
        panic: Panic,
    },

    /// Something that the harness itself could not do.
    Harness(Error),
    Timeout {
        limit: Duration,
    },
    /// The body's thread never came back. If it drove the runtime too, a task may be to blame.
    BodyLost {
        loss: Loss,
        drove_runtime: bool,
    },
    Interrupted,
    /// The test is isolated, and its process has printed the report.
    InOwnProcess,
    Step(StepFailure),
    /// `step` is the last of the chain.
    EndlessTeardown {
        step: String,
    },
    /// A child has crashed, or must stay up and has not, as the text says.
    Crashed(String),
    Interference {
        call: Site,
        session: String,
        offender: String,
        refusal: Refusal,
    },
    CreateDropped {
        proxy: &'static str,
        call: Site,
        is_tracked: bool,
    },
    CreateUnfinished {
        proxy: &'static str,
        call: Site,
    },
    Unjoined {
        spawned: Spawned,
        panic: Panic,
    },
    /// The panic of a task or thread that the scope has not spawned.
    LostPanic {
        spawned: Spawned,
        panic: Panic,
    },
    /// Under `deny_task_panics`, a task or thread had this, although it was caught or joined.
    DeniedPanic(Panic),
    /// Under `deny_task_panics`, the body itself caught this.
    CaughtPanic(Panic),
    StaleProxy {
        proxy: &'static str,
        call: Site,
        owner: String,
    },
    NotExclusive {
        manager: &'static str,
        has_proxy: bool,
        call: Site,
    },
    ProxyTornDown {
        proxy: &'static str,
        call: Site,
    },
    ClaimUndecided {
        call: Site,
        id: String,
        cause: String,
    },
    CannotHoldResult {
        call: Site,
    },
    /// Under `deny_leaks`. Each of the first few sessions has a line.
    Leaked {
        total: usize,
        first: Vec<String>,
    },
    /// Under `deny_leaks`, these were still running when an isolated test's process had ended.
    LeftProcesses(String),
    /// Sessions that teardown had no way to close.
    Unreachable {
        total: usize,
        first: Vec<String>,
        cause: OutOfReach,
    },
    /// `cause` is set if `exists` has failed.
    SurvivedClose {
        close: String,
        session: String,
        cause: Option<String>,
    },
    CannotVerify {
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

/// A cleanup step that went wrong.
#[derive(Clone, Debug)]
pub(crate) struct StepFailure {
    pub step: String,
    pub error: StepError,
}

#[derive(Clone, Debug)]
pub(crate) enum StepError {
    /// The step returned this error.
    Failed(String),
    Panicked(Panic),
    TimedOut(Duration),
    Lost(Loss),
    /// There was no thread to run it on.
    NotRun(Error),
}

/// Why a thread will not come back from its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Loss {
    Blocked,
    Exited,
}

/// What runs beside a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spawned {
    Task,
    Thread,
}

impl Failure {
    /// Returns the panic that this failure quotes.
    pub fn panic(&self) -> Option<&Panic> {
        match self {
            Self::Panicked(panic)
            | Self::SetUpPanicked { panic, .. }
            | Self::Step(StepFailure {
                error: StepError::Panicked(panic),
                ..
            })
            | Self::Unjoined { panic, .. }
            | Self::LostPanic { panic, .. }
            | Self::DeniedPanic(panic)
            | Self::CaughtPanic(panic) => Some(panic),
            _ => None,
        }
    }

    /// Returns the text that the user's code has given, if this failure quotes any.
    pub fn users_message(&self) -> Option<&str> {
        match self {
            Self::Returned(error) => error.as_deref(),
            Self::Step(StepFailure {
                error: StepError::Failed(error),
                ..
            }) => Some(error),
            other => other.panic().map(Panic::message),
        }
    }

    /// Whether a thread was left behind, with whatever locks it holds.
    pub fn has_lost_a_thread(&self) -> bool {
        matches!(
            self,
            Self::BodyLost { .. }
                | Self::Step(StepFailure {
                    error: StepError::Lost(_),
                    ..
                })
        )
    }

    /// Whether this only passes on a failure that `test` has recorded already. Recording one stops
    /// the code that it happened in, with a panic or an error that then reaches the harness again.
    pub fn is_repeat_for(&self, test: TestId) -> bool {
        let recorded_by = match self {
            Self::SetUpFailed(error) => error.recorded_by,
            other => other.panic().and_then(|panic| panic.recorded_by),
        };
        recorded_by == Some(test)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panicked(panic) => write!(f, "the test {panic}"),
            Self::Returned(Some(error)) => write!(f, "the test returned an error: {error}"),
            Self::Returned(None) => write!(f, "the test returned a failure"),
            Self::DidNotPanic => write!(f, "the test should panic, but it returned"),
            Self::SetUpFailed(error) | Self::Harness(error) => write!(f, "{error}"),
            Self::SetUpPanicked { fixture, panic } => {
                write!(f, "setting up the fixture {fixture} {panic}")
            }
            Self::Timeout { limit } => {
                write!(
                    f,
                    "the test timed out after {limit:?}; if it needs longer, set `timeout = \"…\"`"
                )
            }
            Self::BodyLost {
                loss,
                drove_runtime,
            } => {
                let or_a_task = if *drove_runtime { " or a task" } else { "" };
                write!(f, "the body{or_a_task} {loss}")
            }
            Self::Interrupted => write!(f, "the process began to end while the test was running"),
            Self::InOwnProcess => write!(f, "the test failed in its own process; see its report"),
            Self::Step(StepFailure { step, error }) => match error {
                StepError::Lost(loss) => write!(f, "{step} {loss}"),
                StepError::TimedOut(limit) => {
                    write!(
                        f,
                        "teardown failed: {step} timed out after {limit:?} (`teardown_timeout`)"
                    )
                }
                other => write!(f, "teardown failed: {step}: {other}"),
            },
            Self::Crashed(crash) => write!(f, "{crash}"),
            Self::EndlessTeardown { step } => write!(
                f,
                "teardown keeps adding steps to itself, and was cut short after {step}\n\
                 does a close create a session, or a deferred step defer itself?"
            ),
            Self::Interference {
                call,
                session,
                offender,
                refusal,
            } => write!(
                f,
                "interference: `{offender}` called {call} on {session}, which {refusal}; \
                 the call was refused"
            ),
            Self::CreateDropped {
                proxy,
                call,
                is_tracked,
            } => {
                writeln!(
                    f,
                    "a create was dropped in flight, so a session of {proxy} may have leaked: {call}"
                )?;
                if *is_tracked {
                    write!(
                        f,
                        "have the caller spawn it, so that it finishes, \
                         or write `creates({}, cancel_safe)` if a drop leaves nothing",
                        call.method
                    )
                } else {
                    write!(
                        f,
                        "mark it `#[creates(shield)]` to let it finish, \
                         or `#[creates(cancel_safe)]` if a drop leaves nothing"
                    )
                }
            }
            Self::CreateUnfinished { proxy, call } => write!(
                f,
                "a create was still in flight at the teardown limit and was dropped, \
                 so a session of {proxy} may have leaked: {call}"
            ),
            Self::Unjoined { spawned, panic } => {
                let spawner = match spawned {
                    Spawned::Task => "spawn",
                    Spawned::Thread => "spawn_thread",
                };
                write!(
                    f,
                    "nobody joined a {spawned} from `scope.{spawner}`, which {panic}"
                )
            }
            Self::LostPanic { spawned, panic } => write!(f, "a {spawned} of the test {panic}"),
            Self::DeniedPanic(panic) => {
                write!(f, "under `deny_task_panics`, a task or thread {panic}")
            }
            Self::CaughtPanic(panic) => write!(
                f,
                "under `deny_task_panics`, code that the body ran and caught {panic}"
            ),
            Self::StaleProxy { proxy, call, owner } => write!(
                f,
                "{call} was called on the {proxy} of `{owner}`, which has ended; \
                 take the proxy as a parameter, and keep nothing that holds it in a static"
            ),
            Self::NotExclusive {
                manager,
                has_proxy,
                call,
            } => {
                write!(
                    f,
                    "{call} affects every session of {manager}, so it was refused; "
                )?;
                if *has_proxy {
                    write!(f, "take `Exclusive<{manager}>` in this test, or ")?;
                }
                write!(f, "write `#[session_test(exclusive)]`")
            }
            Self::ProxyTornDown { proxy, call } => {
                write!(f, "{call} was called on a {proxy} that has been torn down")
            }
            Self::ClaimUndecided { call, id, cause } => write!(
                f,
                "{call} was refused, as `exists` could not tell whether {id} is taken: {cause}"
            ),
            Self::CannotHoldResult { call } => write!(
                f,
                "{call} cannot be held after it has run, as its result is not `Send`; \
                 use `hold_before`"
            ),
            Self::Leaked { total, first } => write!(
                f,
                "under `deny_leaks`, the body left {} open:\n{}",
                text::count(*total, "session"),
                first.join("\n")
            ),
            Self::LeftProcesses(names) => {
                write!(f, "under `deny_leaks`, the test left running: {names}")
            }
            Self::Unreachable {
                total,
                first,
                cause,
            } => write!(
                f,
                "the test left {} open that teardown cannot reach:\n{}\n{cause}",
                text::count(*total, "session"),
                first.join("\n")
            ),
            Self::SurvivedClose {
                close,
                session,
                cause: None,
            } => write!(
                f,
                "{close} succeeded, but `exists` says that {session} is still there\n\
                 if the manager keeps a record of closed sessions, have `exists` say whether one is open"
            ),
            Self::SurvivedClose {
                close,
                session,
                cause: Some(cause),
            } => write!(
                f,
                "{close} succeeded, but `exists` could not tell whether {session} is gone: {cause}"
            ),
            Self::CannotVerify { proxy, call } => write!(
                f,
                "{call} is tracked with `verify`, but {proxy} has no `exists` to ask; \
                 add `exists(method)` to `track`, or remove `verify`"
            ),
            Self::Undeclared { fixture, need } => write!(
                f,
                "{fixture} needs {need}, which must be known before the test starts\n\
                 add `needs.fixture::<{fixture}>();` to `Fixture::needs` of the fixture that asks \
                 for it, or take it as a parameter of the test"
            ),
            Self::NeverFired { injection } => write!(
                f,
                "an injected fault never fired: {injection}\n\
                 only calls on the proxy count, not those through a reference to the manager, \
                 unless the method is tracked"
            ),
            Self::PausedOnSharedRuntime => write!(
                f,
                "`start_paused` would pause other tests, since a `#[shared(runtime)]` proxy puts \
                 this one on the shared runtime; remove `start_paused`, and move time with `Clock`"
            ),
        }
    }
}

/// The wording outside a test's report.
impl fmt::Display for StepFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.step, self.error)
    }
}

impl fmt::Display for StepError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(error) => write!(f, "{error}"),
            Self::NotRun(error) => write!(f, "{error}"),
            Self::Panicked(panic) => write!(f, "it {panic}"),
            Self::TimedOut(limit) => write!(f, "it timed out after {limit:?}"),
            Self::Lost(loss) => write!(f, "it {loss}"),
        }
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blocked => write!(f, "blocked its thread, which was left behind"),
            Self::Exited => write!(f, "called `process::exit`"),
        }
    }
}

impl fmt::Display for Spawned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Task => write!(f, "task"),
            Self::Thread => write!(f, "thread"),
        }
    }
}
