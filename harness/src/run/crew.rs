//! The threads that work on one test.
//!
//! The *host* owns the runtime, and in the common case does everything. When a current-thread
//! runtime must keep running beside work that may block (a sync body, or teardown while tasks
//! are alive), the host drives it and a *helper* does the work. A helper also takes over from
//! any thread that the watchdog gives up on.

use std::cell::Cell;
use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::body::{Body, Ending, Plan};
use super::runtime::{Driven, Executor, Runtime};
use super::teardown::Teardown;
use super::watchdog::{Relief, Replaced, Shift, Stage, Watchdog, Work};
use crate::error::Error;
use crate::report::Fault;
use crate::scope::Scope;
use crate::wakers::Wakers;
use crate::{alarm, background, exit, sys, wakers};

pub(super) struct Crew {
    scope: Scope,
    plan: Plan,
    ending: Mutex<Ending>,
    watchdog: Arc<Watchdog>,
    grace: Duration,
    /// A multi-thread runtime, kept where a helper can shut it down if the host is blocked.
    pool: Mutex<Option<tokio::runtime::Runtime>>,
    /// A current-thread runtime, for another thread to drive if the host is blocked outside it.
    driven: OnceLock<Weak<tokio::runtime::Runtime>>,
    /// The host is on shift with a runtime that only it drives. If it blocks, that runtime stalls.
    host_is_working: AtomicBool,
    /// The host only drives the runtime, until it is dismissed.
    host_is_driving: AtomicBool,
    dismissed: Wakers,
}

impl Crew {
    /// Runs the test to the end of its teardown, and keeps its deadlines meanwhile.
    pub fn run(
        scope: Scope,
        plan: Plan,
        watchdog: Arc<Watchdog>,
        shift: Shift,
        grace: Duration,
    ) -> Ending {
        let (ending, pool, driven, host_is_working, host_is_driving, dismissed) =
            Default::default();
        let crew = Arc::new(Self {
            scope,
            plan,
            ending,
            watchdog,
            grace,
            pool,
            driven,
            host_is_working,
            host_is_driving,
            dismissed,
        });
        crew.spawn(move |crew| crew.host(&shift));
        crew.watch();
        std::mem::take(&mut *crew.ending.lock())
    }

    fn watch(self: &Arc<Self>) {
        let expired = |work: &Work, stopped| self.expired(work, stopped);
        while let Some(Relief {
            work,
            shift,
            exited,
        }) = self.watchdog.watch(self.grace, expired)
        {
            if work.stage == Stage::Undo {
                self.replace_host();
            }
            let (work, next) = match (work.stage, work.label) {
                (Stage::Shutdown, _) => {
                    return self
                        .scope
                        .note("the runtime did not shut down, as a task blocks its thread");
                }
                (Stage::Body, _) if self.host_is_working.load(SeqCst) => {
                    ("the body or a task".into(), Stage::Creates)
                }
                (Stage::Body, _) => ("the body".into(), Stage::Creates),
                (Stage::Creates, _) => ("a create".into(), Stage::Tasks),
                (_, label) => (
                    label.map_or_else(|| "a task".into(), |label| label()),
                    Stage::Undo,
                ),
            };
            self.scope.fault(if exited {
                Fault::Exited { work }
            } else {
                Fault::Blocked { work }
            });
            self.spawn(move |crew| crew.help(&shift, next));
        }
    }

    /// If it is the host that a step has blocked, later steps may still need its runtime's sockets.
    fn replace_host(self: &Arc<Self>) {
        if let Some(runtime) = self.driven.get().and_then(Weak::upgrade)
            && self.host_is_working.swap(false, SeqCst)
        {
            self.host_is_driving.store(true, SeqCst);
            self.spawn(move |crew| {
                let runtime = Driven::Sendable(runtime);
                crew.drive(&runtime);
                runtime.shut_down(crew.grace);
                crew.finish();
            });
        }
    }

    fn drive(&self, runtime: &Driven) {
        runtime.block_on(pin!(
            self.dismissed.until(|| !self.host_is_driving.load(SeqCst))
        ));
    }

    fn expired(&self, work: &Work, stopped: bool) {
        let limit = work.limit.unwrap_or_default();
        match (work.stage, &work.label) {
            (Stage::Body, _) => {
                self.scope.note_waits();
                if !stopped {
                    self.scope.event("the test timed out");
                    self.scope.fault(Fault::Timeout { limit });
                } else if exit::is_cut_short() {
                    self.scope.fault(Fault::Interrupted);
                }
                self.scope.seal();
            }
            (Stage::Creates, _) => self.scope.give_up_creates(),
            (_, Some(label)) => self.scope.fault(Fault::StepTimedOut {
                step: label(),
                limit,
            }),
            (_, None) => {}
        }
    }

