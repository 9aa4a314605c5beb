//! Runs a [`Life`] on real threads and real time.
//!
//! The thread that calls [`Watchdog::supervise`] runs no body and no step, so it is always free
//! to keep the deadlines. For a test that is libtest's thread. The threads that it starts reach the
//! machine through their [`Lease`].

use std::cell::Cell;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use futures_util::future::{Either, poll_fn, select};
use parking_lot::{Mutex, MutexGuard};

use super::life::{Driver, Duty, Incident, Life, Order, Replaced, ThreadNumber};
use super::phase::{Limits, Phase, Work};
use super::thread_exit;
use crate::process::exit;
use crate::sys;
use crate::util::error::Error;
use crate::util::real_time;

/// The watchdog checks at least this often, so that new work seldom has to wake it.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

thread_local! {
    static IS_SUPERVISED: Cell<bool> = const { Cell::new(false) };
}

/// Whether the running code is a body or a step itself, and no task or thread of theirs.
pub(crate) fn is_in_body_or_step() -> bool {
    IS_SUPERVISED.get() && tokio::task::try_id().is_none()
}

/// What a watchdog supervises: a test, or some cleanup steps.
pub(crate) trait Supervised: Send + Sync + 'static {
    fn thread_name(&self) -> &str;

    /// Runs on each new thread, and does [`Lease::duty`] until that is to leave.
    fn run_thread(self: Arc<Self>, lease: &Lease);

    /// Runs on the watchdog's thread, before the worker can know of the incident. So what it
    /// records comes before anything unwinds.
    fn report(&self, incident: Incident);
}

pub(crate) struct Watchdog {
    state: Mutex<State>,
    first_worker: ThreadNumber,
    /// The supervising thread, which is unparked when the machine needs a check.
    thread: Thread,
    fork_generation: u32,
}

struct State {
    life: Life,
    next_check: Instant,
    worker_waker: Option<Waker>,
    driver_waker: Option<Waker>,
}

/// A thread's part in a life. It gives the right to work only while that thread is the worker.
#[derive(Clone)]
pub(crate) struct Lease {
    watchdog: Arc<Watchdog>,
    thread: ThreadNumber,
}

impl Watchdog {
    /// Starts the clock of the first phase. Call it on the thread that is going to supervise.
    pub fn new(first_phase: Phase, limits: Limits, driver: Driver) -> Arc<Self> {
        let now = real_time::now();
        let (life, first_worker) = Life::new(first_phase, limits, driver, now);
        let state = State {
            life,
            next_check: now,
            worker_waker: None,
            driver_waker: None,
        };
        Arc::new(Self {
            state: Mutex::new(state),
            first_worker,
            thread: thread::current(),
            fork_generation: sys::fork_generation(),
        })
    }

    /// Starts the first worker, and returns when the life is over.
    pub fn supervise(self: &Arc<Self>, supervised: &Arc<dyn Supervised>) {
        self.start_thread(supervised, self.first_worker);
        loop {
            let mut state = self.state.lock();
            let now = real_time::now();
            match state.life.check(now) {
                Order::Wait(deadline) => Self::sleep(state, deadline, now),
                Order::Cancel(incident) => {
                    supervised.report(incident);
                    state.wake_threads();
                }
                Order::Replace {
                    incident,
                    worker,
                    driver,
                } => {
                    supervised.report(incident);
                    drop(state);
                    if let Some(driver) = driver {
                        self.start_thread(supervised, driver);
                    }
                    self.start_thread(supervised, worker);
                }
                Order::Restart(worker) => {
                    drop(state);
                    self.start_thread(supervised, worker);
                }
                Order::Finish(incident) => {
                    if let Some(incident) = incident {
                        supervised.report(incident);
                    }
                    state.wake_threads();
                    return;
                }
            }
        }
    }

    /// Ends the body as if its time were up.
    pub fn stop_body(&self) {
        self.state.lock().life.stop();
        self.thread.unpark();
    }

    fn sleep(mut state: MutexGuard<'_, State>, deadline: Option<Instant>, now: Instant) {
        let latest = now + LONGEST_SLEEP;
        let next_check = deadline.map_or(latest, |deadline| deadline.min(latest));
        state.next_check = next_check;
        drop(state);
        thread::park_timeout(next_check - now);
    }

    fn start_thread(self: &Arc<Self>, supervised: &Arc<dyn Supervised>, thread: ThreadNumber) {
        if let Err(error) = self.try_start_thread(supervised, thread) {
            self.state
                .lock()
                .life
                .start_failed(thread, error, real_time::now());
            self.thread.unpark();
        }
    }

    fn try_start_thread(
        self: &Arc<Self>,
        supervised: &Arc<dyn Supervised>,
        thread: ThreadNumber,
    ) -> Result<(), Error> {
        let builder = thread::Builder::new().name(supervised.thread_name().to_owned());
        let supervised = Arc::clone(supervised);
        let lease = Lease {
            watchdog: Arc::clone(self),
            thread,
        };
        let spawned = builder.spawn(move || {
            IS_SUPERVISED.set(true);
            let watchdog = Arc::clone(&lease.watchdog);
            thread_exit::set_last_action(move || watchdog.thread_exiting(thread));
            supervised.run_thread(&lease);
            thread_exit::set_last_action(move || lease.watchdog.thread_ended(thread));
        });
        match spawned {
            Ok(_detached) => Ok(()),
            Err(error) => Err(Error::no_thread(error)),
        }
    }

