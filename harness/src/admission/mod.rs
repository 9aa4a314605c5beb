//! Decides when a test may run, given the locks, slots and exclusivity that it needs.

mod claim;
mod local;
mod machine;

use std::future;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Waker;
use std::time::Duration;

use parking_lot::Mutex;

pub(crate) use self::claim::{Claim, Key};
use self::local::Queue;
use self::machine::Ticket;
use crate::alarm::{self, Backoff};
use crate::error::Error;
use crate::text;

static QUEUE: Mutex<Queue> = Mutex::new(Queue::new());

/// A test's place in line, which its later requests keep.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place(u64);

/// A request for some claims. Dropping it leaves the queue, or releases them.
#[derive(Debug)]
pub(crate) struct Admission {
    number: u64,
    ticket: Option<Ticket>,
}

impl Admission {
    /// Joins the queue: at the back, or at `place` for a test that is already running.
    pub fn request(test: &Arc<str>, claims: &[Claim], place: Option<Place>) -> Result<Self, Error> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let mut number = 0;
        let mut join_locally = || {
            let mut queue = QUEUE.lock();
            number = NEXT.fetch_add(1, Ordering::Relaxed);
            queue.push(number, place.map_or(number, |place| place.0), Arc::clone(test), claims.to_vec());
        };
        // Both queues are joined in one order, or two tests could each be ahead of the other.
        let ticket = if claims.iter().any(|claim| matches!(claim.key, Key::Machine(_))) {
            Some(Ticket::take(test, claims.to_vec(), join_locally)?)
        } else {
            join_locally();
            None
        };
        Ok(Self { number, ticket })
    }

    pub fn place(&self) -> Place {
        Place(self.number)
    }

    pub fn is_granted(&mut self) -> bool {
        self.obstacle().is_none()
    }

    pub fn is_deadlocked(&self) -> bool {
        QUEUE.lock().is_deadlocked(self.number)
    }

    pub async fn granted(&mut self) {
        future::poll_fn(|cx| QUEUE.lock().poll(self.number, cx.waker())).await;
        let mut backoff = Backoff::new(Duration::from_millis(1), Duration::from_millis(20));
        while self.ticket.as_mut().and_then(Ticket::obstacle).is_some() {
            alarm::sleep(backoff.pause()).await;
        }
    }

    /// What it waits for and who holds that, unless it has been granted.
    pub fn obstacle(&mut self) -> Option<String> {
        let local = QUEUE.lock().explain(self.number);
        let (wanted, holders) = local.or_else(|| self.ticket.as_mut()?.obstacle())?;
        Some(format!("{wanted}, held by {}", text::list(&holders, 8, holders.len())))
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        // The file goes first, so that a test woken below finds it gone.
        self.ticket = None;
        let admitted = QUEUE.lock().remove(self.number);
        admitted.into_iter().for_each(Waker::wake);
    }
}
