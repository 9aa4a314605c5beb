//! Runs a test in a process of its own.
//!
//! The parent runs an ordinary test whose body is [`supervise`], so the child is torn down like
//! any owned process. The child runs the real test, with its own watchdog, and writes its verdict
//! to a file. Without that file the test fails, whatever the child's exit status says.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::panic::resume_unwind;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::body::Body;
use super::rerun;
use super::spec::{Options, Spec};
use super::verdict::Verdict;
use crate::alarm::Backoff;
use crate::child::{DEFAULT_GRACE, Family};
use crate::error::Error;
use crate::project::ProjectDir;
use crate::report::Fault;
use crate::scope::{Scope, Step};
use crate::settings::{self, Isolated, Settings};
use crate::state::runs::Run;
use crate::{exit, panic, project};

/// The child prints this on both streams. What comes before it is libtest's, not the test's.
const MARK: &str = "\u{1e}session-test: the test starts here\n";
/// The child has failed and said why. The parent has nothing to add.
pub(super) const REPORTED: &str = "the test failed in its own process; see its report";

/// The parent's side of `spec`: it waits for nothing and has no deadline, since the child does both.
pub(super) fn supervisor(spec: &Spec) -> Options {
    let Options {
        should_panic,
        teardown_timeout,
        ..
    } = *spec.options;
    // Time for the child's own teardown, when it is the parent that is interrupted.
    let teardown_timeout =
        teardown_timeout.map(|limit| limit.saturating_add(Duration::from_secs(10)));
    Options {
        should_panic,
        teardown_timeout,
        timeout: Some(Duration::ZERO),
        ..*Options::ASYNC
    }
}

pub(super) fn supervise(body: &Body<'_>) {
    let (scope, spec) = (body.scope, &body.plan.spec);
    let Some(verdict) = body.block_on(std::pin::pin!(run_child(scope, spec))) else {
        return;
    };
    match verdict {
        Ok(Verdict::Returned) => {}
        Ok(Verdict::Panicked(payload)) => resume_unwind(payload),
        Ok(Verdict::Failed) => scope.fault(Fault::Harness(Error::new(REPORTED))),
        Err(error) => scope.fault(Fault::Harness(error)),
    }
}

async fn run_child(scope: &Scope, spec: &Spec) -> Result<Verdict, Error> {
    let (settings, options) = (settings::get()?, spec.options);
    let project = scope.fixture::<ProjectDir>().await?;
    let verdict = project::scratch_dir(scope)?.join("verdict");
    let handover = Isolated {
        test: scope.test_name().to_owned(),
        project: project.to_path_buf(),
        verdict,
    };

    let failed = |error| {
        Error::new(format_args!(
            "cannot run the test in a process of its own: {error}"
        ))
    };
    let mut command = Command::new(std::env::current_exe().map_err(failed)?);
    command.args(rerun::ignored_flags());
    command.args([
        "--exact",
        "--nocapture",
        "--test-threads=1",
        "--",
        scope.test_name(),
    ]);
    project
        .confine(&mut command)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let temp = project.child(".tmp");
    command
        .envs(project.child(".home").as_home())
        .env("TMPDIR", &*temp)
        .envs(options.env.iter().copied());
    settings.hand_over(&mut command, &handover, &Run::get()?.group)?;

    let family = Arc::new(Family::spawn(&mut command)?);
    let (stdout, stderr) = family.take_output();
    scope.spawn_thread(|| relay(stdout, |text| print!("{text}")));
    scope.spawn_thread(|| relay(stderr, |text| eprint!("{text}")));
    let (owned, limit) = (
        Arc::clone(&family),
        scope.terms().teardown_limit.unwrap_or(Duration::MAX),
    );
    let stop = async move || {
        owned.dismiss_leader(limit / 2).await;
        owned
            .stop(settings.scaled(DEFAULT_GRACE).min(limit / 4))
            .await
    };
    scope.push_step(Step::new(|| "stopping the test's process".into(), stop));

    let status = wait(&family, &handover, backstop(settings, options)).await?;
    let written = fs::read(&handover.verdict).unwrap_or_default();
    match serde_json::from_slice::<Value>(&written)
        .ok()
        .as_ref()
        .and_then(read_verdict)
    {
        Some(verdict) if status.success() => Ok(verdict),
        Some(_) => Err(Error::new(format_args!(
            "the test's process failed after the test had ended, with {status}"
        ))),
        None if handover.verdict.exists() => Err(Error::new(format_args!(
            "the test's process ended in the middle of the test, with {status}"
        ))),
        None => Err(Error::new(format_args!(
            "the test's process ended with {status} and never ran `{}`; `isolate` needs libtest to list the test by that name",
            scope.test_name()
        ))),
    }
}

