//! The phases of a test's life, the kinds of work that are done in them, and the limit for each.

use std::sync::Arc;
use std::time::Duration;

/// The parts of a test's life. [`Phase::next`] is the only place that gives their order, and
/// `runner::worker` says what is done in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    /// The fixtures are set up, and the body runs.
    Body,
    /// The scope is sealed, and creates in flight finish.
    Creates,
    /// Under `deny_leaks`, leaks are looked for. If the test has failed, it gathers what it wants to show.
    OnFailure,
    /// The scope's tasks are aborted and joined.
    Tasks,
    /// The scope's threads get a moment to end.
    Threads,
    /// The cleanup steps run.
    Cleanup,
    /// The threads get another moment, because the steps may have closed what they were reading.
    LateThreads,
    /// A runtime that has threads of its own is shut down.
    Shutdown,
    /// The test's threads end, and shut down the runtime that they drove.
    Exit,
}

impl Phase {
    pub fn next(self) -> Self {
        match self {
            Self::Body => Self::Creates,
            Self::Creates => Self::OnFailure,
            Self::OnFailure => Self::Tasks,
            Self::Tasks => Self::Threads,
            Self::Threads => Self::Cleanup,
            Self::Cleanup => Self::LateThreads,
            Self::LateThreads => Self::Shutdown,
            Self::Shutdown | Self::Exit => Self::Exit,
        }
    }

    /// Whether its work is steps, each of which is handed out once.
    pub(super) fn runs_steps(self) -> bool {
        matches!(self, Self::OnFailure | Self::Cleanup)
    }

    /// Returns the work that the phase starts with. So a phase has a deadline from its first
    /// moment, before its worker has said what it is doing.
    pub(super) fn first_work(self) -> Work {
        match self {
            Self::Body => Work::Body,
            Self::Shutdown | Self::Exit => Work::Shutdown,
            _ => Work::Bookkeeping,
        }
    }
}

/// Names a piece of work. It is called only if that work goes wrong.
pub(crate) type Label = Arc<dyn Fn() -> String + Send + Sync>;

/// What the worker is doing within a phase. This decides its deadline, and what is reported if it
/// misses that.
#[derive(Clone)]
pub(crate) enum Work {
    Body,
    /// It waits for creates in flight.
    Creates,
    /// It runs a cleanup step, or waits for something else that the label names.
    Step(Label),
    /// A step waits for other tests, which it does for at most the step's limit.
    StepWaiting(Label),
    /// It waits for something that may never come, so running out of time is no failure.
    GracePeriod,
    /// It runs the harness's own code between two of the others.
    Bookkeeping,
    Shutdown,
}

/// How long work may take. `None` means that the user has turned the limit off.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub body: Option<Duration>,
    pub step: Option<Duration>,
    /// How long a thread has to stop once its time is up.
    pub grace: Duration,
}

impl Limits {
    pub(super) fn of(&self, work: &Work) -> Option<Duration> {
        match work {
            Work::Body => self.body,
            Work::Creates | Work::Step(_) => self.step,
            // The step keeps that limit itself, so this only backs it up.
            Work::StepWaiting(_) => Some(self.step? * 2 + self.grace),
            Work::GracePeriod => Some(self.grace),
            // A short `teardown_timeout` is meant for the user's steps, and not for the harness.
            Work::Bookkeeping => Some(self.step?.max(self.grace)),
            // Blocking tasks get one grace period of these.
            Work::Shutdown => Some(self.grace * 2),
        }
    }
}
