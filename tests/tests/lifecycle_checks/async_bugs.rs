//! Bugs around tokio's locks, semaphores and channels. Stepping finds each on every run.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use session_test::Lifecycle;
use session_test::prelude::*;
use session_test_tests::{assert_has, assert_has_all};
use tokio::sync::{Mutex, RwLock, Semaphore, mpsc, oneshot};

use crate::manager::{Created, LIMIT, Manager, finding, lifecycle};
use crate::sound::{Slots, Table, WAITS_FOR_A_SLOT};

/// The limit is checked under one lock, and the insert made under another.
#[derive(Default)]
pub struct Overbooks(Mutex<BTreeSet<String>>);

impl Manager for Overbooks {
    async fn create(&self, name: &str) -> Created {
        if self.0.lock().await.len() >= LIMIT {
            return Err("full");
        }
        let is_new = self.0.lock().await.insert(name.to_owned());
        is_new.then(|| name.to_owned()).ok_or("taken")
    }

    async fn close(&self, id: String) -> bool {
        self.0.lock().await.remove(&id)
    }

    async fn list(&self) -> Vec<String> {
        self.0.lock().await.iter().cloned().collect()
    }
}

#[session_test]
async fn a_finding_reads_like_a_bug_report_and_is_the_same_on_every_run() {
    let first = finding::<Overbooks>().await;
    insta::assert_snapshot!(first);
    for _ in 0..5 {
        assert_eq!(finding::<Overbooks>().await, first);
    }
}

/// Two creates of one name both start a process, and one is overwritten.
#[derive(Default)]
struct Orphans {
    names: RwLock<BTreeSet<String>>,
    running: AtomicUsize,
}

impl Manager for Orphans {
    async fn create(&self, name: &str) -> Created {
        if !self.names.read().await.contains(name) {
            let mut names = self.names.write().await;
            self.running.fetch_add(1, SeqCst);
            names.insert(name.to_owned());
        }
        Ok(name.to_owned())
    }

    async fn close(&self, id: String) -> bool {
        let was_open = self.names.write().await.remove(&id);
        self.running.fetch_sub(usize::from(was_open), SeqCst);
        was_open
    }

    async fn list(&self) -> Vec<String> {
        self.names.read().await.iter().cloned().collect()
    }

    fn running(&self) -> usize {
        self.running.load(SeqCst)
    }
}

#[session_test]
async fn two_creates_of_one_name_orphan_a_process() {
    assert_has_all(
        finding::<Orphans>().await,
        &[
            "a race",
            r#"A = create("session1"), B = create("session1")"#,
            "running = 2",
        ],
    );
}

const FREES_TWICE: u8 = 0;
const FREES_TWICE_IN_A_RACE: u8 = 1;
const KEEPS_A_CANCELLED_SLOT: u8 = 2;
const KEEPS_A_REFUSED_SLOT: u8 = 3;

/// Each session holds a permit.
struct Permits<const BUG: u8> {
    names: Mutex<BTreeSet<String>>,
    slots: Semaphore,
}

impl<const BUG: u8> Default for Permits<BUG> {
    fn default() -> Self {
        Self {
            names: Mutex::default(),
            slots: Semaphore::new(LIMIT),
        }
    }
}

impl<const BUG: u8> Manager for Permits<BUG> {
    async fn create(&self, name: &str) -> Created {
        let mut permit = Some(self.slots.try_acquire().map_err(|_| "full")?);
        if BUG == KEEPS_A_CANCELLED_SLOT {
            std::mem::forget(permit.take());
        }
        let is_new = self.names.lock().await.insert(name.to_owned());
        if is_new || BUG == KEEPS_A_REFUSED_SLOT {
            std::mem::forget(permit);
        } else if permit.is_none() {
            self.slots.add_permits(1);
        }
        is_new.then(|| name.to_owned()).ok_or("taken")
    }

