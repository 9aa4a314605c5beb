//! What a test's own threads do.
//!
//! Every thread runs the same loop: it asks for its duty, and does that. In the common case one
//! thread does all the phases. `supervisor/life` decides when another starts.
//!
//! A current-thread runtime runs only while some thread drives it:
//!
//! | Case | Who drives the runtime | After a close has blocked |
//! |---|---|---|
//! | Default flavor | The worker, while it waits | A new thread drives it |
//! | `local` | The worker, while it waits | Nobody can, so later steps use the shared runtime |
//! | Either, with a sync body or with tasks alive at teardown | The first thread, which hands the work over | No change |
//! | `multi_thread`, `shared` | Its own threads | No change |

use std::sync::{Arc, OnceLock};
use std::thread;

use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::body::{self, Plan};
use super::isolate::OwnProcess;
use super::runtime::TestRuntime;
use super::spec::Flavor;
use super::verdict::{self, Ending};
use crate::process::{background, exit, settings};
use crate::report::Failure;
use crate::scope::{self, LeakGrace, OnFailure, Scope, Teardown};
use crate::supervisor::{
    self, DrivenRuntime, Driver, Duty, Executor, Incident, Lease, Phase, Replaced, Steps,
    Supervised, Watchdog, Work,
};
use crate::sys;
use crate::util::error::Error;
use crate::util::future::spawn_marker_task;
use crate::util::panic_hook;

/// What the threads of one test share.
struct Execution {
    scope: Scope,
    teardown: Teardown,
    plan: Plan,
    runtime: TestRuntime,
    ending: Mutex<Option<Ending>>,
    /// The first dedicated driver.
    driver: OnceLock<sys::ThreadId>,
}

/// One of those threads.
struct TestThread<'a> {
    test: &'a Execution,
    lease: &'a Lease,
    runtime: Option<&'a Handle>,
    /// Set if this thread drives the runtime.
    driven: Option<&'a DrivenRuntime>,
}

/// Runs the test to the end of its teardown, and returns how its body ended.
pub(super) fn run(scope: &Scope, plan: Plan, watchdog: &Arc<Watchdog>) -> Option<Ending> {
    let test = Arc::new(Execution {
        scope: scope.clone(),
        teardown: Teardown(scope.clone()),
        plan,
        runtime: TestRuntime::default(),
        ending: Mutex::new(None),
        driver: OnceLock::new(),
    });
    watchdog.supervise(&(test.clone() as Arc<dyn Supervised>));
    // No worker has done this if none could start.
    scope.seal();
    test.teardown.finish_without_runtime();
    scope::judge_suspects(scope);
    test.ending.lock().take()
}

impl Supervised for Execution {
    /// Tools such as insta find the test's name there.
    fn thread_name(&self) -> &str {
        self.scope.test_name()
    }

    fn run_thread(self: Arc<Self>, lease: &Lease) {
        self.scope.adopt_thread();
        let mut duty = lease.duty();
        let driven = match self.runtime_to_drive(duty) {
            Ok(driven) => driven,
            Err(error) => return self.scope.parts.diagnostics.record(Failure::Harness(error)),
        };
        let runtime = self.scope.runtime().ok();
        let entered = runtime.as_ref().map(Handle::enter);
        let thread = TestThread {
            test: &self,
            lease,
            runtime: runtime.as_ref(),
            driven: driven.as_ref(),
        };

        let supervised: Arc<dyn Supervised> = self.clone();
        loop {
            duty = match duty {
                Duty::Work(Phase::Body) if thread.must_drive_beside_body() => {
                    lease.hand_over(&supervised)
                }
                // Without a thread to spare, a teardown on this one is better than none.
                Duty::Work(phase)
                    if thread.has_tasks_to_drive(phase) && lease.try_hand_over(&supervised) =>
                {
                    lease.duty()
                }
                Duty::Work(phase) => match thread.work(phase) {
                    Ok(()) => lease.advance(),
                    Err(Replaced) => Duty::Leave,
                },
                Duty::Drive => {
                    if let Some(own_process) = self.plan.own_process {
                        // tokio panics at a closed descriptor, and unwinding would close it again.
                        panic_hook::stop_this_thread_if(|| own_process.has_lost_descriptors());
                    }
                    let _ = self.driver.set(sys::ThreadId::current());
                    thread.executor().block_on(lease.dismissed());
                    Duty::Leave
                }
                Duty::Leave => break,
            };
        }

        drop(entered);
        if let Some(driven) = driven {
            driven.shut_down(settings::grace());
        }
    }

