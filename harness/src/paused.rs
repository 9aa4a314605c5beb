//! Dealings with a tokio clock that may be paused.

use std::pin::pin;
use std::sync::{Arc, Weak, mpsc};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::{Handle, Id, RuntimeFlavor};
use tokio::task::JoinHandle;

/// Whether the current runtime's clock is paused.
///
/// tokio does not say, and a test may pause or resume it at will. So see whether it moves.
pub(crate) fn is_paused() -> bool {
    if !Handle::try_current()
        .is_ok_and(|runtime| runtime.runtime_flavor() == RuntimeFlavor::CurrentThread)
    {
        return false;
    }
    // A paused clock can jump between the two readings if another thread drives the runtime.
    (0..3).any(|_| {
        let before = tokio::time::Instant::now();
        let real = Instant::now();
        while real.elapsed().is_zero() {
            std::hint::spin_loop();
        }
        tokio::time::Instant::now() == before
    })
}

pub(crate) fn resume() {
    if is_paused() {
        tokio::time::resume();
    }
}

/// Moves the paused clock in steps, and lets the runtime's tasks run before each.
///
/// Otherwise a busy machine would take a second step before the tasks that the first woke have
/// run, or a first before new tasks have set their timers.
#[derive(Debug, Default)]
pub(crate) struct Stepper {
    /// A task that yields, and so finishes after those that were ready or due.
    turn: Option<JoinHandle<()>>,
}

impl Stepper {
    /// Does nothing while the tasks have not had their turn.
    pub fn step(&mut self, step: Duration) {
        match &self.turn {
            Some(turn) if !turn.is_finished() => return,
            // The first poll moves the clock; the rest of `advance` only yields.
            Some(_) => {
                drop(pin!(tokio::time::advance(step)).poll(&mut Context::from_waker(Waker::noop())))
            }
            None => {}
        }
        self.turn = Some(tokio::spawn(tokio::task::yield_now()));
    }
}

/// Keeps the current runtime's paused clock from racing ahead while the runtime is idle.
///
/// tokio holds it still for as long as a blocking task runs. One such task serves all of a
/// runtime's waits, so that a thousand of them do not use up its blocking pool.
#[derive(Debug)]
pub(crate) struct Standstill {
    _ends_the_task_when_dropped: mpsc::Sender<()>,
}

impl Standstill {
    pub fn hold() -> Arc<Self> {
        static HELD: Mutex<Vec<(Id, Weak<Standstill>)>> = Mutex::new(Vec::new());
        let runtime = Handle::current();
        let mut held = HELD.lock();
        held.retain(|(_, standstill)| standstill.strong_count() > 0);
        held.iter()
            .filter(|(id, _)| *id == runtime.id())
            .find_map(|(_, standstill)| standstill.upgrade())
            .unwrap_or_else(|| {
                let (sender, receiver) = mpsc::channel();
                runtime.spawn_blocking(move || receiver.recv());
                let standstill = Arc::new(Self {
                    _ends_the_task_when_dropped: sender,
                });
                held.push((runtime.id(), Arc::downgrade(&standstill)));
                standstill
            })
    }
}
