//! Managers that are unusual, and have no bug.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use session_test::prelude::*;
use session_test::{Coverage, Lifecycle};
use session_test_tests::assert_has;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

use crate::manager::{Created, LIMIT, Manager, lifecycle};

async fn passes<M: Manager>() -> Coverage {
    match lifecycle::<M>().check_with_coverage().await {
        Ok(coverage) => coverage,
        Err(false_alarm) => panic!("{false_alarm}"),
    }
}

const STRICT: u8 = 0;
const GETS_OR_CREATES: u8 = 1;
const KEEPS_TOMBSTONES: u8 = 2;
const HAS_NO_LIMIT: u8 = 3;
const GIVES_RANDOM_IDS: u8 = 4;

/// Says of each session whether it is open.
#[derive(Default)]
pub struct Table<const KIND: u8 = STRICT>(Mutex<BTreeMap<String, bool>>);

impl<const KIND: u8> Manager for Table<KIND> {
    async fn create(&self, name: &str) -> Created {
        let mut id = name.to_owned();
        if KIND == GIVES_RANDOM_IDS {
            id = fastrand::u64(..).to_string();
        }
        let mut table = self.0.lock().await;
        if table.get(&id) == Some(&true) {
            return if KIND == GETS_OR_CREATES {
                Ok(id)
            } else {
                Err("taken")
            };
        }
        if KIND != HAS_NO_LIMIT && table.values().filter(|is_open| **is_open).count() == LIMIT {
            return Err("full");
        }
        table.insert(id.clone(), true);
        Ok(id)
    }

    async fn close(&self, id: String) -> bool {
        let mut table = self.0.lock().await;
        if KIND == KEEPS_TOMBSTONES {
            return table.get_mut(&id).is_some_and(std::mem::take);
        }
        table.remove(&id).is_some()
    }

    async fn list(&self) -> Vec<String> {
        self.0.lock().await.keys().cloned().collect()
    }
}

#[session_test]
async fn one_that_refuses_a_second_close_passes_and_says_what_was_covered() {
    let coverage = passes::<Table>().await;
    assert_eq!(coverage.limit, Some(LIMIT));
    assert_eq!(coverage.pairs, 7);
    assert!(coverage.orders >= coverage.pairs && coverage.tries >= coverage.pairs);
    assert!(coverage.cancellations >= 3, "{coverage}");
    assert_has(coverage, "lifecycle: 7 pairs of calls, stepped in ");
}

#[session_test]
async fn counts_bound_the_work() {
    let bounded = lifecycle::<Table<HAS_NO_LIMIT>>()
        .most_sessions(5)
        .orders(1)
        .tries(3);
    let coverage = bounded.check_with_coverage().await.unwrap();
    assert_eq!(coverage.orders, coverage.pairs);
    assert_eq!(coverage.tries, coverage.pairs * 3);
    assert_has(&coverage, "not covered: more than 1 order");
    assert_has(&coverage, "there is no limit within 5 sessions");
}

#[session_test]
async fn one_that_gets_or_creates() {
    passes::<Table<GETS_OR_CREATES>>().await;
}

#[session_test]
async fn one_that_keeps_tombstones() {
    assert_eq!(passes::<Table<KEEPS_TOMBSTONES>>().await.limit, Some(LIMIT));
}

#[session_test]
async fn one_without_a_limit() {
    assert_eq!(passes::<Table<HAS_NO_LIMIT>>().await.limit, None);
}

#[session_test]
async fn one_with_random_ids() {
    passes::<Table<GIVES_RANDOM_IDS>>().await;
}

#[derive(Default)]
struct Evicts<const AT_RANDOM: bool>(Mutex<VecDeque<String>>);

impl<const AT_RANDOM: bool> Manager for Evicts<AT_RANDOM> {
    async fn create(&self, name: &str) -> Created {
        let mut names = self.0.lock().await;
        names.retain(|other| other != name);
        if names.len() == LIMIT {
            names.remove(if AT_RANDOM {
                fastrand::usize(..LIMIT)
            } else {
                0
            });
        }
        names.push_back(name.to_owned());
        Ok(name.to_owned())
    }

    async fn close(&self, id: String) -> bool {
        let mut names = self.0.lock().await;
        let place = names.iter().position(|name| *name == id);
        place.and_then(|place| names.remove(place)).is_some()
    }