    fn host(self: &Arc<Self>, shift: &Shift) {
        notice_exit(shift);
        let options = &self.plan.options;
        let runtime = match Runtime::build(&self.scope, options) {
            Ok(runtime) => runtime,
            Err(error) => {
                return self.abandon(format_args!("cannot build the test's runtime: {error}"));
            }
        };
        let handle = runtime.handle().clone();
        self.scope.attach(&handle, options.start_paused);
        let entered = handle.enter();
        let runtime = match runtime {
            Runtime::Driven(runtime) => runtime,
            threaded => {
                if let Runtime::Pool(pool) = threaded {
                    *self.pool.lock() = Some(pool);
                }
                self.run_body(
                    shift,
                    if options.is_async {
                        Executor::Within(&handle)
                    } else {
                        Executor::Beside
                    },
                );
                drop(entered);
                return self.help(shift, Stage::Creates);
            }
        };

        if let Driven::Sendable(runtime) = &runtime {
            self.driven.get_or_init(|| Arc::downgrade(runtime));
        }
        let hand_over = |stage| {
            let shift = shift.clone();
            at_thread_exit(|| {});
            self.host_is_driving.store(true, SeqCst);
            self.host_is_working.store(false, SeqCst);
            self.spawn(move |crew| crew.help(&shift, stage));
            self.drive(&runtime);
        };
        let work = || {
            let teardown = self.teardown(shift, Executor::Driving(&runtime));
            self.host_is_working.store(true, SeqCst);
            self.run_body(shift, teardown.executor);
            shift.begin(Work {
                stage: Stage::Creates,
                label: None,
                limit: None,
            })?;
            teardown.settle()?;
            if handle.metrics().num_alive_tasks() > 0 {
                shift.begin(Work {
                    stage: Stage::Tasks,
                    label: None,
                    limit: None,
                })?;
                hand_over(Stage::Tasks);
                return Ok(());
            }
            teardown.stop_tasks(true)?;
            teardown.undo()?;
            self.begin_shutdown(shift)
        };
        let worked = if options.is_async {
            work()
        } else {
            hand_over(Stage::Body);
            Ok(())
        };
        drop(entered);
        runtime.shut_down(self.grace);
        if worked.is_ok() {
            self.finish();
        }
    }

    /// Works from `stage` to the end, beside a runtime that other threads drive.
    fn help(self: &Arc<Self>, shift: &Shift, stage: Stage) {
        notice_exit(shift);
        let stalled = self.host_is_working.load(SeqCst);
        let teardown = self.teardown(shift, Executor::Beside);
        let work = || {
            let own = self.scope.runtime();
            let entered = own.enter();
            if stage == Stage::Body {
                self.run_body(shift, Executor::Beside);
            }
            if stage <= Stage::Creates {
                shift.begin(Work {
                    stage: Stage::Creates,
                    label: None,
                    limit: None,
                })?;
                teardown.settle()?;
            }
            teardown.stop_tasks(stage <= Stage::Tasks && !stalled)?;
            shift.begin(Work {
                stage: Stage::Undo,
                label: None,
                limit: None,
            })?;
            // A close that sets a timer or opens a socket would hang on a runtime that has stalled.
            let spare = (stalled || !self.responds(&own)).then(|| background::runtime().enter());
            teardown.undo()?;
            drop(spare);
            drop(entered);
            self.begin_shutdown(shift)
        };
        if let Err(Replaced) = work() {
            return;
        }
        let pool = self.pool.lock().take();
        pool.into_iter()
            .for_each(|pool| pool.shutdown_timeout(self.grace));
        if self.host_is_driving.load(SeqCst) {
            let crew = Arc::clone(self);
            at_thread_exit(move || {
                crew.host_is_driving.store(false, SeqCst);
                crew.dismissed.wake_all();
            });
        } else {
            self.finish();
        }
    }

    fn responds(&self, runtime: &Handle) -> bool {
        wakers::block_on(alarm::within(Some(self.grace), runtime.spawn(async {}))).is_some()
    }

    fn run_body(&self, shift: &Shift, executor: Executor<'_>) {
        Body::new(&self.scope, &self.plan, shift, executor, &self.ending).run();
    }

    fn teardown<'a>(&'a self, shift: &'a Shift, executor: Executor<'a>) -> Teardown<'a> {
        Teardown {
            scope: &self.scope,
            shift,
            executor,
            grace: self.grace,
        }
    }

    fn begin_shutdown(&self, shift: &Shift) -> Result<(), Replaced> {
        if self.scope.terms().overlay.is_some() {
            // This also moves the threads that will outlive the test, as they share our directory.
            sys::restore_working_dir();
        }
        shift.begin(Work {
            stage: Stage::Shutdown,
            label: None,
            limit: Some(self.grace * 3),
        })
    }

    fn finish(&self) {
        let watchdog = Arc::clone(&self.watchdog);
        at_thread_exit(move || watchdog.finish());
    }

    fn abandon(&self, problem: impl std::fmt::Display) {
        self.scope.fault(Fault::Harness(Error::new(format_args!(
            "{problem}; run fewer tests at once"
        ))));
        self.watchdog.finish();
    }

    /// Starts a thread named like the test, for tools that look at that name.
    fn spawn(self: &Arc<Self>, work: impl FnOnce(&Arc<Self>) + Send + 'static) {
        let crew = Arc::clone(self);
        let spawned = thread::Builder::new()
            .name(self.scope.test_name().to_owned())
            .spawn(move || {
                at_thread_exit(|| {});
                crew.scope.adopt_thread();
                work(&crew);
            });
        if let Err(error) = spawned {
            self.abandon(format_args!("cannot start a thread: {error}"));
        }
    }
}

/// `process::exit` destroys its caller's thread-locals first, where libc is glibc or Apple's.
fn notice_exit(shift: &Shift) {
    let shift = shift.clone();
    at_thread_exit(move || shift.exiting());
}

/// Runs `last`, in place of any earlier one, after the destructors of thread-locals that were first
/// used after this thread's first call. A test is thus not over before its thread-locals are gone,
/// as under `#[test]`, and yet the watchdog need not join a thread that might never end.
fn at_thread_exit(last: impl FnOnce() + 'static) {
    struct Last(Cell<Option<Box<dyn FnOnce()>>>);

    impl Drop for Last {
        fn drop(&mut self) {
            self.0.take().into_iter().for_each(|last| last());
        }
    }

    thread_local! {
        static LAST: Last = const { Last(Cell::new(None)) };
    }
    LAST.with(|slot| slot.0.set(Some(Box::new(last))));
}
