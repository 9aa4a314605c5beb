//! What is known of a manager's ways, and how long it is therefore waited for.
//!
//! The waits go by tokio's clock, so under `start_paused` they take no time.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use tokio::runtime::Handle;
use tokio::task::yield_now;
use tokio::time::{self, Instant};

use super::watch::Watch;
use crate::process::{alarm, settings};
use crate::util::real_time;

/// How often the tasks of a manager may yield before it counts as waiting for something else.
const ROUNDS: usize = 8;

/// What the survey has learnt of the manager.
#[derive(Clone, Debug, Default)]
pub(super) struct Traits {
    /// How many creates succeed on a fresh manager, if that is within `most_sessions`.
    pub capacity: Option<usize>,
    /// How many sessions it lists at most, if it makes room by evicting.
    pub evicts_at: Option<usize>,
    /// Whether a create at the limit waits for a slot.
    pub waits: bool,
    /// How often such a create has blocked its thread for long, and then failed.
    pub blocked_refusals: usize,
    /// Whether every call returns without waiting for a timer, I/O or a thread.
    pub is_instant: bool,
    /// Whether a close leaves some of its work to a new task.
    pub closes_in_a_task: bool,
    pub slowest_call: Duration,
    /// How long after any call its effects are complete.
    pub lag: Duration,
    /// The same, for a create that succeeds.
    pub create_lag: Duration,
}

impl Traits {
    pub fn limit(&self) -> Option<usize> {
        self.capacity.or(self.evicts_at)
    }

    /// Returns how long a state that looks wrong is watched, and a pair may take.
    pub fn patience(&self) -> Duration {
        settings::grace() + (self.slowest_call + self.lag) * 20
    }

    /// Returns the time after which a call is taken to be waiting for something, unless that looks wrong.
    pub fn quiet(&self) -> Duration {
        if self.is_instant {
            Duration::ZERO
        } else {
            Duration::from_millis(2) + self.slowest_call * 3
        }
    }
}

/// Pauses that grow, until the patience has run out.
pub(super) struct Patience {
    deadline: Instant,
    /// A call that spins holds a paused clock still.
    real_deadline: std::time::Instant,
    pause: Duration,
    waited: Duration,
}

impl Patience {
    pub fn new(length: Duration) -> Self {
        Self {
            deadline: Instant::now() + length,
            real_deadline: real_time::now() + length + settings::grace(),
            pause: Duration::ZERO,
            waited: Duration::ZERO,
        }
    }

    /// Returns how long it has slept.
    pub fn waited(&self) -> Duration {
        self.waited
    }

    /// Returns false if it has run out. The first pause only lets the manager's tasks run.
    pub async fn wait(&mut self, watch: &Watch) -> bool {
        if self.pause.is_zero() {
            settle().await;
        } else if Instant::now() < self.deadline
            && real_time::now() < self.real_deadline
            && watch.go_on().is_ok()
        {
            let started = Instant::now();
            time::sleep(self.pause).await;
            self.waited += started.elapsed();
        } else {
            return false;
        }
        self.pause = self.pause * 5 / 4 + Duration::from_micros(500);
        true
    }
}

async fn settle() {
    for _ in 0..ROUNDS {
        yield_now().await;
    }
}

/// Returns `None` if the future is still waiting after `quiet`. If that is zero, no time passes.
pub(super) async fn unless_quiet<F: Future + Unpin>(
    watch: &Watch,
    quiet: Duration,
    mut future: F,
) -> Option<F::Output> {
    watch.beat();
    if let Either::Left((output, _)) = select(&mut future, pin!(settle())).await {
        return Some(output);
    }
    if quiet.is_zero() {
        return None;
    }
    watch.within(quiet, future).await
}

/// Gives the managers' tasks time to finish their closes. Some, such as a server's, never end.
pub(super) async fn await_tasks(watch: &Watch, traits: &Traits) {
    let runtime = Handle::current().metrics();
    let started = Instant::now();
    // A test that has timed out has only a grace for all this.
    let limit = match watch.go_on() {
        Ok(()) => traits.patience(),
        Err(_) => settings::grace() / 2,
    };
    let have_ended = async {
        settle().await;
        while runtime.num_alive_tasks() > 0 && started.elapsed() < limit {
            time::sleep(limit / 100).await;
        }
    };
    alarm::within(Some(limit), have_ended).await;
}
