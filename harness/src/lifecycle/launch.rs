//! Runs a check on threads and a runtime of its own.
//!
//! So it does the same in every flavor, and the manager's tasks run in one order. The threads work for
//! no test: a tracked manager is left alone, and a panic is the check's to report.

use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::select;
use tokio::runtime::Builder;

use super::checker;
use super::coverage::Coverage;
use super::subject::{Identifier, Manager, Subject};
use super::threads::{self, Racer};
use super::watch::Watch;
use crate::process::origin::Origin;
use crate::process::{alarm, settings};
use crate::scope::Scope;
use crate::sys::{Lent, Loan};
use crate::util::error::Error;
use crate::util::future::block_on;
use crate::util::{panic, real_time, tokio_clock};

const HEARTBEAT: Duration = Duration::from_millis(100);

const LEFT_OPEN: &str = "its threads cannot be stopped, so that manager's sessions were not closed";

/// The caller's side. If that is dropped, the check closes its sessions first.
struct Running<'a> {
    loan: Loan<'a>,
    watch: &'a Watch,
    stillness: Stillness,
}

/// Measures how long the check's thread has been blocked.
struct Stillness {
    beats: u64,
    last_look: Instant,
    length: Duration,
}

pub(super) async fn run<M: Manager, Id: Identifier>(
    subject: &Subject<'_, M, Id>,
) -> Result<Coverage, Error> {
    let runtime = Builder::new_current_thread()
        .enable_all()
        .start_paused(tokio_clock::is_paused())
        .build()
        .map_err(|error| {
            Error::caused_by("cannot build a runtime for the lifecycle check", error)
        })?;
    let handle = runtime.handle().clone();
    let scope = Scope::current();
    let config = scope.as_ref().map(|scope| &scope.parts.config);
    let has_neighbours = config.is_some_and(|test| !test.needs.runs_alone && !test.is_isolated);
    let watch = &Watch::new(has_neighbours);
    let (racer, jobs) = Racer::new();
    let mut running = Running::new(watch);

    let race = move || threads::serve(subject, jobs).boxed_local();
    let spawned = running.loan.spawn("lifecycle-racer", race, move |racing| {
        Origin::unmark_thread();
        let _entered = handle.enter();
        block_on(racing);
    });
    spawned.map_err(Error::no_thread)?;

    let check = move || check_and_beat(subject, watch, racer).boxed_local();
    let spawned = running.loan.spawn("lifecycle", check, move |checking| {
        Origin::unmark_thread();
        runtime.block_on(checking);
        runtime.shutdown_timeout(settings::grace());
    });
    spawned.map_err(Error::no_thread)?;

    // Under `block_on`, nothing drops this future when the test's time is up.
    while running.lend() == Lent::Paused && !scope.as_ref().is_some_and(Scope::is_late) {
        // The manager may need tasks of the test's own runtime.
        tokio::task::yield_now().await;
    }
    drop(running);
    let result = watch.result.lock().take();
    result.unwrap_or_else(|| Err(Error::new("the lifecycle check has ended without a result")))
}

async fn check_and_beat<M: Manager, Id: Identifier>(
    subject: &Subject<'_, M, Id>,
    watch: &Watch,
    racer: Racer<M, Id>,
) {
    let check = async {
        let outcome = panic::catch_async(checker::check(subject, watch, racer)).await;
        let result = outcome.unwrap_or_else(|caught| {
            Err(Error::new(format_args!(
                "the lifecycle check {}",
                caught.panic
            )))
        });
        *watch.result.lock() = Some(result);
    };
    let beat = async {
        loop {
            alarm::sleep(HEARTBEAT).await;
            watch.beat();
        }
    };
    select(pin!(check), pin!(beat)).await;
}

impl<'a> Running<'a> {
    fn new(watch: &'a Watch) -> Self {
        let stillness = Stillness {
            beats: 0,
            last_look: real_time::now(),
            length: Duration::ZERO,
        };
        Self {
            loan: Loan::new(),
            watch,
            stillness,
        }
    }

    fn lend(&mut self) -> Lent {
        let Self {
            loan,
            watch,
            stillness,
        } = self;
        loan.lend(&mut || {
            let Some(finding) = watch.judge_block(stillness.measure(watch.beats())) else {
                return false;
            };
            let blocked = || Err(finding.with("note", LEFT_OPEN).into());
            watch.result.lock().get_or_insert_with(blocked);
            true
        })
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.watch.cancel();
        while self.lend() == Lent::Paused {}
        self.loan.join();
    }
}

impl Stillness {
    /// Time in which this thread has not run either does not count.
    fn measure(&mut self, beats: u64) -> Duration {
        let now = real_time::now();
        self.length += (now - self.last_look).min(HEARTBEAT / 10);
        self.last_look = now;
        if beats != self.beats {
            self.beats = beats;
            self.length = Duration::ZERO;
        }
        self.length
    }
}