/// How long the child may take before it is taken to be past helping itself, as when it is stopped.
fn backstop(settings: &Settings, options: &Options) -> Option<Duration> {
    let teardown = settings.teardown_timeout(options.teardown_timeout)?;
    Some(
        settings.timeout(options.timeout)? + teardown * 3 + settings.scaled(Duration::from_secs(5)),
    )
}

async fn wait(
    family: &Family,
    handover: &Isolated,
    backstop: Option<Duration>,
) -> Result<ExitStatus, Error> {
    let (mut backoff, mut started) = (
        Backoff::new(Duration::from_millis(1), Duration::from_millis(10)),
        None,
    );
    loop {
        if let Some(status) = family.status() {
            return Ok(status);
        }
        // Its time starts when it has left the queue, which is when it creates the file.
        started = started.or_else(|| handover.verdict.exists().then(Instant::now));
        if let (Some(started), Some(backstop)) = (started, backstop)
            && started.elapsed() > backstop
        {
            return Err(Error::new(format_args!(
                "the test's process timed out after {backstop:?}, and no longer responds"
            )));
        }
        crate::alarm::sleep(backoff.pause()).await;
    }
}

/// Prints a stream from the mark on, or all of it if the child never got that far.
fn relay(stream: Option<impl Read>, print: fn(&str)) {
    let Some(mut stream) = stream.map(BufReader::new) else {
        return;
    };
    let (mut line, mut preamble) = (Vec::new(), Some(String::new()));
    while stream
        .read_until(b'\n', &mut line)
        .is_ok_and(|length| length > 0)
    {
        let text = String::from_utf8_lossy(&line);
        match &mut preamble {
            Some(_) if text.ends_with(MARK) => preamble = None,
            Some(preamble) => preamble.push_str(&text),
            None => print(&text),
        }
        line.clear();
    }
    preamble.inspect(|preamble| print(preamble));
}

/// In the child, before it queues.
pub(super) fn mark_output() {
    print!("{MARK}");
    eprint!("{MARK}");
}

/// In the child, once it has been admitted.
pub(super) fn begin(scope: &Scope, handover: &Isolated) -> Result<(), Error> {
    exit::guard_signals();
    project::inherit(scope, &handover.project);
    fs::write(&handover.verdict, "").map_err(|error| Error::io("write", &handover.verdict, &error))
}

/// In the child. It exits here, since the verdict is for the parent's libtest to announce.
pub(super) fn end(handover: &Isolated, verdict: &Verdict) -> ! {
    let verdict = match verdict {
        Verdict::Returned => json!("returned"),
        Verdict::Panicked(payload) => json!({ "panicked": panic::message(&**payload) }),
        Verdict::Failed => json!("failed"),
    };
    let _ = io::stdout().flush();
    std::process::exit(i32::from(
        fs::write(&handover.verdict, verdict.to_string()).is_err(),
    ))
}

fn read_verdict(verdict: &Value) -> Option<Verdict> {
    Some(match (verdict.as_str(), verdict.get("panicked")) {
        (Some("returned"), _) => Verdict::Returned,
        (Some("failed"), _) => Verdict::Failed,
        (_, Some(Value::String(message))) => Verdict::Panicked(Box::new(message.clone())),
        (_, Some(_)) => Verdict::Panicked(Box::new(())),
        _ => return None,
    })
}
