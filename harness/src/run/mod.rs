//! The life of a test, on libtest's thread: queue, run under the watchdog, report.

mod body;
mod crew;
mod isolate;
mod rerun;
mod runtime;
mod spec;
mod teardown;
mod verdict;
mod watchdog;

use std::sync::Arc;
use std::task::Waker;
use std::thread;
use std::time::Duration;

pub use self::body::{Body, Returned};
use self::body::{Ending, Plan};
use self::crew::Crew;
use self::spec::Spec;
pub use self::spec::{AsParameter, Flavor, Options, Parameter, ShouldPanic};
use self::verdict::Verdict;
use self::watchdog::Watchdog;
use crate::admission::Admission;
use crate::error::Error;
use crate::exit::{self, Running};
use crate::interpose::overlay::Overlay;
use crate::report::{Fault, Report};
use crate::scope::{self, Needs, Scope, Terms};
use crate::settings::{self, Isolated, Settings};
use crate::{alarm, digest, panic, text, wakers};

/// How long a thread has to notice that its time is up, and a blocking task to return at the end.
const GRACE: Duration = Duration::from_secs(1);
/// How long a test queues before it says so.
const PATIENCE: Duration = Duration::from_secs(10);

/// Runs one test. It fails by unwinding, or under `#[should_panic]` by returning.
pub fn run(
    origin: &'static str,
    options: &'static Options,
    parameters: &'static [Parameter],
    body: fn(&Body<'_>),
) {
    let spec = &Spec {
        origin,
        options,
        parameters,
    };
    scope::observe_panics();
    let name = test_name(spec);
    let settings = settings::get();
    let isolated = settings
        .as_ref()
        .ok()
        .and_then(|settings| settings.isolated.as_ref());
    let isolated = isolated.filter(|isolated| spec.options.isolate && *isolated.test == *name);
    if isolated.is_some() {
        isolate::mark_output();
    }
    let outcome = settings.and_then(|settings| {
        Test {
            name: &name,
            spec,
            settings,
            isolated,
        }
        .run(body)
    });
    let verdict = outcome.unwrap_or_else(|error| {
        let scope = Scope::new(Terms {
            test: name,
            ..Terms::default()
        });
        scope.fault(Fault::Harness(error));
        let (verdict, report) = verdict::conclude(&scope, spec, Ending::Unfinished);
        report.inspect(|report| eprint!("{report}"));
        verdict
    });
    match isolated {
        Some(isolated) => isolate::end(isolated, &verdict),
        None => verdict.deliver(spec.options.should_panic),
    }
}

/// libtest names the thread after the test, with the modules and cases that other macros add.
fn test_name(spec: &Spec) -> Arc<str> {
    match thread::current().name() {
        Some(name) if name != "main" => name.into(),
        _ => spec.origin.rsplit(' ').next().unwrap_or_default().into(),
    }
}

struct Test<'a> {
    name: &'a Arc<str>,
    spec: &'a Spec,
    settings: &'static Settings,
    /// Set in the process that the test is isolated in.
    isolated: Option<&'static Isolated>,
}

impl Test<'_> {
    fn run(&self, body: fn(&Body<'_>)) -> Result<Verdict, Error> {
        let supervises = self.spec.options.isolate && self.isolated.is_none();
        let plan = match supervises {
            true => Plan {
                spec: *self.spec,
                options: isolate::supervisor(self.spec),
                parameters: &[],
                body: isolate::supervise,
            },
            false => Plan {
                spec: *self.spec,
                options: *self.spec.options,
                parameters: self.spec.parameters,
                body,
            },
        };
        let needs = needs(&plan)?;
        if let Some(seed) = self.settings.jitter {
            thread::sleep(Duration::from_micros(
                digest::checksum(&[&seed.to_string(), self.name]) % 20_000,
            ));
        }
        let admission = (!needs.claims.is_empty())
            .then(|| self.queue(&needs))
            .transpose()?;
        needs.starts.iter().for_each(|start| start());

        let (watchdog, shift) = Watchdog::start(self.settings.timeout(plan.options.timeout));
        let stop = Waker::from(Arc::clone(&watchdog));
        let running = Running::enrol(Arc::clone(self.name), stop.clone());
        let scope = Scope::new(Terms {
            test: Arc::clone(self.name),
            teardown_limit: self
                .settings
                .teardown_timeout(plan.options.teardown_timeout),
            overlay: if needs.shared_runtime {
                None
            } else {
                Overlay::new()
            },
            stop: Some(stop),
            needs,
        });
        if let Some(isolated) = self.isolated {
            isolate::begin(&scope, isolated)?;
        }
        let ending = Crew::run(
            scope.clone(),
            plan,
            watchdog,
            shift,
            self.settings.scaled(GRACE).max(GRACE),
        );

        let (verdict, report) = verdict::conclude(&scope, self.spec, ending);
        drop(admission);
        if exit::is_cut_short() {
            // libtest must not announce a result, nor exit with its own status.
            report.iter().for_each(announce_interrupted);
            drop(running);
            panic::park_forever();
        }
        // The child of a supervisor has printed the report already, unless it crashed.
        let is_news = |_: &Report| {
            !supervises
                || scope
                    .faults()
                    .items
                    .iter()
                    .any(|fault| fault.to_string() != isolate::REPORTED)
        };
        report.filter(is_news).inspect(|report| eprint!("{report}"));
        Ok(verdict)
    }

    fn queue(&self, needs: &Needs) -> Result<Admission, Error> {
        let mut admission = Admission::request(self.name, &needs.claims)?;
        let (mut waited, mut patience) = (Duration::ZERO, self.settings.scaled(PATIENCE));
        while !admission.is_granted()
            && wakers::block_on(alarm::within(Some(patience), admission.granted())).is_none()
        {
            waited += patience;
            patience = waited * 2;
            if let Some(obstacle) = admission.obstacle() {
                text::announce(format_args!(
                    "`{}` has waited {waited:?} for {obstacle}",
                    self.name
                ));
            }
        }
        Ok(admission)
    }
}

fn needs(plan: &Plan) -> Result<Needs, Error> {
    let mut needs = Needs::default();
    needs.shared_runtime = plan.options.flavor == Flavor::Shared;
    plan.options.locks.iter().for_each(|name| needs.lock(name));
    // This runs the user's code, whose panic must not pass for the one that a test expects.
    panic::catch(|| {
        plan.parameters
            .iter()
            .for_each(|parameter| (parameter.declare)(&mut needs))
    })
    .map_err(|caught| {
        Error::new(format_args!(
            "working out what the fixtures need {}",
            caught.panic
        ))
    })?;
    if needs.shared_runtime && plan.options.start_paused {
        return Err(Error::new(Fault::PausedOnSharedRuntime));
    }
    Ok(needs)
}

/// Captured output is lost when the process ends, so what else went wrong is said directly.
fn announce_interrupted(report: &Report) {
    let interrupted = Fault::Interrupted.to_string();
    for failure in report
        .failures
        .items
        .iter()
        .filter(|failure| **failure != interrupted)
    {
        text::announce(format_args!(
            "`{}`: {}",
            report.test,
            text::line(failure, 400)
        ));
    }
}
