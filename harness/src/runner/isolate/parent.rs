//! The side of the process that libtest was started in.

use std::any::TypeId;
use std::panic::resume_unwind;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, io};

use tokio::sync::Notify;

use super::command;
use super::protocol::{decode_verdict, note_of_move};
use super::relay::Relay;
use crate::fixtures::child::{DEFAULT_GRACE, Family};
use crate::fixtures::project_dir::ProjectDir;
use crate::fixtures::shared;
use crate::process::admission::Extension;
use crate::process::announce::announce;
use crate::process::running::RunningTest;
use crate::process::settings::{self, Isolated, Settings};
use crate::process::state_dir::runs::Run;
use crate::process::{alarm, own_binary};
use crate::report::{Failure, Report};
use crate::runner::spec::{Isolation, Options, Spec};
use crate::runner::verdict::{self, Ending, Verdict};
use crate::scope::{Scope, ScopeConfig};
use crate::sys::{Placement, Signal};
use crate::util::error::Error;
use crate::util::future::{block_on, until};
use crate::util::test::Test;
use crate::util::{panic, real_time};

/// How often the parent looks whether the child has overrun.
const BACKSTOP_PAUSE: Duration = Duration::from_millis(200);

/// How long it waits for the end of the output, once the processes have ended.
const OUTPUT_WAIT: Duration = Duration::from_secs(1);

/// How long it gives what the child has left running to end by itself, if that fails nobody.
const SURVIVORS_WAIT: Duration = Duration::from_millis(100);

struct Parent<'a> {
    scope: Scope,
    spec: &'a Spec,
    settings: &'a Settings,
    /// The end of the child, the end of its output and an interruption each notify it.
    changed: Arc<Notify>,
    is_interrupted: Arc<AtomicBool>,
}

/// An error means that the test could not start.
pub(crate) fn run_in_own_process(test: &Test, spec: &Spec) -> Result<Verdict, Error> {
    let settings = settings::get()?;
    let running = RunningTest::new(test);
    let parent = Parent {
        scope: Scope::new(ScopeConfig::new(
            &test.name,
            settings.teardown_timeout(None),
        )),
        spec,
        settings,
        changed: Arc::default(),
        is_interrupted: Arc::default(),
    };

    let diagnostics = &parent.scope.parts.diagnostics;
    let mut ending = None;
    match block_on(parent.run(test, &running)) {
        Ok(Verdict::Returned) => ending = Some(Ending::Returned),
        Ok(Verdict::Panicked(payload)) => {
            ending = panic::catch(|| resume_unwind(payload))
                .err()
                .map(Ending::Panicked)
        }
        Ok(Verdict::Failed) => diagnostics.record(Failure::InOwnProcess),
        Err(_) if parent.is_interrupted.load(Ordering::SeqCst) => {
            diagnostics.record(Failure::Interrupted)
        }
        Err(error) => diagnostics.record(Failure::Harness(error)),
    }
    let (verdict, report) = verdict::conclude(&parent.scope, spec, ending);
    let _running = verdict::unless_cut_short(report.as_ref(), running);
    if let Some(report) = report
        && !has_child_said_it_all(&report)
    {
        eprint!("{report}");
    }
    Ok(verdict)
}

/// Whether the parent's report only repeats the one that the child has printed.
fn has_child_said_it_all(report: &Report) -> bool {
    let is_from_child = |failure: &Failure| {
        matches!(
            failure,
            Failure::InOwnProcess | Failure::Panicked(_) | Failure::DidNotPanic
        )
    };
    report.output.is_empty() && report.failures.items.iter().all(is_from_child)
}

