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

use self::claim::Obstacle;
pub(crate) use self::claim::{Claim, Key};
use self::local::Queue;
use self::machine::Ticket;
use crate::alarm::{self, Backoff};
use crate::error::Error;

static QUEUE: Mutex<Queue> = Mutex::new(Queue::new());

/// A request for some claims. Dropping it leaves the queue, or releases them.
#[derive(Debug)]
pub(crate) struct Admission {
    number: u64,
    ticket: Option<Ticket>,
    is_granted: bool,
}

impl Admission {
    /// Joins the queue at the back, or at the test's place if it has asked before with a clone of `test`.
    pub fn request(test: &Arc<str>, claims: &[Claim]) -> Result<Self, Error> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let mut number = 0;
        let mut join_locally = || {
            let mut queue = QUEUE.lock();
            number = NEXT.fetch_add(1, Ordering::Relaxed);
            queue.push(number, Arc::clone(test), claims.to_vec())
        };
        // Both queues are joined in one order, or two tests could each be ahead of the other.
        let ticket = if claims.iter().any(Claim::spans_processes) {
            Some(Ticket::take(test, claims.to_vec(), join_locally)?)
        } else {
            join_locally();
            None
        };
        Ok(Self {
            number,
            ticket,
            is_granted: false,
        })
    }

    pub fn is_granted(&mut self) -> bool {
        self.enter().is_ok()
    }

    pub fn is_deadlocked(&self) -> bool {
        QUEUE.lock().is_deadlocked(self.number)
    }

    pub async fn granted(&mut self) {
        // Other processes cannot wake this one.
        let mut backoff = Backoff::new(Duration::from_millis(1), Duration::from_millis(20));
        loop {
            future::poll_fn(|cx| QUEUE.lock().poll(self.number, cx.waker())).await;
            if self.is_granted() {
                return;
            }
            alarm::sleep(backoff.pause()).await;
        }
    }

    /// What it waits for and who holds that, unless it has been granted.
    pub fn obstacle(&mut self) -> Option<String> {
        self.enter().err().map(|obstacle| obstacle.to_string())
    }

    /// Takes hold in both queues or in neither, so that nobody holds one thing while waiting for another.
    fn enter(&mut self) -> Result<(), Obstacle> {
        QUEUE.lock().check(self.number)?;
        let enter_locally = || QUEUE.lock().enter(self.number);
        match &mut self.ticket {
            Some(ticket) if !self.is_granted => ticket.enter(enter_locally)?,
            _ => enter_locally()?,
        }
        self.is_granted = true;
        Ok(())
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
