//! Runs calls one await at a time, on unmodified code.
//!
//! An uncontended lock never yields, so two calls that are merely joined hardly ever interleave. But each of
//! tokio's locks, channels and timers does yield when its task has used up its cooperative budget. So that
//! budget is spent before each poll, but for one unit, and a poll then gets past one such operation: a *step*.
//!
//! Newer versions of tokio take a lock first and yield afterwards. With one unit, a call would then pass its
//! first lock and stop inside its second, past the gap between the two. So a call's first step gets no unit.
//! It stops inside its first lock, its rival queues, and the lock's fairness lets that one into the gap.

use std::fmt::Write;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use futures_util::task::AtomicWaker;
use tokio::task::{coop, yield_now};
use tokio::time::Instant;

use super::pace::unless_quiet;
use super::pair::SIDES;
use super::watch::Watch;
use crate::util::error::Error;
use crate::util::{real_time, text};

/// After this many steps a call is no longer held back. It may be polling for its rival, or be in an
/// operation that needs two units at once.
pub(super) const MOST_STEPS: usize = 32;
const LARGEST_BUDGET: usize = 10_000;

/// Which call takes the next step, if it can.
#[derive(Clone, Copy, Debug)]
pub(super) struct Order {
    pub lead: usize,
    /// The lead takes this many steps.
    pub lead_steps: usize,
    /// Then the other takes this many, and then the lead goes on.
    pub other_steps: usize,
}

/// How long the steps are waited for.
pub(super) struct Limits<'a> {
    pub watch: &'a Watch,
    /// For the call whose turn it is, before the other may go on.
    pub turn: Duration,
    /// For the end of both, from their start.
    pub end: Duration,
}

#[derive(Clone, Copy)]
pub(super) struct Stepper {
    budget: usize,
}

pub(super) struct Stepped<'a, T> {
    /// `None` once it has returned.
    future: Option<LocalBoxFuture<'a, T>>,
    pub output: Option<T>,
    pub steps: usize,
    signal: Arc<Signal>,
}

struct Signal {
    is_woken: AtomicBool,
    stepper: AtomicWaker,
}

/// Which call has taken each step, and whether it has returned there.
#[derive(Default)]
pub(super) struct Trace(Vec<(usize, bool)>);

impl Stepper {
    /// Fails unless stepping finds the gap between two uses of one lock.
    pub async fn new(watch: &Watch) -> Result<Self, Error> {
        yield_now().await;
        let budget = poll_fn(|cx| Poll::Ready(spend(LARGEST_BUDGET, cx))).await;
        let stepper = Self { budget };
        if (2..LARGEST_BUDGET).contains(&budget) && stepper.finds_a_gap(watch).await {
            return Ok(stepper);
        }
        Err(Error::new(
            "the lifecycle cannot be checked: this version of tokio does not let calls be stepped; \
             update session-test, or use an earlier tokio",
        ))
    }

    async fn finds_a_gap(self, watch: &Watch) -> bool {
        let count = tokio::sync::Mutex::new(0);
        let add_one = || {
            let call = async {
                let before = *count.lock().await;
                *count.lock().await = before + 1;
            };
            Stepped::new(call.boxed_local())
        };
        let limits = Limits {
            watch,
            turn: Duration::ZERO,
            end: super::watch::longest_call(),
        };
        for lead_steps in 1..=2 {
            *count.lock().await = 0;
            let order = Order {
                lead: 0,
                lead_steps,
                other_steps: MOST_STEPS,
            };
            self.interleave(
                &mut [add_one(), add_one()],
                order,
                &limits,
                &mut Trace::default(),
            )
            .await;
            if *count.lock().await == 1 {
                return true;
            }
        }
        false
    }

