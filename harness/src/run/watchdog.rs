//! The deadlines of a running test, kept by libtest's thread.
//!
//! One thread at a time is on [`Shift`], and says what it is doing and for how long it may. When
//! time is up it is first asked to stop. If it does not, it is replaced.

use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use crate::scope::Label;

/// The watchdog looks at least this often, so that starting a step seldom has to wake it.
const PATROL: Duration = Duration::from_secs(1);

/// The parts of a test's life, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Body,
    Creates,
    Tasks,
    Undo,
    Shutdown,
}

#[derive(Clone)]
pub(super) struct Work {
    pub stage: Stage,
    pub label: Option<Label>,
    pub limit: Option<Duration>,
}

pub(super) struct Watchdog {
    state: Mutex<State>,
    /// libtest's, which is unparked when the state needs a look.
    thread: Thread,
}

struct State {
    shift: u32,
    work: Work,
    deadline: Option<Instant>,
    expired: bool,
    /// The body is to end although its time is not up.
    stopped: bool,
    /// The thread on shift is inside `process::exit`, and will not come back.
    exiting: bool,
    finished: bool,
    worker: Option<Waker>,
    next_look: Instant,
}

/// The right to work on the test.
#[derive(Clone)]
pub(super) struct Shift {
    watchdog: Arc<Watchdog>,
    number: u32,
}

/// Work that its thread will not finish, and the shift for whoever carries on.
pub(super) struct Relief {
    pub work: Work,
    pub shift: Shift,
    /// The thread called `process::exit`, as opposed to blocking.
    pub exited: bool,
}

/// The thread's shift is over, and it must leave the test alone.
pub(super) struct Replaced;

impl Watchdog {
    /// Starts the body's time. Call it on the thread that is going to watch.
    pub fn start(timeout: Option<Duration>) -> (Arc<Self>, Shift) {
        let now = Instant::now();
        let state = State {
            shift: 0,
            work: Work {
                stage: Stage::Body,
                label: None,
                limit: timeout,
            },
            deadline: timeout.map(|timeout| now + timeout),
            expired: false,
            stopped: false,
            exiting: false,
            finished: false,
            worker: None,
            next_look: now,
        };
        let watchdog = Arc::new(Self {
            state: Mutex::new(state),
            thread: thread::current(),
        });
        (
            Arc::clone(&watchdog),
            Shift {
                watchdog,
                number: 0,
            },
        )
    }

    /// Returns nothing when the test has finished, or else when a thread has to be replaced.
    ///
    /// `expired` is called when time is up, and told whether the body was stopped early. It runs
    /// before the worker can know, so what it records comes before anything unwinds.
    pub fn watch(
        self: &Arc<Self>,
        grace: Duration,
        expired: impl Fn(&Work, bool),
    ) -> Option<Relief> {
        let mut state = self.state.lock();
        while !state.finished {
            let now = Instant::now();
            let stopped = state.stopped && state.work.stage == Stage::Body && !state.expired;
            // Not before the stop, which says that the end of the process is waiting for this test.
            let exited = state.exiting && state.stopped && !stopped;
            if !stopped && !exited && state.deadline.is_none_or(|deadline| now < deadline) {
                let next_look = state
                    .deadline
                    .map_or(now + PATROL, |deadline| deadline.min(now + PATROL));
                state.next_look = next_look;
                MutexGuard::unlocked(&mut state, || thread::park_timeout(next_look - now));
            } else if exited || state.expired || state.work.stage == Stage::Shutdown {
                state.shift += 1;
                (state.deadline, state.exiting) = (None, false);
                let shift = Shift {
                    watchdog: Arc::clone(self),
                    number: state.shift,
                };
                return Some(Relief {
                    work: state.work.clone(),
                    shift,
                    exited,
                });
            } else {
                expired(&state.work, stopped);
                state.expired = true;
                state.deadline = Some(Instant::now() + grace);
                state.worker.take().into_iter().for_each(Waker::wake);
            }
        }
        None
    }

    pub fn finish(&self) {
        self.state.lock().finished = true;
        self.thread.unpark();
    }
}

/// Waking the watchdog ends the body at once.
impl Wake for Watchdog {
    fn wake(self: Arc<Self>) {
        self.state.lock().stopped = true;
        self.thread.unpark();
    }
}

impl Shift {
    pub fn begin(&self, work: Work) -> Result<(), Replaced> {
        let mut state = self.watchdog.state.lock();
        if state.shift != self.number {
            return Err(Replaced);
        }
        state.deadline = work.limit.map(|limit| Instant::now() + limit);
        state.expired = false;
        state.work = work;
        if state
            .deadline
            .is_some_and(|deadline| deadline < state.next_look)
        {
            self.watchdog.thread.unpark();
        }
        Ok(())
    }

    /// For a thread whose thread-locals are being destroyed in the middle of its work.
    pub fn exiting(&self) {
        let mut state = self.watchdog.state.lock();
        state.exiting |= state.shift == self.number;
        self.watchdog.thread.unpark();
    }

    /// Whether the present work should stop. If not, the task is woken when it should.
    pub fn is_over(&self, cx: &Context<'_>) -> bool {
        let mut state = self.watchdog.state.lock();
        let is_over = state.expired || state.shift != self.number;
        if !is_over
            && state
                .worker
                .as_ref()
                .is_none_or(|known| !known.will_wake(cx.waker()))
        {
            state.worker = Some(cx.waker().clone());
        }
        is_over
    }

    /// The future's output, or nothing if the present work should stop first.
    pub async fn limit<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        let mut future = std::pin::pin!(future);
        std::future::poll_fn(|cx| {
            if self.is_over(cx) {
                None.into()
            } else {
                future.as_mut().poll(cx).map(Some)
            }
        })
        .await
    }
}
