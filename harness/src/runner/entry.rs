//! What libtest's thread does for a test: it queues, supervises the test's threads, and reports.

use std::sync::Arc;
use std::time::Duration;
use std::{mem, thread};

use super::body::{Body, Plan};
use super::isolate::{self, OwnProcess};
use super::spec::{Flavor, Isolation, Options, Parameter, Spec};
use super::verdict::{self, Verdict};
use super::{queue, runtime, worker};
use crate::fixtures::shared;
use crate::process::announce::announce;
use crate::process::interpose::overlay::Overlay;
use crate::process::running::{self, RunningTest, StopBody};
use crate::process::settings::{self, Settings};
use crate::process::{drift, exit, streams};
use crate::report::{Failure, Report};
use crate::scope::{self, Needs, Scope, ScopeConfig};
use crate::sessions;
use crate::supervisor::{Limits, Phase, Watchdog};
use crate::util::error::Error;
use crate::util::test::Test;
use crate::util::{digest, panic, panic_hook};

const LONGEST_JITTER_MICROS: u64 = 20_000;

/// Runs one test. It fails by unwinding, or under `#[should_panic]` by returning.
pub fn run(
    origin: &'static str,
    options: &'static Options,
    parameters: &'static [Parameter],
    body: fn(&Body<'_>),
) {
    panic_hook::install(scope::observe_panic);
    exit::install_exit_hook();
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

/// Guards a function that may be a test, in a module whose options keep its tests apart.
///
/// # Panics
///
/// If libtest is running that function as a test.
#[track_caller]
pub fn refuse_unreached_test(module: &str, function: &str) {
    let thread = thread::current();
    let name = thread.name().unwrap_or_default();
    // A test's name lacks that of the crate. A macro may add a module, or the name of a case.
    let module = module.split_once("::").map_or("", |(_crate, path)| path);
    let is_libtests = name.starts_with(module) && name.split("::").any(|part| part == function);
    assert!(
        !is_libtests || Scope::current().is_some(),
        "the options of its module cannot reach this test, as its attribute is not known as a test's; \
         write `#[test]` or `#[tokio::test]`, or move it out of the module"
    );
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
    let running = RunningTest::new(test);
    let mut needs = needs_of(&plan)?;
    if needs.shared_runtime {
        plan.options.flavor = Flavor::Shared;
    }
    jitter(test, settings);
    let admission = queue::await_start(test, &running, &mut needs, settings)?;
    if let Some(own_process) = own_process {
        own_process.begin()?;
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
    running.begin(Arc::clone(&stop_body));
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
        task_panics: plan.options.task_panics,
        stop_body,
        on_fixture: sessions::name_fixture_that_is_a_handle,
        needs,
    });
    if let Some(own_process) = own_process {
        own_process.add_to_a_failure_report(&scope, settings);
    }

    let spec = plan.spec;
    // What a test changes in a process of its own reaches no other.
    let may_drift = own_process.is_none();
    if may_drift {
        drift::look();
    }
    // Beside another test this could hide that one's panic.
    if running::is_alone() {
        panic_hook::put_on_top(scope::observe_panic);
    }
    running.set_scope(Some(scope.erased()));
    let ending = worker::run(&scope, plan, &watchdog);
    let (verdict, mut report) = verdict::conclude(&scope, &spec, ending);
    match &mut report {
        Some(report) if may_drift => report.notes.extend(drift::notes()),
        None if may_drift => drift::look(),
        _ => {}
    }
    running.set_scope(None);
    if own_process.is_some() {
        // The end of the process frees it, or the parent does after that.
        mem::forget(admission);
    } else if let Some(admission) = admission {
        queue::release(admission);
    }

    let running = verdict::unless_cut_short(report.as_ref(), running);
    if let Some(report) = report {
        print_report(&report, limits, running);
    }
    Ok(verdict)
}

/// A thread that was left behind may hold the lock of a standard stream for good.
fn print_report(report: &Report, limits: Limits, running: RunningTest) {
    let limit = limits.step.unwrap_or_default().max(limits.grace);
    let has_lost_a_thread = report.failures.items.iter().any(Failure::has_lost_a_thread);
    if has_lost_a_thread && streams::is_stdout_stuck(limit) {
        announce(format_args!(
            "a thread that was left behind holds standard output, so libtest cannot go on\n{report}"
        ));
        drop(running);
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
    if plan.options.exclusive {
        needs.runs_alone = true;
        // Other processes may use an external manager too.
        for need in &mut needs.queued {
            need.is_exclusive = true;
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

fn stopper(watchdog: &Arc<Watchdog>) -> StopBody {
    let watchdog = Arc::clone(watchdog);
    Arc::new(move || watchdog.stop_body())
}