    fn is_in_forked_copy(&self) -> bool {
        self.fork_generation != sys::fork_generation()
    }

    fn thread_exiting(&self, thread: ThreadNumber) {
        if self.is_in_forked_copy() {
            return;
        }
        self.state.lock().life.thread_exiting(thread);
        self.thread.unpark();
    }

    fn thread_ended(&self, thread: ThreadNumber) {
        let mut state = self.state.lock();
        state.life.thread_ended(thread, real_time::now());
        state.wake_threads();
        drop(state);
        self.thread.unpark();
    }

    fn wake_if_deadline_is_earlier(&self, state: &State) {
        if let Some(deadline) = state.life.deadline()
            && deadline < state.next_check
        {
            self.thread.unpark();
        }
    }
}

impl State {
    fn wake_threads(&mut self) {
        if let Some(waker) = self.worker_waker.take() {
            waker.wake();
        }
        if let Some(waker) = self.driver_waker.take() {
            waker.wake();
        }
    }
}

impl Lease {
    /// Call it whenever the user's code has returned or unwound. If that code has forked and this is
    /// the copy, the copy ends here: all that a teardown would undo is its parent's.
    pub fn exit_if_forked(&self, has_failed: bool) {
        if self.watchdog.is_in_forked_copy() {
            sys::exit_now(if has_failed { exit::FAILURE } else { 0 });
        }
    }

    pub fn is_in_time(&self) -> bool {
        self.watchdog.state.lock().life.is_in_time(self.thread)
    }

    pub fn duty(&self) -> Duty {
        self.watchdog.state.lock().life.duty(self.thread)
    }

    pub fn driver(&self) -> Driver {
        self.watchdog.state.lock().life.driver()
    }

    /// Ends the present phase, and returns the next duty.
    pub fn advance(&self) -> Duty {
        self.exit_if_forked(false);
        let mut state = self.watchdog.state.lock();
        state.life.advance(self.thread, real_time::now());
        self.watchdog.wake_if_deadline_is_earlier(&state);
        state.life.duty(self.thread)
    }

    /// Starts the clock for `work`.
    pub fn begin(&self, work: Work) -> Result<(), Replaced> {
        let mut state = self.watchdog.state.lock();
        state.life.begin(self.thread, work, real_time::now())?;
        self.watchdog.wake_if_deadline_is_earlier(&state);
        Ok(())
    }

    /// Ends the present work, and returns whether that was in time. If not, the watchdog has
    /// reported it.
    pub fn end_work(&self) -> Result<bool, Replaced> {
        self.exit_if_forked(false);
        let mut state = self.watchdog.state.lock();
        let was_in_time = state.life.is_in_time(self.thread);
        state
            .life
            .begin(self.thread, Work::Bookkeeping, real_time::now())?;
        Ok(was_in_time)
    }

    /// Has a new thread take over the present phase, and makes this one the dedicated driver.
    /// Returns the next duty.
    pub fn hand_over(&self, supervised: &Arc<dyn Supervised>) -> Duty {
        let worker = self.watchdog.state.lock().life.hand_over(self.thread);
        if let Ok(worker) = worker {
            self.watchdog.start_thread(supervised, worker);
        }
        self.duty()
    }

    /// Does what [`hand_over`](Self::hand_over) does, if a thread can be had at once. Returns
    /// whether it could.
    pub fn try_hand_over(&self, supervised: &Arc<dyn Supervised>) -> bool {
        // Under the lock, nobody sees a hand-over that is then taken back.
        let life = &mut self.watchdog.state.lock().life;
        let driver = life.driver();
        let Ok(worker) = life.hand_over(self.thread) else {
            return false;
        };
        let has_started = self.watchdog.try_start_thread(supervised, worker).is_ok();
        if !has_started {
            life.take_back(self.thread, driver);
        }
        has_started
    }

    /// Leaves the dedicated driver asleep for good.
    pub fn abandon_driver(&self) {
        let mut state = self.watchdog.state.lock();
        state.life.abandon_driver();
        state.driver_waker = None;
    }

    /// Returns the future's output, or `None` if the time for the present work is up first.
    pub async fn within_deadline<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        let time_is_up = poll_fn(|cx| {
            let mut state = self.watchdog.state.lock();
            if !state.life.is_in_time(self.thread) {
                return Poll::Ready(());
            }
            state.worker_waker = Some(cx.waker().clone());
            Poll::Pending
        });
        // The deadline is polled first, so that work whose time is up takes no further step.
        match select(time_is_up, pin!(future)).await {
            Either::Left(_) => None,
            Either::Right((output, _)) => Some(output),
        }
    }

    /// Waits until this thread's duty is no longer to drive.
    pub async fn dismissed(&self) {
        poll_fn(|cx| {
            let mut state = self.watchdog.state.lock();
            if state.life.duty(self.thread) != Duty::Drive {
                return Poll::Ready(());
            }
            state.driver_waker = Some(cx.waker().clone());
            Poll::Pending
        })
        .await;
    }
}