    async fn close(&self, id: String) -> bool {
        let was_seen = BUG == FREES_TWICE_IN_A_RACE && self.names.lock().await.contains(&id);
        let was_open = self.names.lock().await.remove(&id);
        if was_open || was_seen || BUG == FREES_TWICE {
            self.slots.add_permits(1);
        }
        was_open
    }

    async fn list(&self) -> Vec<String> {
        self.names.lock().await.iter().cloned().collect()
    }
}

#[session_test(start_paused = true)]
async fn a_second_close_frees_two_slots() {
    assert_has_all(
        finding::<Permits<FREES_TWICE>>().await,
        &[
            "one call at a time",
            "A = close(session1), B = close(session1)",
            "3 sessions can then be open at once, where a fresh manager allows 2",
        ],
    );
}

#[session_test(start_paused = true)]
async fn two_closes_at_once_free_two_slots() {
    assert_has_all(
        finding::<Permits<FREES_TWICE_IN_A_RACE>>().await,
        &["a race", "steps: 1. A", "3 sessions can then be open"],
    );
}

#[session_test(start_paused = true)]
async fn a_refused_create_keeps_its_slot() {
    assert_has_all(
        finding::<Permits<KEEPS_A_REFUSED_SLOT>>().await,
        &["A succeeded, B failed", "there is room for 1 session"],
    );
}

#[session_test]
async fn a_cancelled_create_keeps_its_slot() {
    assert_has_all(
        finding::<Permits<KEEPS_A_CANCELLED_SLOT>>().await,
        &[
            r#"create("session1") is dropped at its 1st await"#,
            "there is room for 1 session, where a fresh manager has room for 2",
        ],
    );
    let uncancelled = lifecycle::<Permits<KEEPS_A_CANCELLED_SLOT>>().without_cancellation();
    let coverage = uncancelled.check_with_coverage().await.unwrap();
    assert_eq!(coverage.cancellations, 0);
}

/// Its count stops at zero, and so is right again once all sessions are closed.
#[derive(Default)]
struct Saturates(Mutex<(BTreeSet<String>, usize)>);

impl Manager for Saturates {
    async fn create(&self, name: &str) -> Created {
        let (names, count) = &mut *self.0.lock().await;
        if *count == LIMIT || !names.insert(name.to_owned()) {
            return Err("full or taken");
        }
        *count += 1;
        Ok(name.to_owned())
    }

    async fn close(&self, id: String) -> bool {
        let (names, count) = &mut *self.0.lock().await;
        *count = count.saturating_sub(1);
        names.remove(&id)
    }

    async fn list(&self) -> Vec<String> {
        self.0.lock().await.0.iter().cloned().collect()
    }
}

#[session_test]
async fn a_count_that_stops_at_zero_hides_no_double_free() {
    assert_has(finding::<Saturates>().await, "3 sessions can then be open");
}

type Request = Box<dyn FnOnce(&mut BTreeSet<String>) + Send>;

/// A task owns the sessions. A create asks it for the count, and then for the insert.
struct Actor(mpsc::Sender<Request>);

impl Default for Actor {
    fn default() -> Self {
        let (sender, mut requests) = mpsc::channel::<Request>(4);
        tokio::spawn(async move {
            let mut names = BTreeSet::new();
            while let Some(request) = requests.recv().await {
                request(&mut names);
            }
        });
        Self(sender)
    }
}

impl Actor {
    async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut BTreeSet<String>) -> T + Send + 'static,
    ) -> T {
        let (reply, replied) = oneshot::channel();
        let request = move |names: &mut _| drop(reply.send(question(names)));
        self.0.send(Box::new(request)).await.unwrap();
        replied.await.unwrap()
    }
}

impl Manager for Actor {
    async fn create(&self, name: &str) -> Created {
        if self.ask(|names| names.len()).await >= LIMIT {
            return Err("full");
        }
        let name = name.to_owned();
        self.ask(|names| names.insert(name.clone()).then_some(name).ok_or("taken"))
            .await
    }

    async fn close(&self, id: String) -> bool {
        self.ask(move |names| names.remove(&id)).await
    }

