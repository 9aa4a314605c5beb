//! What libtest's thread does for a test: it queues, supervises the test's threads, and reports.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::body::{Body, Ending, Plan};
use super::spec::{Flavor, Options, Parameter, Spec};
use super::verdict::{self, Verdict};
use super::{isolate, runtime, worker};
use crate::fixtures::shared;
use crate::process::admission::Admission;
use crate::process::announce::announce;
use crate::process::exit::{self, ExitGuard, StopBody};
use crate::process::interpose::overlay::Overlay;
use crate::process::settings::{self, Isolated, Settings};
use crate::process::{alarm, streams};
use crate::report::{Failure, Report};
use crate::scope::{self, Needs, Scope, ScopeConfig};
use crate::supervisor::{Limits, Phase, Watchdog};
use crate::util::error::Error;
use crate::util::future::block_on;
use crate::util::test::Test;
use crate::util::{digest, panic, panic_hook, text};

/// How long a test queues before it says so.
const QUEUE_NOTICE_AFTER: Duration = Duration::from_secs(10);
const LONGEST_JITTER_MICROS: u64 = 20_000;

/// Runs one test. It fails by unwinding, or under `#[should_panic]` by returning.
pub fn run(
    origin: &'static str,
    options: &'static Options,
    parameters: &'static [Parameter],
    body: fn(&Body<'_>),
) {
    panic_hook::install(scope::observe_panic);
    let spec = Spec {
        origin,
        options,
        parameters,
    };
    shared::host_if_asked(|| spec.run_wide_needs());
    let test = Test::new(&test_name(&spec));

    let handover = isolate::handover_for(&spec, &test);
    let plan = if options.isolate && handover.is_none() {
        isolate::parent_plan(spec)
    } else {
        Plan {
            spec,
            options: *options,
            parameters,
            body,
        }
    };
    let verdict = run_plan(&test, plan, handover).unwrap_or_else(|error| {
        eprint!(
            "{}",
            verdict::report_of_refusal(&test.name, &spec, Failure::Harness(error))
        );
        Verdict::Failed
    });
    match handover {
        Some(handover) => isolate::exit_child(handover, &verdict),
        None => verdict.deliver(options.should_panic),
    }
}

/// libtest names the thread after the test, with the modules and cases that other macros add.
fn test_name(spec: &Spec) -> String {
    if let Some(name) = thread::current().name()
        && name != "main"
    {
        return name.to_owned();
    }
    let [.., function] = spec.origin();
    function.to_owned()
}

/// `handover` is set in the process that the test is isolated in. An error means that the test
/// could not start.
fn run_plan(test: &Test, mut plan: Plan, handover: Option<&Isolated>) -> Result<Verdict, Error> {
    let settings = settings::get()?;
    let exit_guard = ExitGuard::new(test);
    let needs = needs_of(&plan)?;
    if needs.shared_runtime {
        plan.options.flavor = Flavor::Shared;
    }
    jitter(test, settings);
    let admission = queue(test, &needs, settings)?;
    for start_shared_manager in &needs.starts {
        start_shared_manager();
    }
    if let Some(handover) = handover {
        isolate::begin_child(handover)?;
    }

    // The test's time starts here.
    let limits = Limits {
        body: settings.timeout(plan.options.timeout),
        step: settings.teardown_timeout(plan.options.teardown_timeout),
        grace: settings::grace(),
    };
    let watchdog = Watchdog::new(
        Phase::Body,
        limits,
        runtime::first_driver(plan.options.flavor),
    );
    let stop_body = stopper(&watchdog);
    exit_guard.begin(test, Arc::clone(&stop_body));
    let scope = Scope::new(ScopeConfig {
        test: test.clone(),
        step_limit: limits.step,
        overlay: if needs.shared_runtime {
            None
        } else {
            Overlay::new()
        },
        inherited_dir: handover.map(|handover| handover.project.as_path().into()),
        stop_body,
        needs,
    });
    if let Some(handover) = handover {
        isolate::report_project_dir(&scope, handover, settings);
    }

    let spec = plan.spec;
    let ending = run_watching_panics(&scope, plan, &watchdog);
    let (verdict, report) = verdict::conclude(&scope, &spec, ending);
    drop(admission);

    if exit::is_cut_short() {
        if let Some(report) = &report {
            announce_failures(report);
        }
        drop(exit_guard);
        // libtest must not announce a result, nor exit with its own status.
        panic::park_forever();
    }
    let is_parent = spec.options.isolate && handover.is_none();
    if let Some(report) = report
        && !(is_parent && isolate::child_has_said_it_all(&report))
    {
        print_report(&report, limits, exit_guard);
    }
    Ok(verdict)
}

fn run_watching_panics(scope: &Scope, plan: Plan, watchdog: &Arc<Watchdog>) -> Option<Ending> {
    if !plan.options.deny_task_panics {
        return worker::run(scope, plan, watchdog);
    }
    let watch = panic_hook::Watch::begin(scope::observe_panic);
    let ending = worker::run(scope, plan, watchdog);
    if watch.was_hook_lost() {
        scope.parts.diagnostics.record(Failure::PanicHookLost);
    }
    ending
}

/// A thread that was left behind may hold the lock of a standard stream for good.
fn print_report(report: &Report, limits: Limits, exit_guard: ExitGuard) {
    let limit = limits.step.unwrap_or_default().max(limits.grace);
    let has_lost_a_thread = report.failures.items.iter().any(Failure::has_lost_a_thread);
    if has_lost_a_thread && streams::is_stdout_stuck(limit) {
        announce(format_args!(
            "a thread that was left behind holds standard output, so libtest cannot go on\n{report}"
        ));
        drop(exit_guard);
        std::process::exit(exit::FAILURE);
    } else if has_lost_a_thread && streams::is_stderr_stuck(limit) {
        announce(format_args!(
            "a thread that was left behind holds standard error\n{report}"
        ));
    } else {
        eprint!("{report}");
    }
}

fn needs_of(plan: &Plan) -> Result<Needs, Error> {
    let mut needs = Needs::default();
    needs.shared_runtime = plan.options.flavor == Flavor::Shared;
    for name in plan.options.locks {
        needs.lock(name);
    }
    for parameter in plan.parameters {
        // This runs the user's code, whose panic must not pass for the one that a test expects.
        if let Err(caught) = panic::catch(|| (parameter.declare)(&mut needs)) {
            return Err(Error::new(format_args!(
                "working out what the fixtures need {}",
                caught.panic
            )));
        }
    }
    if needs.shared_runtime && plan.options.start_paused {
        return Err(Error::new(Failure::PausedOnSharedRuntime));
    }
    Ok(needs)
}

/// Delays the start by a time that depends on the seed and the test, if there is a seed.
fn jitter(test: &Test, settings: &Settings) {
    if let Some(seed) = settings.jitter {
        let micros = digest::checksum(&[&seed.to_string(), &test.name]) % LONGEST_JITTER_MICROS;
        thread::sleep(Duration::from_micros(micros));
    }
}

/// Waits until the test has what it needs. Returns `None` if it needs nothing.
fn queue(test: &Test, needs: &Needs, settings: &Settings) -> Result<Option<Admission>, Error> {
    if needs.queued.is_empty() {
        return Ok(None);
    }
    let mut admission = Admission::request(test, &needs.queued);
    let mut waited = Duration::ZERO;
    while let Some(obstacle) = admission.try_enter()? {
        let mut until_notice = settings.scaled(QUEUE_NOTICE_AFTER);
        if !waited.is_zero() {
            announce(format_args!(
                "`{}` has waited {waited:?} for {obstacle}",
                test.name
            ));
            until_notice = waited * 2;
        }
        block_on(alarm::within(Some(until_notice), admission.enter())).transpose()?;
        waited += until_notice;
    }
    Ok(Some(admission))
}

fn stopper(watchdog: &Arc<Watchdog>) -> StopBody {
    let watchdog = Arc::clone(watchdog);
    Arc::new(move || watchdog.stop_body())
}

/// Captured output is lost when the process ends, so what else went wrong is said directly.
fn announce_failures(report: &Report) {
    for failure in &report.failures.items {
        if !matches!(failure, Failure::Interrupted) {
            announce(format_args!(
                "`{}`: {}",
                report.test,
                text::line(&failure.to_string(), 400)
            ));
        }
    }
}
