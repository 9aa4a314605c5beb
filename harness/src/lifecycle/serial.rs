//! Makes a pair of calls one after the other. What comes of that is the model for the same calls at once.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{join, maybe_done};
use tokio::time;

use super::finding::{self, Finding};
use super::pace::unless_quiet;
use super::pair::{Ending, Outcome, Pair, Reply, SIDES};
use super::subject::{Identifier, Manager};
use super::trial::{Bench, Trial};
use super::watch;
use crate::process::settings;
use crate::util::error::Error;
use crate::util::real_time;

/// How many more runs may explain an outcome, within two seconds.
const MOST_SAMPLES: usize = 200;
/// How many slow runs of one order must agree, once two quick ones have not.
const SLOW_RUNS: usize = 6;
const ORDERS: [&str; 2] = ["A, then B", "B, then A"];

/// What the serial runs of a pair have given.
pub(super) struct Model {
    pub pair: Pair,
    /// The first outcome of each order.
    usual: Vec<Outcome>,
    all: Vec<Outcome>,
    /// Whether a call has waited for what never came, as a create may for a slot.
    pub has_waits: bool,
}

/// How much time the manager gets after each call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    /// The second call may find the first one's background work unfinished.
    BackToBack,
    Rested,
    Slow,
}

impl Model {
    /// Fails if a serial run breaks a law, or two of them disagree.
    pub async fn learn<M: Manager, Id: Identifier>(
        bench: &Bench<'_, M, Id>,
        pair: Pair,
    ) -> Result<Self, Error> {
        let mut model = Self {
            pair,
            usual: Vec::new(),
            all: Vec::new(),
            has_waits: false,
        };
        for lead in [0, 1] {
            let usual = model.run(bench, lead, Pace::Rested).await?;
            model.usual.push(usual);
            model.sample(bench, lead, Pace::Rested).await?;
            if bench.traits.is_instant || !bench.traits.lag.is_zero() {
                model.sample(bench, lead, Pace::BackToBack).await?;
            }
        }
        Ok(model)
    }

    pub fn explains(&self, outcome: &Outcome) -> bool {
        self.all.contains(outcome)
    }

    /// Whether the state could yet change so that it is explained.
    pub fn has_endings(&self, endings: &[Ending; 2]) -> bool {
        self.all.iter().any(|known| known.endings == *endings)
    }

    /// Makes more serial runs. Returns false if none of them has this outcome either.
    pub async fn try_to_explain<M: Manager, Id: Identifier>(
        &mut self,
        bench: &Bench<'_, M, Id>,
        outcome: &Outcome,
    ) -> Result<bool, Error> {
        for lead in [0, 1] {
            self.run(bench, lead, Pace::Slow).await?;
        }
        let started = real_time::now();
        for sample in 0..MOST_SAMPLES {
            if self.explains(outcome) || real_time::since(started) > settings::grace() * 2 {
                break;
            }
            let pace = [Pace::Rested, Pace::BackToBack][sample / 2 % 2];
            self.sample(bench, sample % 2, pace).await?;
        }
        Ok(self.explains(outcome))
    }

    /// Adds what each serial order gives.
    pub fn add_to(&self, mut finding: Finding) -> Finding {
        for (order, outcome) in ORDERS.into_iter().zip(&self.usual) {
            finding = finding.with(order, outcome);
        }
        finding
    }

    async fn sample<M: Manager, Id: Identifier>(
        &mut self,
        bench: &Bench<'_, M, Id>,
        lead: usize,
        pace: Pace,
    ) -> Result<(), Error> {
        let outcome = self.run(bench, lead, pace).await?;
        // An evicting manager may choose by chance, so any outcome of its runs counts.
        if pace != Pace::Rested || outcome == self.usual[lead] || bench.traits.evicts_at.is_some() {
            return Ok(());
        }
        // One of the two may only have been looked at too soon.
        let first = self.run(bench, lead, Pace::Slow).await?;
        for _ in 1..SLOW_RUNS {
            let next = self.run(bench, lead, Pace::Slow).await?;
            if next != first {
                let [one, other] = self.pair.actions.map(|action| bench.describe(action));
                let calls = format!(
                    "{} = {one}, {} = {other}; {}",
                    SIDES[0], SIDES[1], ORDERS[lead]
                );
                return Err(Finding::of_disagreement(first, next)
                    .with("calls", calls)
                    .into());
            }
        }
        self.usual[lead] = first;
        Ok(())
    }

    async fn run<M: Manager, Id: Identifier>(
        &mut self,
        bench: &Bench<'_, M, Id>,
        lead: usize,
        pace: Pace,
    ) -> Result<Outcome, Error> {
        let pair = self.pair;
        let finding = |headline| bench.finding(headline, &pair).with("order", ORDERS[lead]);
        bench
            .watch
            .expect_no_block(watch::longest_call(), finding(finding::BLOCKED));

        let run = async |trial: &mut Trial<'_, M, Id>| {
            let replies = one_by_one(trial, &pair, lead, pace, self.has_waits).await;
            trial.note(&pair.actions, &replies);
            rest(trial, pace).await;
            let outcome = trial.outcome(&replies).await;
            let broken = finding(finding::BROKEN_LAW).with("came out", &outcome);
            if outcome.has(Ending::is_panic) || pair.has_stuck_close(&outcome) {
                return Err(broken.into());
            }
            // That call has been dropped, which is left to the check of cancellation.
            let is_excused = outcome.has(Ending::is_unfinished);
            // The laws take most of the time, and have held after this order.
            let is_repeat = pace != Pace::BackToBack && self.usual.len() > lead;
            if !is_excused
                && !is_repeat
                && let Err(law) = trial.check_laws(&pair.actions).await
            {
                return Err(broken.with("but", law).into());
            }
            Ok(outcome)
        };
        let outcome = bench.trial(pair.open, run).await?;
        self.has_waits |= outcome.has(Ending::is_unfinished);
        if !self.explains(&outcome) {
            self.all.push(outcome.clone());
        }
        Ok(outcome)
    }
}

/// If the first call waits, the second is made meanwhile, and may be what it is waiting for.
async fn one_by_one<M: Manager, Id: Identifier>(
    trial: &Trial<'_, M, Id>,
    pair: &Pair,
    lead: usize,
    pace: Pace,
    has_waits: bool,
) -> [Reply<Id>; 2] {
    let Bench { watch, traits, .. } = trial.bench;
    let mut limit = traits.patience();
    if (traits.waits || has_waits) && pace != Pace::Slow {
        limit = Duration::from_millis(2) + traits.quiet() * 3 + traits.lag * 2;
    }
    let mut first = pin!(maybe_done(trial.start(pair.actions[lead])));
    let mut second = pin!(maybe_done(trial.start(pair.actions[1 - lead])));
    unless_quiet(watch, limit, &mut first).await;
    if pace != Pace::BackToBack {
        trial.note_end(first.as_mut().output_mut().as_deref());
        rest(trial, pace).await;
    }
    unless_quiet(watch, limit, join(&mut first, &mut second)).await;

    let unfinished = || Reply::Other(Ending::Unfinished);
    let mut replies = [first, second].map(|call| call.take_output().unwrap_or_else(unfinished));
    replies.rotate_left(lead);
    replies
}

async fn rest<M: Manager, Id: Identifier>(trial: &Trial<'_, M, Id>, pace: Pace) {
    trial.rest().await;
    if pace == Pace::Slow {
        time::sleep(trial.bench.traits.patience() / 10).await;
    }
}
