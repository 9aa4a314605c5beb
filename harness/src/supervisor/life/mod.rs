//! The life of a test, as a state machine without I/O, threads or clocks.
//!
//! At any time one thread is the *worker*. It does the present [`Phase`], says what [`Work`] it is
//! at, and advances. The watchdog asks [`Life::check`] what to do about it:
//!
//! 1. While the worker is within its limit, nothing.
//! 2. When time is up, the failure is reported and the worker is told to drop its work. A future
//!    that only hangs is dropped there, and the same worker goes on.
//! 3. If the worker has not moved on after the grace period, it has blocked its thread. A thread
//!    cannot be stopped, so it is left behind, and a new worker starts at the next phase. In
//!    `OnFailure` and `Cleanup` it starts at the next step.
//!
//! A thread that was left behind may wake up at any time. Every event names its thread, and those
//! of a thread that is no longer the worker change nothing.
//!
//! A current-thread runtime runs only while some thread drives it. The machine also tracks which
//! thread that is, in [`Driver`], because losing that thread stalls the runtime.

#[cfg(test)]
mod model;

use std::time::{Duration, Instant};

use super::phase::{Limits, Phase, Work};
use crate::report::Loss;
use crate::util::error::Error;

/// How often a worker's thread may fail to start. The tries are spread over five grace periods.
const MOST_FAILED_STARTS: u32 = 100;

/// One of the threads that work on a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ThreadNumber(u32);

/// What keeps the test's runtime running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Driver {
    /// Threads that are no part of this life do, such as the runtime's own.
    Elsewhere,
    /// The worker drives it whenever its own work has to wait. Another thread can take that over,
    /// unless the runtime is tied to its thread.
    Worker { is_replaceable: bool },
    /// A thread does nothing else, so that the worker may block.
    Dedicated,
    /// Nothing does. The runtime has stalled, or has been shut down.
    Nobody,
}

/// What a thread is to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Duty {
    Work(Phase),
    Drive,
    Leave,
}

/// The thread is no longer the worker, and must leave the test alone.
#[derive(Debug)]
pub(crate) struct Replaced;

/// Something that the watchdog has to report.
pub(crate) enum Incident {
    /// The body was told to end before its time was up.
    Stopped,
    TimedOut {
        work: Work,
        limit: Duration,
    },
    WorkerLost {
        work: Work,
        loss: Loss,
        drove_runtime: bool,
    },
    /// The runtime or a thread did not end. All cleanup has been done by then.
    ShutdownStuck,
    /// No worker could be started, so the remaining phases are not done.
    NoWorker(Error),
}

/// What the watchdog is to do.
pub(super) enum Order {
    /// Check again at this time, or after the next event.
    Wait(Option<Instant>),
    /// Report the incident, and wake the worker so that it drops its work.
    Cancel(Incident),
    /// Report the incident, and start these threads.
    Replace {
        incident: Incident,
        worker: ThreadNumber,
        driver: Option<ThreadNumber>,
    },
    /// Try again to start the worker.
    Restart(ThreadNumber),
    /// Report the incident if there is one. The life is over.
    Finish(Option<Incident>),
}

enum Status {
    InTime,
    /// The worker has been told to drop its work, and the deadline is the end of its grace.
    Overdue,
    /// The worker's thread did not start, and the deadline is the time of the next try.
    NotStarted(Error),
    Finished,
}

struct Worker {
    thread: ThreadNumber,
    failed_starts: u32,
    has_taken_a_step: bool,
    /// Its thread-locals were destroyed in the middle of its work.
    is_exiting: bool,
}

pub(super) struct Life {
    limits: Limits,
    phase: Phase,
    work: Work,
    status: Status,
    deadline: Option<Instant>,
    /// `None` once the last worker has ended, while a dedicated driver has yet to.
    worker: Option<Worker>,
    driver: Driver,
    /// The thread that [`Driver::Dedicated`] stands for.
    driver_thread: Option<ThreadNumber>,
    threads_so_far: u32,
    is_stopping: bool,
}

/// Events from the test's threads.
impl Life {
    /// Returns the life, and the first worker, for which the caller must start a thread.
    pub fn new(phase: Phase, limits: Limits, driver: Driver, now: Instant) -> (Self, ThreadNumber) {
        let mut life = Self {
            limits,
            phase,
            work: phase.first_work(),
            status: Status::InTime,
            deadline: None,
            worker: None,
            driver,
            driver_thread: None,
            threads_so_far: 0,
            is_stopping: false,
        };
        life.enter(phase, now);
        let worker = life.appoint_worker();
        (life, worker)
    }