    /// Steps the calls until both have returned, or the time is up. It can be called again after that.
    pub async fn interleave<T>(
        self,
        calls: &mut [Stepped<'_, T>; 2],
        order: Order,
        limits: &Limits<'_>,
        trace: &mut Trace,
    ) {
        let deadline = Instant::now() + limits.end;
        // A call that spins keeps a paused clock still.
        let started = real_time::now();
        let mut is_turn_forfeit = false;
        while calls.iter().any(Stepped::is_running) && limits.watch.go_on().is_ok() {
            let turn = order.turn(calls);
            let wait = if is_turn_forfeit {
                Duration::ZERO
            } else {
                limits.turn
            };
            is_turn_forfeit = !any_woken(&calls[turn..=turn], wait, limits.watch).await;

            let left = deadline.saturating_duration_since(Instant::now());
            let is_endless = calls.iter().any(|call| call.steps > MOST_STEPS)
                && real_time::since(started) > limits.end;
            if is_endless || !any_woken(calls, left, limits.watch).await {
                return;
            }
            let next = if calls[turn].can_step() {
                turn
            } else {
                1 - turn
            };
            self.step(&mut calls[next]).await;
            trace.0.push((next, !calls[next].is_running()));
        }
    }

    /// Takes steps until the call has had that many, has returned, or is still waiting after `quiet`.
    pub async fn advance<T>(
        self,
        call: &mut Stepped<'_, T>,
        steps: usize,
        quiet: Duration,
        watch: &Watch,
    ) {
        while call.is_running()
            && call.steps < steps
            && any_woken(std::slice::from_ref(call), quiet, watch).await
        {
            self.step(call).await;
        }
    }

    async fn step<T>(self, call: &mut Stepped<'_, T>) {
        // This fills the budget.
        yield_now().await;
        let to_spend = match call.steps {
            0 => self.budget,
            1..MOST_STEPS => self.budget - 1,
            _ => 0,
        };
        let spend_and_poll = |cx: &mut Context<'_>| {
            spend(to_spend, cx);
            call.poll();
            Poll::Ready(())
        };
        poll_fn(spend_and_poll).await;
        // The manager's tasks run now, and a call that has yielded is woken.
        yield_now().await;
    }
}

/// Returns how many units there were to spend.
fn spend(units: usize, cx: &mut Context<'_>) -> usize {
    for spent in 0..units {
        match coop::poll_proceed(cx) {
            Poll::Ready(unit) => unit.made_progress(),
            Poll::Pending => return spent,
        }
    }
    units
}

async fn any_woken<T>(calls: &[Stepped<'_, T>], quiet: Duration, watch: &Watch) -> bool {
    let woken = poll_fn(|cx| {
        for call in calls {
            call.signal.stepper.register(cx.waker());
        }
        if calls.iter().any(Stepped::can_step) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    });
    unless_quiet(watch, quiet, pin!(woken)).await.is_some()
}

impl Order {
    /// Those that interrupt only one call come first, and earlier interruptions before later ones.
    pub fn all(are_calls_alike: bool) -> Vec<Self> {
        let leads = if are_calls_alike { 1 } else { 2 };
        let mut orders = Vec::new();
        for other_steps in 1..=MOST_STEPS {
            for lead_steps in 1..MOST_STEPS {
                for lead in 0..leads {
                    orders.push(Self {
                        lead,
                        lead_steps,
                        other_steps,
                    });
                }
            }
        }
        orders.sort_by_key(|order| {
            let interrupts_both = order.other_steps < MOST_STEPS;
            (interrupts_both, order.lead_steps + order.other_steps)
        });
        orders
    }

    fn turn<T>(self, calls: &[Stepped<'_, T>; 2]) -> usize {
        let lead = &calls[self.lead];
        let other = &calls[1 - self.lead];
        let is_leads = if !lead.is_running() || !other.is_running() {
            lead.is_running()
        } else if lead.steps.max(other.steps) > MOST_STEPS {
            lead.steps <= other.steps
        } else {
            lead.steps < self.lead_steps || other.steps >= self.other_steps
        };
        if is_leads { self.lead } else { 1 - self.lead }
    }
}

impl<'a, T> Stepped<'a, T> {
    pub fn new(future: LocalBoxFuture<'a, T>) -> Self {
        let signal = Signal {
            is_woken: AtomicBool::new(true),
            stepper: AtomicWaker::new(),
        };
        Self {
            future: Some(future),
            output: None,
            steps: 0,
            signal: Arc::new(signal),
        }
    }

    pub fn is_running(&self) -> bool {
        self.future.is_some()
    }

    fn can_step(&self) -> bool {
        self.is_running() && self.signal.is_woken.load(Ordering::SeqCst)
    }

    fn poll(&mut self) {
        let Some(future) = &mut self.future else {
            return;
        };
        self.steps += 1;
        self.signal.is_woken.store(false, Ordering::SeqCst);
        let waker = Waker::from(Arc::clone(&self.signal));
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            self.output = Some(output);
            self.future = None;
        }
    }
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, Ordering::SeqCst);
        self.stepper.wake();
    }
}

impl Trace {
    /// Returns a line for each run of steps by one call.
    pub fn describe(&self) -> String {
        const MOST_LINES: usize = 12;

        let mut lines = String::new();
        let mut steps = [0; 2];
        for (number, run) in (1..).zip(self.0.chunk_by(|one, next| one.0 == next.0)) {
            if number > MOST_LINES {
                lines += "…";
                break;
            }
            let (side, has_returned) = run[run.len() - 1];
            steps[side] += run.len();
            let _ = if has_returned {
                writeln!(lines, "{number}. {} runs to its end", SIDES[side])
            } else {
                writeln!(
                    lines,
                    "{number}. {} runs to its {} await",
                    SIDES[side],
                    text::ordinal(steps[side])
                )
            };
        }
        lines.trim_end().to_owned()
    }
}