    async fn list(&self) -> Vec<String> {
        self.0.lock().await.iter().cloned().collect()
    }
}

#[session_test]
async fn one_that_evicts() {
    assert_eq!(passes::<Evicts<false>>().await.limit, Some(LIMIT));
    assert_eq!(passes::<Evicts<true>>().await.limit, Some(LIMIT));
}

const IN_A_TASK: u8 = 0;
const AFTER_A_TIMER: u8 = 1;
const ON_A_THREAD: u8 = 2;
pub const WAITS_FOR_A_SLOT: u8 = 3;

/// A slot is given back some time after the close has returned.
pub struct Slots<const KIND: u8> {
    sessions: Mutex<HashMap<String, OwnedSemaphorePermit>>,
    slots: Arc<Semaphore>,
}

impl<const KIND: u8> Default for Slots<KIND> {
    fn default() -> Self {
        Self {
            sessions: Mutex::default(),
            slots: Arc::new(Semaphore::new(LIMIT)),
        }
    }
}

impl<const KIND: u8> Manager for Slots<KIND> {
    async fn create(&self, _: &str) -> Created {
        let slots = Arc::clone(&self.slots);
        let permit = match KIND {
            WAITS_FOR_A_SLOT => slots.acquire_owned().await.unwrap(),
            _ => slots.try_acquire_owned().map_err(|_| "full")?,
        };
        let id = fastrand::u64(..).to_string();
        self.sessions.lock().await.insert(id.clone(), permit);
        Ok(id)
    }

    async fn close(&self, id: String) -> bool {
        let Some(permit) = self.sessions.lock().await.remove(&id) else {
            return false;
        };
        tokio::spawn(async move {
            match KIND {
                AFTER_A_TIMER => sleep(Duration::from_millis(2)).await,
                ON_A_THREAD => return drop(std::thread::spawn(|| drop(permit))),
                _ => {}
            }
            drop(permit);
        });
        true
    }

    async fn list(&self) -> Vec<String> {
        self.sessions.lock().await.keys().cloned().collect()
    }

    fn running(&self) -> usize {
        LIMIT - self.slots.available_permits()
    }
}

#[session_test]
async fn one_that_finishes_closing_in_a_task() {
    passes::<Slots<IN_A_TASK>>().await;
}

#[session_test]
async fn one_that_finishes_closing_after_a_timer() {
    passes::<Slots<AFTER_A_TIMER>>().await;
}

#[session_test(start_paused = true)]
async fn the_same_on_a_paused_clock() {
    passes::<Slots<AFTER_A_TIMER>>().await;
}

#[session_test]
async fn one_that_finishes_closing_on_a_thread() {
    passes::<Slots<ON_A_THREAD>>().await;
}

#[session_test]
async fn a_pool_whose_creates_wait_for_a_slot() {
    assert_eq!(passes::<Slots<WAITS_FOR_A_SLOT>>().await.limit, Some(LIMIT));
}

#[session_test]
async fn a_sync_one_whose_closures_borrow() -> Result<(), session_test::Error> {
    let prefix = String::from("room-");
    Lifecycle::new(async || std::sync::Mutex::new(BTreeSet::new()))
        .create(async |rooms, name| {
            rooms.lock().unwrap().insert(format!("{prefix}{name}"));
            Created::Ok(format!("{prefix}{name}"))
        })
        .close(async |rooms, id| drop(rooms.lock().unwrap().take(&id)))
        .list(async |rooms| rooms.lock().unwrap().iter().cloned().collect())
        .check()
        .await
}

#[session_test(start_paused = true)]
async fn a_paused_clock_fires_no_timeout_of_a_call_that_is_at_work()
-> Result<(), session_test::Error> {
    let waiting = lifecycle::<Slots<WAITS_FOR_A_SLOT>>().create(async |pool, name| {
        timeout(Duration::from_secs(5), pool.create(name))
            .await
            .map(Result::unwrap)
    });
    waiting.check().await?;

    let boot = async || {
        sleep(Duration::from_millis(2)).await;
        sleep(Duration::from_millis(2)).await;
    };
    let sleeping = lifecycle::<Table>().create(async |table, name| {
        let booted = timeout(Duration::from_millis(200), boot()).await;
        booted.map_err(|_| "too slow")?;
        table.create(name).await
    });
    sleeping.check().await
}