    /// The worker has done its phase.
    pub fn advance(&mut self, thread: ThreadNumber, now: Instant) {
        if let Ok(worker) = self.worker_mut(thread) {
            worker.has_taken_a_step = false;
            self.enter(self.phase.next(), now);
        }
    }

    /// The worker starts on other work within its phase, which gets a deadline of its own.
    pub fn begin(
        &mut self,
        thread: ThreadNumber,
        work: Work,
        now: Instant,
    ) -> Result<(), Replaced> {
        let is_step = self.phase.runs_steps() && matches!(work, Work::Step(_));
        let worker = self.worker_mut(thread)?;
        if is_step {
            worker.has_taken_a_step = true;
        }
        self.start_clock(work, now);
        Ok(())
    }

    /// The worker becomes the dedicated driver. Returns the new worker, for which the caller must
    /// start a thread.
    pub fn hand_over(&mut self, thread: ThreadNumber) -> Result<ThreadNumber, Replaced> {
        self.worker_mut(thread)?;
        self.appoint_driver(thread);
        Ok(self.appoint_worker())
    }

    /// Undoes [`hand_over`](Self::hand_over), as the new worker's thread did not start.
    pub fn take_back(&mut self, thread: ThreadNumber, driver: Driver) {
        self.driver = driver;
        self.driver_thread = None;
        if let Some(worker) = &mut self.worker {
            worker.thread = thread;
        }
    }

    /// The dedicated driver must never be woken, so nothing waits for it.
    pub fn abandon_driver(&mut self) {
        self.driver = Driver::Nobody;
        self.driver_thread = None;
    }

    /// The body is to end although its time is not up.
    pub fn stop(&mut self) {
        self.is_stopping = true;
    }

    pub fn start_failed(&mut self, thread: ThreadNumber, error: Error, now: Instant) {
        self.lose_if_driver(thread);
        if let Ok(worker) = self.worker_mut(thread) {
            worker.failed_starts += 1;
            self.status = Status::NotStarted(error);
            self.deadline = Some(now + self.limits.grace * 5 / MOST_FAILED_STARTS);
        }
    }

    /// The thread's thread-locals are being destroyed in the middle of its duty. That is what
    /// `process::exit` does first, where libc is glibc or Apple's.
    pub fn thread_exiting(&mut self, thread: ThreadNumber) {
        self.lose_if_driver(thread);
        if let Ok(worker) = self.worker_mut(thread) {
            worker.is_exiting = true;
        }
    }

    /// The thread has returned, and its thread-locals are gone.
    ///
    /// A worker does so in [`Phase::Exit`], or at once if it cannot build the runtime.
    pub fn thread_ended(&mut self, thread: ThreadNumber, now: Instant) {
        self.lose_if_driver(thread);
        if self.is_worker(thread) {
            // This dismisses the driver, whose time to shut the runtime down starts now.
            self.worker = None;
            self.enter(Phase::Exit, now);
        }
        if self.worker.is_none() && self.driver != Driver::Dedicated {
            self.status = Status::Finished;
        }
    }
}

/// Questions from the test's threads.
impl Life {
    pub fn duty(&self, thread: ThreadNumber) -> Duty {
        if self.is_worker(thread) && self.phase != Phase::Exit {
            Duty::Work(self.phase)
        } else if self.driver_thread == Some(thread) && self.worker.is_some() {
            Duty::Drive
        } else {
            Duty::Leave
        }
    }

    /// Whether the thread may go on with the work that it has begun.
    pub fn is_in_time(&self, thread: ThreadNumber) -> bool {
        self.is_worker(thread) && matches!(self.status, Status::InTime)
    }

    pub fn driver(&self) -> Driver {
        self.driver
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }
}

/// The watchdog's side.
impl Life {
    pub fn check(&mut self, now: Instant) -> Order {
        let must_stop_body = self.is_stopping && matches!(self.work, Work::Body);
        // An exiting worker alone may be an ordinary end of its thread. It means `process::exit`
        // only once the exit hook has stopped the test.
        let is_exiting = self.worker.as_ref().is_some_and(|worker| worker.is_exiting);
        let has_exited = self.is_stopping && is_exiting;
        let is_due = self.deadline.is_some_and(|deadline| deadline <= now);

        match &self.status {
            Status::Finished => Order::Finish(None),
            Status::InTime if must_stop_body => self.cancel(Incident::Stopped, now),
            _ if has_exited => self.lose_worker(Loss::Exited, now),
            _ if !is_due => Order::Wait(self.deadline),
            Status::InTime => {
                let limit = self.limits.of(&self.work).unwrap_or_default();
                let work = self.work.clone();
                self.cancel(Incident::TimedOut { work, limit }, now)
            }
            Status::Overdue => self.lose_worker(Loss::Blocked, now),
            Status::NotStarted(error) => self.restart_worker(error.clone(), now),
        }
    }