    async fn list(&self) -> Vec<String> {
        self.ask(|names| names.iter().cloned().collect()).await
    }
}

#[session_test]
async fn an_actor_is_asked_twice() {
    assert_has_all(
        finding::<Actor>().await,
        &["a race", "steps: 1. ", "came out: A succeeded, B succeeded"],
    );
}

/// A create and a close take two locks in opposite orders.
#[derive(Default)]
pub struct Crosses {
    names: Mutex<BTreeSet<String>>,
    log: Mutex<()>,
}

impl Manager for Crosses {
    async fn create(&self, name: &str) -> Created {
        let mut names = self.names.lock().await;
        let _log = self.log.lock().await;
        names.insert(name.to_owned());
        Ok(name.to_owned())
    }

    async fn close(&self, id: String) -> bool {
        let _log = self.log.lock().await;
        self.names.lock().await.remove(&id)
    }

    async fn list(&self) -> Vec<String> {
        self.names.lock().await.iter().cloned().collect()
    }
}

#[session_test]
async fn a_deadlock_is_a_finding() {
    assert_has_all(
        finding::<Crosses>().await,
        &[
            "a deadlock",
            "steps: 1. ",
            "A did not return, B did not return",
        ],
    );
}

#[session_test]
async fn a_panic_of_an_operation_beside_a_close_is_a_finding() {
    let write = async |manager: &Orphans, id: String| {
        if manager.names.read().await.contains(&id) {
            manager.names.write().await.get(&id).expect("it was there");
        }
    };
    let checked = lifecycle::<Orphans>()
        .create(async |manager, name| {
            manager.names.write().await.insert(name.to_owned());
            Created::Ok(name.to_owned())
        })
        .close(async |manager, id| manager.names.write().await.remove(&id))
        .operation("write", write)
        .check();
    assert_has_all(
        checked.await.unwrap_err(),
        &[
            "a panic",
            "B = write(session1)",
            "it was there",
            "async_bugs.rs",
        ],
    );
}

#[session_test]
async fn a_waiter_that_is_dropped_and_still_counted_is_a_finding_of_cancellation_alone() {
    let counting = || {
        Lifecycle::new(async || (Slots::<WAITS_FOR_A_SLOT>::default(), AtomicUsize::new(0)))
            .create(async |(pool, waiters), name| {
                let is_waiting = usize::from(pool.running() == LIMIT);
                waiters.fetch_add(is_waiting, SeqCst);
                let created = pool.create(name).await;
                waiters.fetch_sub(is_waiting, SeqCst);
                created
            })
            .close(async |(pool, _), id| pool.close(id).await)
            .list(async |(pool, _)| pool.list().await)
            .gauge("waiters", async |(_, waiters)| waiters.load(SeqCst))
            .orders(0)
            .tries(0)
    };
    assert_has_all(
        counting().check().await.unwrap_err(),
        &["is cancelled", r#"create("session3") is dropped"#],
    );
    counting().without_cancellation().check().await.unwrap();
}

#[session_test(start_paused = true)]
async fn a_long_gauge_is_compared_whole() {
    let creates = AtomicUsize::new(0);
    let leaking = lifecycle::<Table>()
        .create(async |table, name| {
            table
                .create(name)
                .await
                .inspect(|_| _ = creates.fetch_add(1, SeqCst))
        })
        .gauge("stats", async |_| ("x".repeat(200), creates.load(SeqCst)));
    assert_has(
        leaking.check().await.unwrap_err(),
        "where it began as stats",
    );
}

#[session_test(start_paused = true)]
async fn a_create_that_spins_does_not_hang_a_paused_clock() {
    let is_busy = AtomicUsize::new(0);
    let spinning = lifecycle::<Table>().orders(0).create(async |table, name| {
        while is_busy.swap(1, SeqCst) == 1 {
            tokio::task::yield_now().await;
        }
        let created = table.create(name).await;
        is_busy.store(0, SeqCst);
        created
    });
    assert_has(spinning.check().await.unwrap_err(), "is cancelled");
}
