//! The side of the process that libtest was started in.

use std::panic::resume_unwind;
use std::pin::pin;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs};

use super::protocol::{decode_verdict, relay};
use crate::fixtures::child::{DEFAULT_GRACE, Family};
use crate::fixtures::project_dir::{self, ProjectDir};
use crate::fixtures::shared;
use crate::process::alarm;
use crate::process::settings::{self, Isolated, Settings};
use crate::process::state_dir::runs::Run;
use crate::report::{Failure, Report};
use crate::runner::body::{Body, Plan};
use crate::runner::rerun;
use crate::runner::spec::{Options, Spec};
use crate::runner::verdict::Verdict;
use crate::scope::Scope;
use crate::supervisor::Step;
use crate::sys::{Placement, Signal};
use crate::util::error::Error;
use crate::util::future::until;

/// The time for the child's own teardown, when it is the parent that is interrupted.
const CHILD_TEARDOWN: Duration = Duration::from_secs(10);

/// How often the parent looks whether the child has overrun.
const BACKSTOP_PAUSE: Duration = Duration::from_millis(100);

/// The parent needs nothing and has no timeout, because the child queues and keeps the time.
pub(crate) fn parent_plan(spec: Spec) -> Plan {
    let options = Options {
        should_panic: spec.options.should_panic,
        timeout: Some(Duration::ZERO),
        teardown_timeout: spec
            .options
            .teardown_timeout
            .map(|limit| limit.saturating_add(CHILD_TEARDOWN)),
        ..*Options::ASYNC
    };
    Plan {
        spec,
        options,
        parameters: &[],
        body: end_as_the_child_does,
    }
}

/// Whether the parent's report only repeats the one that the child has printed.
pub(crate) fn child_has_said_it_all(report: &Report) -> bool {
    let mut failures = report.failures.items.iter();
    report.output.is_empty()
        && failures.all(|failure| {
            matches!(
                failure,
                Failure::InOwnProcess | Failure::Panicked(_) | Failure::DidNotPanic
            )
        })
}

fn end_as_the_child_does(body: &Body<'_>) {
    let diagnostics = &body.scope.parts.diagnostics;
    match body.block_on(pin!(run_child(body.scope, &body.plan.spec))) {
        Some(Ok(Verdict::Returned)) | None => {}
        Some(Ok(Verdict::Panicked(payload))) => resume_unwind(payload),
        Some(Ok(Verdict::Failed)) => diagnostics.record(Failure::InOwnProcess),
        Some(Err(error)) => diagnostics.record(Failure::Harness(error)),
    }
}

async fn run_child(scope: &Scope, spec: &Spec) -> Result<Verdict, Error> {
    let options = spec.options;
    let settings = settings::get()?;
    let project = scope.fixture::<ProjectDir>().await?;
    let handover = Isolated {
        test: scope.test_name().to_owned(),
        project: project.to_path_buf(),
        verdict: project_dir::scratch_dir(&scope.parts.cleanups)?.join("verdict"),
    };
    shared::hand_over_run_wide(scope, &spec.run_wide_needs(), &handover.verdict).await?;
    let mut command = child_command(scope.test_name(), &project, options)?;
    settings.hand_over(&mut command, &handover, &Run::get()?.group)?;

    let family = Family::spawn(
        &mut command,
        Placement::OwnGroup,
        Signal::Terminate,
        Arc::default(),
    )?;
    scope
        .parts
        .cleanups
        .push(stop_step(scope, Arc::clone(&family), settings));
    if let (Some(stdout), Some(stderr)) = (family.take_stdout(), family.take_stderr()) {
        scope.spawn_thread(|| relay(stdout, |text| print!("{text}")));
        scope.spawn_thread(|| relay(stderr, |text| eprint!("{text}")));
    }
    let status = await_exit(&family, &handover, backstop(settings, options)).await?;
    read_verdict(&handover, status)
}

fn child_command(test: &str, project: &ProjectDir, options: &Options) -> Result<Command, Error> {
    let binary = env::current_exe().map_err(|error| {
        Error::new(format_args!(
            "cannot run the test in a process of its own: {error}"
        ))
    })?;
    let mut command = Command::new(binary);
    command.args(rerun::ignored_flags());
    command.args(["--exact", "--nocapture", "--test-threads=1", "--", test]);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    project.confine(&mut command);
    command.envs(project.child(".home").lay_out_as_home());
    command.env("TMPDIR", project.child(".tmp"));
    command.envs(options.env.iter().copied());
    Ok(command)
}

/// The child is asked first, so that it can tear its test down in order.
fn stop_step(scope: &Scope, family: Arc<Family>, settings: &Settings) -> Step {
    let limit = scope.parts.cleanups.step_limit.unwrap_or(Duration::MAX);
    let grace = settings.scaled(DEFAULT_GRACE).min(limit / 4);
    Step::new(
        || "stopping the test's process".into(),
        async move || {
            family.stop_child(limit / 2).await;
            family.stop(grace).await
        },
    )
}

/// Returns how long the child may take before it counts as unable to end its own test, as when it
/// has been stopped.
fn backstop(settings: &Settings, options: &Options) -> Option<Duration> {
    let body = settings.timeout(options.timeout)?;
    let step = settings.teardown_timeout(options.teardown_timeout)?;
    Some(body + step * 3 + settings.scaled(Duration::from_secs(5)))
}

async fn await_exit(
    family: &Family,
    handover: &Isolated,
    backstop: Option<Duration>,
) -> Result<ExitStatus, Error> {
    let mut started = None;
    loop {
        let status = family
            .status()
            .map_err(|lost| Error::new(format_args!("the test's process was lost: {lost}")))?;
        if let Some(status) = status {
            return Ok(status);
        }
        // Its time starts when it has left the queue, which is when it creates the file.
        if started.is_none() && handover.verdict.exists() {
            started = Some(Instant::now());
        }
        if let Some(started) = started
            && let Some(backstop) = backstop
            && started.elapsed() > backstop
        {
            return Err(Error::new(format_args!(
                "the test's process timed out after {backstop:?}, and no longer responds"
            )));
        }
        let has_ended = until(&family.changed, || family.has_ended());
        alarm::within(Some(BACKSTOP_PAUSE), has_ended).await;
    }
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