    fn cancel(&mut self, incident: Incident, now: Instant) -> Order {
        self.status = Status::Overdue;
        self.deadline = Some(now + self.limits.grace);
        Order::Cancel(incident)
    }

    fn lose_worker(&mut self, loss: Loss, now: Instant) -> Order {
        if self.phase >= Phase::Shutdown {
            return self.finish(Incident::ShutdownStuck);
        }
        let incident = Incident::WorkerLost {
            work: self.work.clone(),
            loss,
            drove_runtime: matches!(self.driver, Driver::Worker { .. }),
        };
        let driver = self.replace_driver();

        // The step that blocked is never handed out again, so the next worker gets further. If
        // this one took none, the next would be stuck in the same place.
        let has_taken_a_step = self
            .worker
            .as_ref()
            .is_some_and(|worker| worker.has_taken_a_step);
        if self.phase.runs_steps() && has_taken_a_step {
            self.enter(self.phase, now);
        } else {
            self.enter(self.phase.next(), now);
        }
        let worker = self.appoint_worker();
        Order::Replace {
            incident,
            worker,
            driver,
        }
    }

    /// If the lost worker drove the runtime, returns the thread that is to drive it from now on.
    ///
    /// Steps are polled outside the runtime, so one that blocks leaves the runtime free for another
    /// thread, and later steps can still use its sockets and tasks. In any other phase the worker
    /// is stuck inside the runtime, which nobody else can then drive.
    fn replace_driver(&mut self) -> Option<ThreadNumber> {
        let Driver::Worker { is_replaceable } = self.driver else {
            return None;
        };
        if !is_replaceable || !self.phase.runs_steps() {
            self.driver = Driver::Nobody;
            return None;
        }
        let thread = self.next_thread();
        self.appoint_driver(thread);
        Some(thread)
    }

    fn restart_worker(&mut self, error: Error, now: Instant) -> Order {
        match &self.worker {
            Some(worker) if worker.failed_starts < MOST_FAILED_STARTS => {
                let thread = worker.thread;
                self.enter(self.phase, now);
                Order::Restart(thread)
            }
            _ => self.finish(Incident::NoWorker(error)),
        }
    }

    fn finish(&mut self, incident: Incident) -> Order {
        self.status = Status::Finished;
        self.worker = None;
        Order::Finish(Some(incident))
    }
}

impl Life {
    fn enter(&mut self, phase: Phase, now: Instant) {
        self.phase = phase;
        self.start_clock(phase.first_work(), now);
    }

    fn start_clock(&mut self, work: Work, now: Instant) {
        self.deadline = self.limits.of(&work).map(|limit| now + limit);
        self.work = work;
        self.status = Status::InTime;
    }

    fn is_worker(&self, thread: ThreadNumber) -> bool {
        matches!(&self.worker, Some(worker) if worker.thread == thread)
    }

    fn worker_mut(&mut self, thread: ThreadNumber) -> Result<&mut Worker, Replaced> {
        match &mut self.worker {
            Some(worker) if worker.thread == thread => Ok(worker),
            _ => Err(Replaced),
        }
    }

    fn next_thread(&mut self) -> ThreadNumber {
        self.threads_so_far += 1;
        ThreadNumber(self.threads_so_far)
    }

    fn appoint_worker(&mut self) -> ThreadNumber {
        let thread = self.next_thread();
        self.worker = Some(Worker {
            thread,
            failed_starts: 0,
            has_taken_a_step: false,
            is_exiting: false,
        });
        thread
    }

    fn appoint_driver(&mut self, thread: ThreadNumber) {
        self.driver = Driver::Dedicated;
        self.driver_thread = Some(thread);
    }

    fn lose_if_driver(&mut self, thread: ThreadNumber) {
        if self.driver_thread == Some(thread) {
            self.driver = Driver::Nobody;
            self.driver_thread = None;
        }
    }
}
