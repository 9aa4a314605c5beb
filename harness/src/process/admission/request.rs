//! A test's place in both queues: that of this process, and that of all the user's processes.

use std::future;
use std::time::Duration;

use parking_lot::Mutex;

use super::local::{Queue, RequestId};
use super::machine::{Ticket, Turn};
use super::need::{Need, Obstacle};
use crate::process::alarm::{self, Backoff};
use crate::util::error::Error;
use crate::util::test::Test;

static QUEUE: Mutex<Queue> = Mutex::new(Queue::new());

/// A request for some needs. Dropping it leaves the queue, or releases what was granted.
#[derive(Debug)]
pub(crate) struct Admission {
    id: RequestId,
    /// Set if a need spans processes.
    ticket: Option<Ticket>,
    is_granted: bool,
}

impl Admission {
    /// Joins the queue at the back, or at the test's place if it has a request there already.
    pub fn request(test: &Test, needs: &[Need]) -> Result<Self, Error> {
        if !needs.iter().any(Need::spans_processes) {
            let id = QUEUE.lock().push(test, needs);
            return Ok(Self {
                id,
                ticket: None,
                is_granted: false,
            });
        }
        // Both queues are joined during one turn. Otherwise two tests could each be ahead of the
        // other in one of them.
        let turn = Turn::take()?;
        let mut ticket = Ticket::new(&turn, test, needs)?;
        let mut queue = QUEUE.lock();
        if queue.has_request_of(test) {
            ticket.overtake_those_waiting();
        }
        let id = queue.push(test, needs);
        Ok(Self {
            id,
            ticket: Some(ticket),
            is_granted: false,
        })
    }

    /// Takes hold of the needs if nobody is in the way. It does so in both queues or in neither,
    /// so that nobody holds one thing while waiting for another.
    pub fn try_enter(&mut self) -> Result<(), Obstacle> {
        if self.is_granted {
            return Ok(());
        }
        let enter_locally = || QUEUE.lock().enter(self.id);
        match &mut self.ticket {
            Some(ticket) => {
                QUEUE.lock().check(self.id)?;
                ticket.enter(enter_locally)?;
            }
            None => enter_locally()?,
        }
        self.is_granted = true;
        Ok(())
    }

    /// Waits until the needs are granted.
    pub async fn enter(&mut self) {
        // Other processes cannot wake this one, so their queue is polled.
        let mut backoff = Backoff::new(Duration::from_millis(1), Duration::from_millis(20));
        loop {
            future::poll_fn(|cx| QUEUE.lock().poll(self.id, cx.waker())).await;
            if self.try_enter().is_ok() {
                return;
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
