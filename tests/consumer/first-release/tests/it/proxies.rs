//! The roles of a proxy's methods, and the functions of `Proxy`.

use std::collections::BTreeMap;
use std::io;
use std::pin::pin;
use std::task::{Context, Waker};
use std::time::UNIX_EPOCH;

use session_test as renamed;
use session_test::prelude::*;
use session_test::{Event, EventKind};

use crate::store::Store;
use crate::support::TestResult;

pub struct Record {
    name: String,
}

#[session_proxy(manager = Store, id = String)]
pub impl Sessions {
    #[per_test]
    fn default() -> Store;

    #[creates]
    fn open(&self, name: &str) -> io::Result<String>;

    #[creates(shield)]
    async fn connect(&self, name: &str) -> io::Result<String>;

    #[creates(cancel_safe)]
    async fn connect_safely(&self, name: &str) -> io::Result<String> {
        Proxy::manager(self).connect(name).await
    }

    #[creates(id = |record| &record.name)]
    fn open_record(&self, name: &str) -> io::Result<Record> {
        let name = Proxy::manager(self).open(name)?;
        Ok(Record { name })
    }

    #[creates(claims = name)]
    fn insert(&self, name: &str) -> io::Result<()> {
        Proxy::manager(self).open(name).map(drop)
    }

    #[creates]
    fn try_open(&self, name: &str) -> Option<String> {
        Proxy::manager(self).open(name).ok()
    }

    #[closes]
    fn close(&self, name: &str) -> io::Result<()>;

    #[closes(id = record.name)]
    fn close_record(&self, record: &Record) -> io::Result<()> {
        Proxy::manager(self).close(&record.name)
    }

    #[closes]
    #[creates(claims = to, id = |name| name)]
    fn rename(&self, from: &str, to: &str) -> io::Result<String> {
        Proxy::manager(self).close(from)?;
        Proxy::manager(self).open(to)
    }

    #[suspends]
    fn pause(&self, name: &str) -> bool {
        self.has(name)
    }

    #[suspends(id = record.name)]
    fn pause_record(&self, record: &Record) -> bool {
        self.has(&record.name)
    }

    #[exists]
    fn has(&self, name: &str) -> bool;

    #[lists]
    fn names(&self) -> Vec<String>;
}

#[session_proxy]
impl Sessions {
    #[lists(id = |record| &record.name)]
    fn records(&self) -> Vec<Record> {
        let names = Proxy::manager(self).names();
        names.into_iter().map(|name| Record { name }).collect()
    }

    #[lists]
    fn positions(&self) -> BTreeMap<String, usize> {
        Proxy::manager(self).names().into_iter().zip(0..).collect()
    }
}

#[session_test]
async fn each_kind_of_create_is_owned_and_cleaned_up(sessions: Sessions) -> TestResult {
    sessions.open("a")?;
    sessions.connect("b").await?;
    sessions.connect_safely("c").await?;
    sessions.open_record("d")?;
    sessions.insert("e")?;
    assert!(sessions.try_open("f").is_some());
    assert!(sessions.try_open("f").is_none());
    assert_eq!(Proxy::owned(&sessions), ["a", "b", "c", "d", "e", "f"]);

    // `#[exists]` spares teardown the close that would fail.
    let store: Store = Proxy::manager(&sessions).clone();
    store.close("a")?;
    Proxy::finish(sessions).await;
    assert!(store.names().is_empty());
    Ok(())
}

fn poll_once_and_drop(future: impl Future) {
    let mut context = Context::from_waker(Waker::noop());
    assert!(pin!(future).poll(&mut context).is_pending());
}

#[session_test]
async fn a_dropped_create_finishes_only_if_shielded(sessions: Sessions) -> TestResult {
    poll_once_and_drop(sessions.connect_safely("cancelled"));
    poll_once_and_drop(sessions.connect("shielded"));
    wait_until("the create", || !Proxy::owned(&sessions).is_empty()).await?;
    assert_eq!(Proxy::owned(&sessions), ["shielded"]);
    Ok(())
}

#[session_test]
fn history_has_each_event(sessions: Sessions, clock: Clock) -> TestResult {
    use EventKind::{Closed, Created, Suspended};

    clock.set(UNIX_EPOCH);
    let record = sessions.open_record("a")?;
    assert!(sessions.pause("a"));
    assert!(sessions.pause_record(&record));
    sessions.close_record(&record)?;

    let history: Vec<Event<String>> = Proxy::history(&sessions);
    let kinds: Vec<EventKind> = history.iter().map(|event| event.kind).collect();
    assert_eq!(kinds, [Created, Suspended, Suspended, Closed]);
    for Event { id, time, .. } in history {
        assert_eq!(id, "a");
        assert_eq!(time, UNIX_EPOCH);
    }
    Ok(())
}

#[session_test]
fn listings_follow_ownership(sessions: Sessions) -> TestResult {
    Proxy::manager(&sessions).open("foreign")?;
    sessions.open("old")?;
    sessions.rename("old", "own")?;
    assert_eq!(sessions.names(), ["own"]);
    assert_eq!(sessions.positions(), BTreeMap::from([("own".into(), 1)]));
    let records = sessions.records();
    assert_eq!(records.len(), 1);
    assert_eq!(records[0].name, "own");

    Proxy::adopt(&sessions, "foreign".to_owned());
    assert!(Proxy::disown(&sessions, "own"));
    assert!(!Proxy::disown(&sessions, "own"));
    sessions.close("own")?;
    assert_eq!(Proxy::owned(&sessions), ["foreign"]);
    Ok(())
}

#[renamed::session_proxy(crate = renamed, manager = Store, id = String)]
impl Archived {
    #[per_test]
    async fn start(project: ProjectDir, clock: Clock) -> io::Result<Store> {
        project.write("started", clock.rfc3339());
        let store = Store::default();
        store.connect("running").await?;
        Ok(store)
    }

    #[creates]
    fn open(&self, name: &str) -> io::Result<String>;

    #[cleanup]
    async fn archive(&self, id: &String) -> io::Result<()> {
        self.close(id)?;
        self.connect(&format!("archived {id}")).await.map(drop)
    }

    #[exists]
    async fn is_open(&self, name: &str) -> io::Result<bool> {
        tokio::task::yield_now().await;
        Ok(self.has(name))
    }

    #[shutdown]
    fn stop(store: &Store) -> io::Result<()> {
        store.close("running")
    }
}

#[session_test]
fn a_constructor_takes_the_tests_fixtures(archived: Archived, project: ProjectDir, clock: Clock) {
    assert_eq!(project.read("started"), clock.rfc3339());
    assert_eq!(archived.names(), ["running"]);
}

#[session_test]
async fn a_wrapped_manager_is_cleaned_up_and_shut_down(scope: Scope) -> TestResult {
    let store = Store::default();
    store.open("running")?;
    let archived = Archived::wrap(&scope, store.clone());
    archived.open("a")?;
    assert!(archived.is_open("a").await?);
    Proxy::finish(archived).await;
    assert_eq!(store.names(), ["archived a"]);
    Ok(())
}
