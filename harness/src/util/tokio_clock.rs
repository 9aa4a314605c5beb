//! Works with the current runtime's clock, which may be paused.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::runtime::{self, Handle, RuntimeFlavor};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::future::spawn_marker_task;

/// Whether the current runtime's clock is paused.
///
/// tokio has no way to ask, and a test may pause or resume the clock at will. So this checks
/// whether it moves.
pub(crate) fn is_paused() -> bool {
    let Ok(runtime) = Handle::try_current() else {
        return false;
    };
    if runtime.runtime_flavor() != RuntimeFlavor::CurrentThread {
        return false;
    }
    // A paused clock can jump between two readings if another thread drives the runtime.
    for _reading in 0..3 {
        if stands_still() {
            return true;
        }
    }
    false
}

fn stands_still() -> bool {
    let before = tokio::time::Instant::now();
    let real = Instant::now();
    while real.elapsed().is_zero() {
        std::hint::spin_loop();
    }
    tokio::time::Instant::now() == before
}

/// Moves the paused clock in steps, and lets the runtime's tasks run before each.
///
/// Otherwise a busy machine would take a second step before the tasks that the first woke have
/// run, or a first step before new tasks have set their timers.
#[derive(Debug, Default)]
pub(crate) struct ClockStepper {
    marker_task: Option<JoinHandle<()>>,
}

impl ClockStepper {
    /// Does nothing until the tasks have run.
    pub fn step(&mut self, step: Duration) {
        if let Some(marker_task) = &self.marker_task {
            if !marker_task.is_finished() {
                return;
            }
            // The first poll moves the clock. The rest of `advance` only yields.
            tokio::time::advance(step).now_or_never();
        }
        self.marker_task = Some(spawn_marker_task(&Handle::current()));
    }
}

/// Keeps the current runtime's paused clock from jumping ahead while the runtime is idle.
///
/// tokio does not advance the clock while a blocking task runs. One such task serves all of a
/// runtime's waits, so that a thousand of them do not use up its blocking pool.
#[derive(Debug)]
pub(crate) struct AutoAdvanceBlocker {
    _ends_the_task_when_dropped: oneshot::Sender<()>,
}

impl AutoAdvanceBlocker {
    pub fn acquire() -> Arc<Self> {
        static BLOCKERS: Mutex<Vec<(runtime::Id, Weak<AutoAdvanceBlocker>)>> =
            Mutex::new(Vec::new());

        let runtime = Handle::current();
        let mut blockers = BLOCKERS.lock();
        blockers.retain(|(_, blocker)| blocker.strong_count() > 0);
        for (id, blocker) in blockers.iter() {
            if *id == runtime.id()
                && let Some(blocker) = blocker.upgrade()
            {
                return blocker;
            }
        }

        let (sender, receiver) = oneshot::channel();
        runtime.spawn_blocking(move || receiver.blocking_recv());
        let blocker = Arc::new(Self {
            _ends_the_task_when_dropped: sender,
        });
        blockers.push((runtime.id(), Arc::downgrade(&blocker)));
        blocker
    }
}
