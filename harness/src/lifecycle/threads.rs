//! Makes a pair of calls on two threads, for the locks that give no steps: std's, parking_lot's, DashMap's.
//!
//! The check's own thread makes one call, and the *racer* the other. The gap between two such locks is shorter
//! than the waking of a thread, so both spin at the start. From try to try, one of them starts a little later.

use std::hint::spin_loop;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use futures_util::future::{Either, join, maybe_done, select};
use tokio::sync::{Notify, mpsc, oneshot};

use super::pair::{Ending, Pair, Reply};
use super::subject::{Identifier, Manager, Subject};
use super::trial::{Bench, Request, Trial};
use crate::process::alarm;
use crate::util::real_time;
use crate::util::tokio_clock::AutoAdvanceBlocker;

/// How long a thread spins before it lets others have its core.
const SPIN: Duration = Duration::from_micros(300);
/// The delays go through this many lengths, and then begin again.
const DELAYS: usize = 24;

/// The check's way to its second thread.
pub(super) struct Racer<M, Id>(mpsc::UnboundedSender<Job<M, Id>>);

pub(super) type Jobs<M, Id> = mpsc::UnboundedReceiver<Job<M, Id>>;

pub(super) struct Job<M, Id> {
    manager: Arc<M>,
    request: Request<Id>,
    start: Arc<Start>,
    reply: oneshot::Sender<Reply<Id>>,
}

/// What the two threads of one try share.
#[derive(Default)]
struct Start {
    arrived: AtomicU8,
    /// In turns of a loop, for each call.
    delays: [usize; 2],
    under_way: AtomicU8,
    has_overlapped: AtomicBool,
    stop: Notify,
}

pub(super) struct Try<Id> {
    pub replies: [Reply<Id>; 2],
    pub has_overlapped: bool,
}

impl<M: Manager, Id: Identifier> Racer<M, Id> {
    pub fn new() -> (Self, Jobs<M, Id>) {
        let (sender, jobs) = mpsc::unbounded_channel();
        (Self(sender), jobs)
    }

    /// Makes the calls, and gives them `limit` of real time. It never returns if the racer is blocked.
    pub async fn run(
        &self,
        trial: &Trial<'_, M, Id>,
        pair: &Pair,
        number: usize,
        limit: Duration,
        is_clock_paused: bool,
    ) -> Try<Id> {
        // tokio does not know that the racer is busy. It would skip ahead, and fire that call's timeouts.
        let _still_clock = is_clock_paused.then(AutoAdvanceBlocker::acquire);
        let Bench { watch, .. } = trial.bench;
        let mut start = Start::default();
        start.delays[number % 2] = (number / 2 % DELAYS).pow(2) / 4;
        let start = Arc::new(start);
        let (reply, replied) = oneshot::channel();
        let _ = self.0.send(Job {
            manager: Arc::clone(&trial.manager),
            request: trial.request(pair.actions[1]),
            start: Arc::clone(&start),
            reply,
        });

        let mut own = Box::pin(maybe_done(start.make(0, trial.start(pair.actions[0]))));
        let mut theirs = pin!(maybe_done(replied));
        let both = join(&mut own, &mut theirs);
        if alarm::within(Some(limit), both).await.is_none() {
            start.stop.notify_one();
        }
        let first = own.as_mut().take_output();
        drop(own);
        watch.without_beats(&mut theirs).await;
        let second = theirs.take_output().and_then(Result::ok);
        Try {
            replies: [first, second].map(|reply| reply.unwrap_or(Reply::Other(Ending::Unfinished))),
            has_overlapped: start.has_overlapped.load(SeqCst),
        }
    }
}

/// Makes the second call of each try, until the check ends.
pub(super) async fn serve<M, Id>(subject: &Subject<'_, M, Id>, mut jobs: Jobs<M, Id>) {
    while let Some(job) = jobs.recv().await {
        let call = job.start.make(1, job.request.start(subject, &job.manager));
        let reply = match select(pin!(call), pin!(job.start.stop.notified())).await {
            Either::Left((reply, _)) => reply,
            Either::Right(_) => Reply::Other(Ending::Unfinished),
        };
        // The check's own thread is to drop the manager.
        drop(job.manager);
        let _ = job.reply.send(reply);
        // A thread that sleeps is apt to be woken on its waker's core.
        spin_until(|| !jobs.is_empty());
    }
}

impl Start {
    async fn make<T>(&self, side: usize, call: impl Future<Output = T>) -> T {
        self.arrived.fetch_add(1, SeqCst);
        while !spin_until(|| self.arrived.load(SeqCst) == 2) {
            thread::yield_now();
        }
        for _ in 0..self.delays[side] {
            spin_loop();
        }
        if self.under_way.fetch_add(1, SeqCst) > 0 {
            self.has_overlapped.store(true, SeqCst);
        }
        let output = call.await;
        self.under_way.fetch_sub(1, SeqCst);
        output
    }
}

/// Returns false if the condition does not hold within [`SPIN`].
fn spin_until(holds: impl Fn() -> bool) -> bool {
    let started = real_time::now();
    while real_time::since(started) < SPIN {
        for _ in 0..100 {
            if holds() {
                return true;
            }
        }
    }
    false
}