    fn report(&self, incident: Incident) {
        let diagnostics = &self.scope.parts.diagnostics;
        match incident {
            Incident::TimedOut {
                work: Work::Body,
                limit,
            } => {
                self.scope.keep_awaited();
                diagnostics.event("the test timed out");
                // The body may have been waiting for a task that has died.
                diagnostics.judge_panics(self.plan.options.task_panics);
                diagnostics.record(Failure::Timeout { limit });
                self.scope.seal();
            }
            Incident::Stopped => {
                self.scope.keep_awaited();
                // Otherwise the test has stopped itself, for a failure that is recorded already.
                if exit::is_cut_short() {
                    diagnostics.record(Failure::Interrupted);
                }
                self.scope.seal();
            }
            Incident::WorkerLost {
                work: Work::Body,
                loss,
                drove_runtime,
            } => {
                diagnostics.record(Failure::BodyLost {
                    loss,
                    drove_runtime,
                });
            }
            Incident::ShutdownStuck => {
                diagnostics.note("the runtime did not shut down, as a task blocks its thread")
            }
            Incident::NoWorker(error) => diagnostics.record(Failure::Harness(error)),
            in_teardown => supervisor::report_incident(&self.teardown, in_teardown),
        }
    }
}

impl Execution {
    /// Returns `None` if there is none to run.
    fn steps_on_failure(&self) -> Option<OnFailure> {
        let steps = OnFailure(self.scope.clone());
        if steps.is_empty() {
            return None;
        }
        let options = &self.plan.options;
        let has_leaked = options.deny_leaks && self.scope.parts.sessions.has_open_sessions();
        let ending = self.ending.lock();
        if has_leaked || verdict::has_failed_so_far(&self.scope, options, ending.as_ref()) {
            Some(steps)
        } else {
            None
        }
    }

    /// The first thread builds the runtime, and a later one may have to drive it in its place.
    fn runtime_to_drive(&self, first_duty: Duty) -> Result<Option<DrivenRuntime>, Error> {
        match first_duty {
            Duty::Work(Phase::Body) if !self.scope.has_runtime() => {
                self.runtime.build(&self.scope, &self.plan.options)
            }
            Duty::Drive => Ok(self.runtime.take_over()),
            Duty::Work(_) | Duty::Leave => Ok(None),
        }
    }
}

