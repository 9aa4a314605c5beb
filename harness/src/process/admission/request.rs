//! A test's place in both queues: that of this process, and that of all the user's processes.
//!
//! It joins the second only when nobody in its own process is in the way. So the two queues cannot
//! disagree on an order, and a thousand waiting threads are one file to other processes.

use std::future;
use std::time::Duration;

use parking_lot::Mutex;

use super::local::{Queue, RequestId};
use super::machine::Ticket;
use super::need::{Need, Obstacle};
use crate::process::alarm::{self, Backoff};
use crate::util::error::Error;
use crate::util::test::Test;

static QUEUE: Mutex<Queue> = Mutex::new(Queue::new());

/// A request for some needs. Dropping it leaves the queue, or releases what was granted.
#[derive(Debug)]
pub(crate) struct Admission {
    id: RequestId,
    test: Test,
    /// Those of its needs that span processes.
    machine_needs: Vec<Need>,
    ticket: Option<Ticket>,
    is_granted: bool,
}

impl Admission {
    /// Joins the queue at the back, or at the test's place if it has a request there already.
    pub fn request(test: &Test, needs: &[Need]) -> Self {
        Self {
            id: QUEUE.lock().push(test, needs),
            test: test.clone(),
            machine_needs: needs
                .iter()
                .filter(|need| need.spans_processes())
                .cloned()
                .collect(),
            ticket: None,
            is_granted: false,
        }
    }

    /// Takes hold of the needs, or returns what is in the way. It does so in both queues or in
    /// neither, so that nobody holds one thing while waiting for another.
    pub fn try_enter(&mut self) -> Result<Option<Obstacle>, Error> {
        if self.is_granted {
            return Ok(None);
        }
        let obstacle = if self.machine_needs.is_empty() {
            QUEUE.lock().enter(self.id).err()
        } else {
            self.try_enter_both()?
        };
        self.is_granted = obstacle.is_none();
        Ok(obstacle)
    }

    fn try_enter_both(&mut self) -> Result<Option<Obstacle>, Error> {
        if let Err(obstacle) = QUEUE.lock().check(self.id) {
            return Ok(Some(obstacle));
        }
        // One that has been removed from the disk keeps no place, and shows nobody that it holds.
        self.ticket.take_if(|ticket| ticket.has_been_removed());
        let ticket = match &mut self.ticket {
            Some(ticket) => ticket,
            none => {
                let holds_something = QUEUE.lock().is_late(self.id);
                none.insert(Ticket::new(
                    &self.test,
                    &self.machine_needs,
                    holds_something,
                )?)
            }
        };
        ticket.try_enter(|| QUEUE.lock().enter(self.id))
    }

    /// Waits until the needs are granted.
    pub async fn enter(&mut self) -> Result<(), Error> {
        // Other processes cannot wake this one, so their queue is polled.
        let mut backoff = Backoff::new(Duration::from_millis(1), Duration::from_millis(20));
        loop {
            future::poll_fn(|cx| QUEUE.lock().poll(self.id, cx.waker())).await;
            if self.try_enter()?.is_none() {
                return Ok(());
            }
            alarm::sleep(backoff.next_pause()).await;
        }
    }

    pub fn is_deadlocked(&self) -> bool {
        QUEUE.lock().is_deadlocked(self.id)
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        // The file goes first, so that a test that is woken below finds it gone.
        self.ticket = None;
        let wakers = QUEUE.lock().remove(self.id);
        for waker in wakers {
            waker.wake();
        }
    }
}
