//! The order of a check. What is found on every run comes before what is found by chance.

use std::time::Duration;

use super::coverage::Coverage;
use super::finding::{self, Finding};
use super::judge::{Suspicion, judge};
use super::pace::{self, Traits};
use super::pair::{self, Action, Ending, Reply};
use super::serial::Model;
use super::stepping::{Limits, MOST_STEPS, Order, Stepped, Stepper, Trace};
use super::subject::{Identifier, Manager, Subject};
use super::survey::survey;
use super::threads::Racer;
use super::trial::{Bench, Trial};
use super::watch::{self, Watch};
use crate::process::settings;
use crate::util::error::Error;
use crate::util::{real_time, text, tokio_clock};

const ORDERS: usize = 64;
const ORDERS_IF_SLOW: usize = 16;
/// A pair that has had this many orders gets no more by default, once it has taken two seconds.
const LEAST_ORDERS: usize = 4;
const REPEATS: usize = 5;
const OVERLAPS: usize = 100;
/// For the pairs that most often race. A gap between two locks may be met in one try of a hundred.
const OVERLAPS_IF_CONTENDED: usize = 400;
const SHORT_TRY: Duration = Duration::from_millis(1);

struct Checker<'a, M, Id> {
    bench: Bench<'a, M, Id>,
    stepper: Stepper,
    racer: Racer<M, Id>,
    coverage: Coverage,
}

/// One order, as it was stepped.
struct Stepping {
    /// How many each call has taken.
    steps: [usize; 2],
    trace: Trace,
    suspicion: Option<Suspicion>,
}

pub(super) async fn check<M: Manager, Id: Identifier>(
    subject: &Subject<'_, M, Id>,
    watch: &Watch,
    racer: Racer<M, Id>,
) -> Result<Coverage, Error> {
    let mut checker = Checker {
        bench: Bench {
            subject,
            watch,
            traits: Traits::default(),
        },
        stepper: Stepper::new(watch).await?,
        racer,
        coverage: Coverage::default(),
    };
    let checked = checker.check_all().await;
    pace::await_tasks(watch, &checker.bench.traits).await;
    checked.map(|()| checker.into_coverage())
}

