//! Decides which ids of a manager's listing are this test's.

use std::thread;
use std::time::{Duration, Instant};

use super::declared::Declared;
use super::holding::Holding;
use crate::alarm::Backoff;

/// How long one listing may wait for other tests' creates to say which ids they were given.
const PATIENCE: Duration = Duration::from_millis(500);

pub(super) struct Lister<'a, P: Declared> {
    holding: &'a Holding<P>,
    /// Whether the creates that were in flight during the listing have ended, once that was asked.
    settled: Option<bool>,
}

impl<'a, P: Declared> Lister<'a, P> {
    pub fn new(holding: &'a Holding<P>) -> Self {
        Self { holding, settled: None }
    }

    /// An id that the test has closed is listed for one of two reasons: the manager still lists it,
    /// which the test should see, or has given it to another test's create that has yet to return.
    /// Only the end of such creates can tell which. If they take too long, the id is left out.
    pub fn is_own(&mut self, id: &P::Id) -> bool {
        let holding = self.holding;
        let look = || {
            let ledger = &mut holding.books().ledger;
            (ledger.created_last(holding.holder, id), ledger.owns(id))
        };
        match look() {
            (true, false) => *self.settled.get_or_insert_with(|| await_foreign_creates(holding)) && look().0,
            (created_last, _) => created_last,
        }
    }
}

/// It blocks, since a listing may be sync; those creates run on their own tests' threads.
fn await_foreign_creates<P: Declared>(holding: &Holding<P>) -> bool {
    let in_flight = || holding.books().ledger.foreign_flights(holding.holder).collect::<Vec<_>>();
    let (awaited, start, mut backoff) = (in_flight(), Instant::now(), Backoff::POLLING);
    while in_flight().iter().any(|flight| awaited.contains(flight)) {
        if start.elapsed() > PATIENCE {
            return false;
        }
        thread::sleep(backoff.pause());
    }
    true
}
