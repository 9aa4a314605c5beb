//! Threads that borrow from an async caller, and that can be given up when they deadlock.
//!
//! `thread::scope` would block the caller's runtime, and wait for ever for a thread that is stuck. Here a
//! thread touches what it has borrowed only while it polls its future, and it may do that only while the
//! owner is inside [`Loan::lend`]. So the owner can go on between two such calls, and may even be leaked.
//! A thread that is stuck in a poll is frozen before the owner leaves.
//!
//! Freezing does not reach the threads of a `thread::scope` that the stuck poll has opened. If one of those
//! still runs and has borrowed from the owner, it outlives that borrow. The reference of `Lifecycle` says so.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{io, mem};

use futures_util::future::LocalBoxFuture;

#[cfg(unix)]
use super::unix::freeze;
#[cfg(windows)]
use super::windows::freeze;

/// How often the owner looks whether it can leave.
const LOOK_INTERVAL: Duration = Duration::from_millis(1);
/// After this many looks, the threads close the gate themselves at the first moment when neither is in a poll.
const PATIENT_LOOKS: u32 = 50;

type Start<'a> = Box<dyn FnOnce() -> LocalBoxFuture<'a, ()> + Send + 'a>;

pub(crate) struct Loan<'a> {
    gate: Arc<Gate>,
    threads: Vec<JoinHandle<()>>,
    borrowed: PhantomData<&'a mut &'a ()>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Lent {
    /// The threads wait for the next loan.
    Paused,
    Finished,
    /// They will never run again.
    GivenUp,
}

#[derive(Default)]
struct Gate {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    is_open: bool,
    is_owner_waiting: bool,
    is_given_up: bool,
    /// The number of each thread that is in a poll.
    inside: Vec<usize>,
    unfinished: usize,
}

/// A thread's stay behind the gate.
struct Inside<'g>(&'g Gate, usize);

/// A future that is made, polled and dropped only behind the gate.
struct Gated {
    gate: Arc<Gate>,
    thread: usize,
    start: Option<Start<'static>>,
    future: Option<LocalBoxFuture<'static, ()>>,
}

impl<'a> Loan<'a> {
    pub fn new() -> Self {
        Self {
            gate: Arc::default(),
            threads: Vec::new(),
            borrowed: PhantomData,
        }
    }

    /// Starts a thread, on which `executor` runs the future that `start` makes.
    pub fn spawn(
        &mut self,
        name: &str,
        start: impl FnOnce() -> LocalBoxFuture<'a, ()> + Send + 'a,
        executor: impl FnOnce(Pin<&mut dyn Future<Output = ()>>) + Send + 'static,
    ) -> io::Result<()> {
        // SAFETY: only `Gated` uses it, and only behind the gate. That is open only during `lend`, while
        // `self`, and with it `'a`, is alive.
        let start = unsafe { mem::transmute::<Start<'a>, Start<'static>>(Box::new(start)) };
        let gate = Arc::clone(&self.gate);
        let thread = self.threads.len();
        let spawned = thread::Builder::new()
            .name(name.to_owned())
            .spawn(move || {
                executor(pin!(Gated {
                    gate,
                    thread,
                    start: Some(start),
                    future: None,
                }));
            })?;
        self.threads.push(spawned);
        self.gate.lock().unfinished += 1;
        Ok(())
    }

    /// Lets the threads run for a moment, or for as long as a poll takes. If `is_stuck` says so meanwhile,
    /// they are given up.
    pub fn lend(&mut self, is_stuck: &mut dyn FnMut() -> bool) -> Lent {
        let mut state = self.gate.lock();
        if state.is_given_up {
            return Lent::GivenUp;
        }
        state.is_open = true;
        self.gate.changed.notify_all();
        let mut looks = 0;
        let lent = loop {
            let waited = self.gate.changed.wait_timeout(state, LOOK_INTERVAL);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
            if state.unfinished == 0 {
                break Lent::Finished;
            }
            // The threads must not be left running, whatever it does.
            if catch_unwind(AssertUnwindSafe(&mut *is_stuck)).unwrap_or(true) {
                for thread in &state.inside {
                    freeze(&self.threads[*thread]);
                }
                state.is_given_up = true;
                break Lent::GivenUp;
            }
            if state.inside.is_empty() {
                break Lent::Paused;
            }
            looks += 1;
            state.is_owner_waiting = looks > PATIENT_LOOKS;
        };
        state.is_open = false;
        state.is_owner_waiting = false;
        lent
    }

    /// Waits for the executors to return, if the futures have finished.
    pub fn join(&mut self) {
        if self.gate.lock().unfinished == 0 {
            for thread in self.threads.drain(..) {
                let _ = thread.join();
            }
        }
    }
}

impl Gate {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn enter(&self, thread: usize) -> Inside<'_> {
        let state = self.changed.wait_while(self.lock(), |state| !state.is_open);
        state
            .unwrap_or_else(PoisonError::into_inner)
            .inside
            .push(thread);
        Inside(self, thread)
    }
}

impl Drop for Inside<'_> {
    fn drop(&mut self) {
        let Self(gate, thread) = self;
        let mut state = gate.lock();
        state.inside.retain(|other| other != thread);
        if state.is_owner_waiting && state.inside.is_empty() {
            state.is_open = false;
            gate.changed.notify_all();
        }
    }
}

impl Future for Gated {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        let _inside = this.gate.enter(this.thread);
        if let Some(start) = this.start.take() {
            this.future = Some(start());
        }
        match &mut this.future {
            Some(future) => future.as_mut().poll(cx),
            None => Poll::Ready(()),
        }
    }
}

impl Drop for Gated {
    fn drop(&mut self) {
        let inside = self.gate.enter(self.thread);
        // These must be gone before the gate is left, even if one of them panics.
        let borrowers = (self.start.take(), self.future.take());
        drop(borrowers);
        drop(inside);
        self.gate.lock().unfinished -= 1;
        self.gate.changed.notify_all();
    }
}