impl Parent<'_> {
    async fn run(&self, test: &Test, running: &RunningTest) -> Result<Verdict, Error> {
        let options = self.spec.options;
        let needs = self.spec.needs_from_outside();
        let run_wide = shared::start_run_wide(&self.scope, &needs).await?;

        let changed = Arc::clone(&self.changed);
        let is_interrupted = Arc::clone(&self.is_interrupted);
        let interrupt = move || {
            is_interrupted.store(true, Ordering::SeqCst);
            changed.notify_waiters();
        };
        running.begin(Arc::new(interrupt));

        // The dir is the parent's, so that it is kept and named even if the child crashes.
        let mut project = None;
        if options.isolation == Isolation::Directories
            || needs.has_fixture(TypeId::of::<ProjectDir>())
        {
            project = Some(ProjectDir::create_for(&self.scope)?);
        }
        if options.isolation == Isolation::Directories
            && let Some(project) = &project
        {
            self.scope.parts.diagnostics.note(note_of_move(project));
        }
        // It lasts until the child and all that it has started have ended.
        let mut extension = None;
        if !options.locks.is_empty() || !needs.queued.is_empty() {
            extension = Some(Extension::new()?);
        }
        let handover = Isolated {
            extension: extension
                .as_ref()
                .map(|extension| extension.path().to_owned()),
            test: test.name.to_string(),
            project: project.as_deref().map(Path::to_owned),
            verdict: Run::get()?.scratch_file(),
        };
        let handed_over = run_wide.hand_over(&handover.verdict)?;

        let status = self.run_child(&handover, project.as_ref()).await;
        let verdict = status.and_then(|status| read_verdict(&handover, status));
        for file in handed_over.iter().chain([&handover.verdict]) {
            let _ = fs::remove_file(file);
        }
        verdict
    }

    /// Returns when the child and all that it has started have ended.
    async fn run_child(
        &self,
        handover: &Isolated,
        project: Option<&ProjectDir>,
    ) -> Result<ExitStatus, Error> {
        let no_pipe = |error| Error::caused_by("cannot make a pipe for the test", error);
        let (reader, writer) = io::pipe().map_err(no_pipe)?;
        let relay = Relay::start(reader, command::is_captured(), Arc::clone(&self.changed))?;
        let mut command = command::for_test(&handover.test, self.spec.options, project, writer)?;
        self.settings
            .hand_over(&mut command, handover, &Run::get()?.group)?;
        let changed = Arc::clone(&self.changed);
        let family = Family::spawn(
            &mut command,
            Placement::OwnGroup,
            Signal::Terminate,
            changed,
        )?;
        // It holds the writing end of the output.
        drop(command);

        let status = self.await_exit(&family, &relay, handover).await;
        if let Ok(status) = status
            && let Ok(verdict) = read_verdict(handover, status)
        {
            self.name_survivors(&family, &verdict).await;
        }
        let stopped = self.stop(&family).await;
        alarm::within(
            Some(OUTPUT_WAIT),
            until(&self.changed, || relay.has_ended()),
        )
        .await;
        relay.finish();
        let status = status?;
        stopped.map_err(|cause| Error::caused_by("cannot stop the test's process", cause))?;
        Ok(status)
    }

    async fn await_exit(
        &self,
        family: &Family,
        relay: &Relay,
        handover: &Isolated,
    ) -> Result<ExitStatus, Error> {
        let backstop = backstop(self.settings, self.spec.options);
        let spawned = real_time::now();
        let mut started = None;
        loop {
            let is_over = until(&self.changed, || {
                family.has_ended() || self.is_interrupted.load(Ordering::SeqCst)
            });
            if alarm::within(Some(BACKSTOP_PAUSE), is_over).await.is_some() {
                let lost = |lost| Error::new(format_args!("the test's process was lost: {lost}"));
                let status = family.status().map_err(lost)?;
                return status.ok_or_else(|| Error::new(Failure::Interrupted));
            }
            let Some(backstop) = backstop else {
                continue;
            };
            if !relay.has_seen_mark() && real_time::since(spawned) > backstop {
                return Err(own_binary::did_not_reach_test(
                    "the test's process",
                    backstop,
                ));
            }
            // Its time starts when it has left the queue, which is when it creates the file.
            if started.is_none() && handover.verdict.exists() {
                started = Some(real_time::now());
            }
            if let Some(started) = started
                && real_time::since(started) > backstop
            {
                return Err(Error::new(format_args!(
                    "the test's process timed out after {backstop:?}, and no longer responds"
                )));
            }
        }
    }

    /// A close that ends a shell and not its jobs shows only here.
    async fn name_survivors(&self, family: &Family, verdict: &Verdict) {
        let options = self.spec.options;
        let has_reached_its_end = match verdict {
            Verdict::Returned => true,
            Verdict::Panicked(payload) => verdict::is_expected(payload, options.should_panic),
            Verdict::Failed => false,
        };
        if options.deny_leaks && has_reached_its_end {
            if let Some(names) = family.survivors(settings::grace()).await {
                self.scope
                    .parts
                    .diagnostics
                    .record(Failure::LeftProcesses(names));
            }
        } else if let Some(names) = family.survivors(SURVIVORS_WAIT).await {
            let test = self.scope.test_name();
            announce(format_args!(
                "stopping what `{test}` has left running: {names}"
            ));
        }
    }

    /// The child is asked first, and gets as long as any run does to tear down after a signal.
    async fn stop(&self, family: &Family) -> Result<(), String> {
        let limit = self.settings.teardown_timeout(None);
        family.stop_child(limit.unwrap_or(Duration::MAX)).await;
        family.stop(self.settings.scaled(DEFAULT_GRACE)).await
    }
}

/// Returns how long the child may take before it counts as unable to end its own test, as when it
/// has been stopped.
fn backstop(settings: &Settings, options: &Options) -> Option<Duration> {
    let body = settings.timeout(options.timeout)?;
    let step = settings.teardown_timeout(options.teardown_timeout)?;
    Some(body + step * 3 + settings.scaled(Duration::from_secs(5)))
}

fn read_verdict(handover: &Isolated, status: ExitStatus) -> Result<Verdict, Error> {
    let Ok(written) = fs::read(&handover.verdict) else {
        return Err(Error::new(format_args!(
            "the test's process ended with {status} and never ran `{}`; \
             `isolate` needs libtest to list the test by that name",
            handover.test
        )));
    };
    let Some(verdict) = decode_verdict(&written) else {
        return Err(Error::new(format_args!(
            "the test's process ended in the middle of the test, with {status}"
        )));
    };
    if !status.success() {
        return Err(Error::new(format_args!(
            "the test's process failed after the test had ended, with {status}"
        )));
    }
    Ok(verdict)
}
