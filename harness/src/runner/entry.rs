//! What libtest's thread does for a test: it queues, supervises the test's threads, and reports.

use std::sync::Arc;
use std::time::Duration;
use std::{mem, thread};

use super::body::{Body, Plan};
use super::isolate::{self, OwnProcess};
use super::spec::{Flavor, Isolation, Options, Parameter, Spec};
use super::verdict::{self, Ending, Verdict};
use super::{runtime, worker};
use crate::fixtures::shared;
use crate::process::admission::Admission;
use crate::process::announce::announce;
use crate::process::drift::Witness;
use crate::process::exit::{self, ExitGuard, StopBody};
use crate::process::interpose::overlay::Overlay;
use crate::process::settings::{self, Settings};
use crate::process::{alarm, streams};
use crate::report::{Failure, Report};
use crate::scope::{self, Needs, Scope, ScopeConfig};
use crate::supervisor::{Limits, Phase, Watchdog};
use crate::util::error::Error;
use crate::util::future::block_on;
use crate::util::test::Test;
use crate::util::{digest, panic, panic_hook};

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
    shared::host_if_asked(|| spec.needs_from_outside());
    let test = Test::new(&test_name(&spec));

    let own_process = OwnProcess::of(&spec, &test);

    let verdict = if options.isolation != Isolation::None && own_process.is_none() {
        isolate::run_in_own_process(&test, &spec)
    } else {
        let plan = Plan {
            spec,
            options: *options,
            own_process,
            body,
        };
        run_plan(&test, plan)
    };
    let verdict = verdict.unwrap_or_else(|error| {
        eprint!(
            "{}",
            verdict::report_of_refusal(&test.name, &spec, Failure::Harness(error))
        );
        Verdict::Failed
    });
    match own_process {
        Some(own_process) => own_process.exit(&verdict),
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

/// An error means that the test could not start.
fn run_plan(test: &Test, mut plan: Plan) -> Result<Verdict, Error> {
    let own_process = plan.own_process;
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
    let witness = match own_process {
        Some(own_process) => {
            own_process.begin()?;
            None
        }
        None => Some(Witness::new(test)),
    };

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
        is_isolated: own_process.is_some(),
        inherited_dir: own_process.and_then(OwnProcess::project_dir),
        stop_body,
        needs,
    });
    if let Some(own_process) = own_process {
        own_process.add_to_a_failure_report(&scope, settings);
    }

    let spec = plan.spec;
    let ending = run_watching_panics(&scope, plan, &watchdog);
    let (verdict, mut report) = verdict::conclude(&scope, &spec, ending);
    if let Some(report) = &mut report
        && let Some(witness) = &witness
    {
        report.notes.extend(witness.notes());
    }
    drop(witness);
    if own_process.is_some_and(OwnProcess::has_lost_descriptors) {
        // Its files are closed already, and std aborts at a second close.
        mem::forget(admission);
    } else {
        drop(admission);
    }

    let exit_guard = verdict::unless_cut_short(report.as_ref(), exit_guard);
    if let Some(report) = report {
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
    for parameter in plan.spec.parameters {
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