impl TestThread<'_> {
    /// A sync body may block on its own tasks, so the runtime needs a thread of its own.
    fn must_drive_beside_body(&self) -> bool {
        self.driven.is_some() && !self.test.plan.options.is_async
    }

    /// A task that is still alive may block the runtime as it is stopped, and a cleanup step may
    /// block on such a task. So the runtime gets a thread of its own for the rest of teardown.
    fn has_tasks_to_drive(&self, phase: Phase) -> bool {
        let Some(driven) = self.driven else {
            return false;
        };
        let is_first_of_teardown = match phase {
            Phase::OnFailure => {
                self.test.plan.options.deny_leaks || self.test.steps_on_failure().is_some()
            }
            Phase::Tasks => true,
            _ => false,
        };
        is_first_of_teardown && driven.handle().metrics().num_alive_tasks() > 0
    }

    fn work(&self, phase: Phase) -> Result<(), Replaced> {
        let scope = &self.test.scope;
        let tasks = &scope.parts.tasks;
        match phase {
            Phase::Body => self.run_body(),
            Phase::Creates => {
                scope.seal();
                supervisor::await_creates(&self.test.teardown, self.lease, self.executor())?;
                // Those creates began on the test's time, paused or not, and have finished on it.
                scope.parts.time.resume_tokio();
            }
            Phase::OnFailure => {
                if self.test.plan.options.deny_leaks {
                    self.look_for_leaks()?;
                }
                if let Some(steps) = self.test.steps_on_failure() {
                    self.run_steps(&steps)?;
                }
            }
            Phase::Tasks => {
                if let Some(runtime) = self.runtime
                    && self.test.plan.options.flavor != Flavor::Shared
                {
                    tasks.look_for_plain_tasks(runtime);
                }
                tasks.abort_all();
                self.await_tasks()?;
            }
            Phase::Threads => self.await_threads()?,
            Phase::Cleanup => self.run_steps(&self.test.teardown)?,
            Phase::LateThreads => {
                // The steps may have spawned some.
                tasks.abort_all();
                self.await_threads()?;
                if tasks.has_threads() {
                    let note =
                        "a thread from `scope.spawn_thread` was still running when the test ended";
                    scope.parts.diagnostics.note(note);
                }
            }
            Phase::Shutdown => {
                if scope.parts.config.overlay.is_some() {
                    // This also moves the threads that outlive the test, which share it.
                    sys::restore_working_dir();
                }
                self.test.runtime.shut_down_if_multi_thread();
            }
            // It is nobody's duty: the threads just end.
            Phase::Exit => {}
        }
        Ok(())
    }

    fn executor(&self) -> Executor<'_> {
        self.driven.map_or(Executor::Beside, Executor::Driving)
    }

    fn run_body(&self) {
        let Execution {
            scope,
            plan,
            ending,
            ..
        } = self.test;
        let executor = match self.runtime {
            Some(runtime) if plan.options.is_async && self.driven.is_none() => {
                Executor::Within(runtime)
            }
            _ => self.executor(),
        };
        // A sync test in a process of its own may close every descriptor, as a daemon does at its start.
        // That takes the runtime's too. Its driver should be asleep by then, or it could read from a
        // file that has taken the number of one of them.
        let own_process = plan
            .own_process
            .filter(|_| self.lease.driver() == Driver::Dedicated);
        if own_process.is_some() {
            self.await_sleep_of_driver();
        }
        body::run(scope, plan, self.lease, executor, ending);
        if own_process.is_some_and(OwnProcess::has_lost_descriptors) {
            scope.parts.tasks.set_runtime(None);
            self.lease.abandon_driver();
        }
    }

    fn await_sleep_of_driver(&self) {
        for _look in 0..10_000 {
            if self
                .test
                .driver
                .get()
                .is_some_and(|driver| driver.is_asleep())
            {
                return;
            }
            thread::yield_now();
        }
    }

    /// The grace is only for a test that would otherwise pass.
    fn look_for_leaks(&self) -> Result<(), Replaced> {
        let Execution {
            scope,
            plan,
            ending,
            ..
        } = self.test;
        let has_failed = verdict::has_failed_so_far(scope, &plan.options, ending.lock().as_ref());
        if !has_failed {
            let grace = LeakGrace::new(scope);
            supervisor::run_steps(&grace, self.lease, self.executor())?;
        }
        scope.parts.sessions.note_open_sessions();
        Ok(())
    }

    fn await_tasks(&self) -> Result<(), Replaced> {
        let scope = self.test.scope.clone();
        let Some(oldest) = scope.parts.tasks.oldest_task() else {
            return Ok(());
        };
        // On a runtime that has stalled, they never end.
        if self.lease.driver() == Driver::Nobody {
            return Ok(());
        }
        let label = move || {
            let spawned_at = scope.parts.tasks.oldest_task().unwrap_or(oldest);
            format!("stopping the task spawned at {spawned_at}")
        };
        self.wait(
            Work::Step(Arc::new(label)),
            self.test.scope.parts.tasks.tasks_ended(),
        )?;
        Ok(())
    }

    fn await_threads(&self) -> Result<(), Replaced> {
        let tasks = &self.test.scope.parts.tasks;
        if tasks.has_threads() {
            self.wait(Work::GracePeriod, tasks.threads_ended())?;
        }
        Ok(())
    }

    fn run_steps(&self, steps: &dyn Steps) -> Result<(), Replaced> {
        // A close that sets a timer or opens a socket would hang on a runtime that has stalled.
        let spare_runtime = if self.probe_for_stall()? {
            background::runtime().ok()
        } else {
            None
        };
        let _entered = spare_runtime.map(Handle::enter);
        supervisor::run_steps(steps, self.lease, self.executor())
    }

    /// Returns true if the runtime cannot run a task within the grace period.
    fn probe_for_stall(&self) -> Result<bool, Replaced> {
        if self.driven.is_some() || self.test.plan.options.flavor == Flavor::Shared {
            return Ok(false);
        }
        match self.runtime {
            Some(runtime) if self.lease.driver() != Driver::Nobody => {
                let has_answered = self.wait(Work::GracePeriod, spawn_marker_task(runtime))?;
                Ok(!has_answered)
            }
            // Nobody drives it.
            _ => Ok(true),
        }
    }

    /// Returns whether the future has finished within the limit for `work`.
    fn wait(&self, work: Work, future: impl Future) -> Result<bool, Replaced> {
        self.lease.begin(work)?;
        self.executor().block_on(self.lease.within_deadline(future));
        self.lease.end_work()
    }
}