impl<M: Manager, Id: Identifier> Checker<'_, M, Id> {
    async fn check_all(&mut self) -> Result<(), Error> {
        survey(&mut self.bench).await?;
        let subject = self.bench.subject;
        let limit = self.bench.traits.limit();
        let operations = subject.operations.len();

        let mut models = Vec::new();
        for pair in pair::all(limit, operations) {
            models.push(Model::learn(&self.bench, pair).await?);
        }
        self.coverage.pairs = models.len();
        for model in &mut models {
            self.step_orders(model).await?;
        }
        if subject.bounds.cancels {
            for (open, action) in pair::to_cancel(limit, operations) {
                self.cancel_at_each_await(open, action).await?;
            }
        }
        for model in &mut models {
            self.try_on_threads(model).await?;
        }
        Ok(())
    }

    async fn step_orders(&mut self, model: &mut Model) -> Result<(), Error> {
        let traits = &self.bench.traits;
        let wanted = self.bench.subject.bounds.orders;
        let is_slow = !traits.is_instant || !traits.lag.is_zero();
        let most = wanted.unwrap_or(if is_slow { ORDERS_IF_SLOW } else { ORDERS });
        let started = real_time::now();
        let [first, second] = model.pair.actions;

        // The most steps that each call has been seen to take.
        let mut lengths = [0; 2];
        let mut made = 0;
        for order in Order::all(first == second) {
            // An order that interrupts a call at or after its last step is one that has been made.
            let is_needless = order.lead_steps >= lengths[order.lead]
                || (lengths[1 - order.lead]..MOST_STEPS).contains(&order.other_steps);
            if made > 0 && is_needless {
                continue;
            }
            let has_taken_long = is_slow
                && made >= LEAST_ORDERS
                && real_time::since(started) > settings::grace() * 2;
            if made == most || (wanted.is_none() && has_taken_long) {
                let calls = model
                    .pair
                    .actions
                    .map(|action| self.bench.describe(action))
                    .join(" with ");
                let orders = text::count(made, "order");
                self.coverage
                    .gaps
                    .push(format!("more than {orders} of {calls}; set `orders`"));
                break;
            }
            let Stepping {
                steps,
                trace,
                suspicion,
            } = self.step_order(model, order).await?;
            if let Some(suspicion) = suspicion
                && !self.is_explained(model, &suspicion).await?
            {
                if !is_slow {
                    self.repeat(model, order, &suspicion).await?;
                }
                return Err(self.finding(model, suspicion, "steps", trace.describe()));
            }
            lengths = [lengths[0].max(steps[0]), lengths[1].max(steps[1])];
            made += 1;
        }
        self.coverage.orders += made;
        Ok(())
    }

    /// Fails if the same steps do not go wrong again, as the cause is then chance.
    async fn repeat(&self, model: &Model, order: Order, first: &Suspicion) -> Result<(), Error> {
        for _ in 0..REPEATS {
            if self.step_order(model, order).await?.suspicion.is_some() {
                return Ok(());
            }
        }
        let mut once = first.outcome.to_string();
        if let Some(law) = &first.broken_law {
            once += &format!("; but {law}");
        }
        Err(Finding::of_disagreement(once, "the same steps end as a serial order does").into())
    }

    async fn step_order(&self, model: &Model, order: Order) -> Result<Stepping, Error> {
        let Bench { watch, traits, .. } = &self.bench;
        let pair = model.pair;
        let how = "the calls were stepped on one thread, where a blocking lock must not be held across an await";
        self.expect_no_deadlock(model, how);

        let mut trace = Trace::default();
        let mut steps = [0; 2];
        let run = async |trial: &mut Trial<'_, M, Id>| {
            let mut calls = pair.actions.map(|action| Stepped::new(trial.start(action)));
            let mut limits = Limits {
                watch,
                turn: traits.quiet(),
                end: self.usual_limit(model),
            };
            self.stepper
                .interleave(&mut calls, order, &limits, &mut trace)
                .await;
            let outputs = calls.each_ref().map(|call| call.output.as_ref());
            let endings = outputs.map(|reply| reply.map_or(Ending::Unfinished, Reply::ending));
            if !model.has_endings(&endings) {
                limits.end = traits.patience();
                self.stepper
                    .interleave(&mut calls, order, &limits, &mut trace)
                    .await;
            }
            steps = calls.each_ref().map(|call| call.steps);
            let replies = calls.map(|call| call.output.unwrap_or(Reply::Other(Ending::Unfinished)));
            Ok(judge(trial, model, &replies).await)
        };
        let suspicion = self.bench.trial(pair.open, run).await?;
        Ok(Stepping {
            steps,
            trace,
            suspicion,
        })
    }

    async fn cancel_at_each_await(&mut self, open: usize, action: Action) -> Result<(), Error> {
        let Bench { watch, traits, .. } = &self.bench;
        let quiet = if traits.waits && Some(open) == traits.capacity {
            traits.quiet()
        } else {
            traits.patience()
        };
        for steps in 1..MOST_STEPS {
            let dropped = format!(
                "{} is dropped at its {} await",
                self.bench.describe(action),
                text::ordinal(steps)
            );
            let finding = Finding::new(finding::CANCELLATION)
                .with("set-up", pair::describe_set_up(open))
                .with("call", dropped);
            watch.expect_no_block(
                watch::longest_call(),
                finding
                    .clone()
                    .with("came out", "a later call blocks its thread"),
            );

            let run = async |trial: &mut Trial<'_, M, Id>| {
                let mut call = Stepped::new(trial.start(action));
                self.stepper.advance(&mut call, steps, quiet, watch).await;
                let has_got_there = call.is_running() && call.steps == steps;
                let reply = call.output.take();
                drop(call);
                trial.note(&[action], reply.as_slice());
                if !has_got_there {
                    return Ok(false);
                }
                // What the call has set going may yet open a session.
                trial.rest().await;
                if !traits.is_instant {
                    tokio::time::sleep(traits.quiet()).await;
                }
                if let Err(law) = trial.check_laws(&[action]).await {
                    let cure = "undo its work in a guard, or finish it in a task; if no caller gives up, add `.without_cancellation()`";
                    return Err(finding.with("came out", law).with("cure", cure).into());
                }
                Ok(true)
            };
            if !self.bench.trial(open, run).await? {
                break;
            }
            self.coverage.cancellations += 1;
        }
        Ok(())
    }

    async fn try_on_threads(&mut self, model: &mut Model) -> Result<(), Error> {
        let pair = model.pair;
        // A paused clock is held still during a try, so a call that sleeps would not return.
        let is_paused = tokio_clock::is_paused();
        if is_paused && !self.bench.traits.is_instant {
            return Ok(());
        }
        let limit = if is_paused {
            SHORT_TRY
        } else {
            self.usual_limit(model)
        };
        let started = real_time::now();
        let enough = if pair.is_contended(self.bench.traits.limit()) {
            OVERLAPS_IF_CONTENDED
        } else {
            OVERLAPS
        };
        let mut overlaps = 0;
        let mut tries = 0;
        while match self.bench.subject.bounds.tries {
            Some(wanted) => tries < wanted,
            None => overlaps < enough && real_time::since(started) < settings::grace(),
        } {
            tries += 1;
            let how = format!(
                "by two threads, in {tries} {}",
                if tries == 1 { "try" } else { "tries" }
            );
            self.expect_no_deadlock(model, &how);
            let run = async |trial: &mut Trial<'_, M, Id>| {
                let made = self.racer.run(trial, &pair, tries, limit, is_paused).await;
                overlaps += usize::from(made.has_overlapped);
                let endings = made.replies.each_ref().map(Reply::ending);
                // That limit is short, and so its end is no evidence.
                if (is_paused || model.has_waits) && endings.contains(&Ending::Unfinished) {
                    trial.note(&pair.actions, &made.replies);
                    return Ok(None);
                }
                Ok(judge(trial, model, &made.replies).await)
            };
            if let Some(suspicion) = self.bench.trial(pair.open, run).await?
                && !self.is_explained(model, &suspicion).await?
            {
                return Err(self.finding(model, suspicion, "found", how));
            }
        }
        self.coverage.tries += tries;
        self.coverage.overlaps += overlaps;
        Ok(())
    }

    /// Returns how long a pair is given. If a serial run has left a call waiting, so may this.
    fn usual_limit(&self, model: &Model) -> Duration {
        let traits = &self.bench.traits;
        if model.has_waits {
            SHORT_TRY + traits.quiet() * 3 + traits.lag * 2
        } else {
            traits.patience()
        }
    }

    fn expect_no_deadlock(&self, model: &Model, how: &str) {
        let finding = self
            .bench
            .finding(finding::DEADLOCK, &model.pair)
            .with("found", how);
        let finding = model.add_to(finding.with("came out", "a call blocks its thread"));
        self.bench
            .watch
            .expect_no_block(self.bench.traits.patience() * 2, finding);
    }

    /// Whether further serial runs have the outcome too.
    async fn is_explained(&self, model: &mut Model, suspicion: &Suspicion) -> Result<bool, Error> {
        let explains = model.try_to_explain(&self.bench, &suspicion.outcome);
        Ok(suspicion.broken_law.is_none() && explains.await?)
    }

    fn finding(
        &self,
        model: &Model,
        suspicion: Suspicion,
        label: &'static str,
        how: String,
    ) -> Error {
        let Suspicion {
            outcome,
            broken_law,
        } = suspicion;
        let mut headline = finding::RACE;
        if outcome.has(Ending::is_panic) {
            headline = finding::PANIC;
        } else if outcome.has(Ending::is_unfinished) && !model.has_endings(&outcome.endings) {
            headline = finding::DEADLOCK;
        }
        let mut finding = self
            .bench
            .finding(headline, &model.pair)
            .with(label, how)
            .with("came out", outcome);
        if let Some(law) = broken_law {
            finding = finding.with("but", law);
        }
        model.add_to(finding).into()
    }

    fn into_coverage(mut self) -> Coverage {
        let Bench {
            subject, traits, ..
        } = &self.bench;
        let gaps = &mut self.coverage.gaps;
        if traits.limit().is_none() {
            let most = subject.bounds.most_sessions;
            gaps.push(format!(
                "the last slot, as there is no limit within {most} sessions"
            ));
        }
        if traits.capacity.is_none() && subject.gauges.is_empty() {
            gaps.push("what a closed session still holds; add a `gauge`".to_owned());
        }
        if self.coverage.overlaps == 0 {
            gaps.push("blocking locks, as no two calls have overlapped on two threads".to_owned());
        }
        Coverage {
            limit: traits.limit(),
            ..self.coverage
        }
    }
}
