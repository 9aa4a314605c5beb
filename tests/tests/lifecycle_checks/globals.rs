//! A check of the manager that the other tests of the process use too.

use std::collections::BTreeSet;
use std::sync::Mutex;

use session_test::prelude::*;
use session_test::{Error, Lifecycle};
use session_test_tests::{Sandbox, assert_has_all};

static ROOMS: Rooms = Rooms(Mutex::new(BTreeSet::new()));

#[derive(Default)]
struct Rooms(Mutex<BTreeSet<String>>);

#[session_test::track(id = String, shared = &ROOMS, creates(open), closes(close))]
impl Rooms {
    fn open(&self, name: &str) -> Option<String> {
        let is_new = self.0.lock().unwrap().insert(name.to_owned());
        is_new.then(|| name.to_owned())
    }

    fn close(&self, id: &str) -> bool {
        self.0.lock().unwrap().remove(id)
    }

    fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().iter().cloned().collect()
    }
}

fn check_of_the_global<'a>() -> Lifecycle<'a, &'static Rooms, String> {
    Lifecycle::new(async || &ROOMS)
        .create(async |rooms, name| rooms.open(name).ok_or("taken"))
        .close(async |rooms, id| rooms.close(&id))
        .list(async |rooms| rooms.all())
        .tries(5)
}

#[session_test]
async fn it_is_refused_and_closes_only_its_own_session(scope: Scope) {
    let beside = check_of_the_global().create(async |rooms, name| {
        // This stands for a neighbour's session, which opens while the check runs.
        scope.bind(async { rooms.open("lobby") }).await;
        rooms.open(name).ok_or("taken")
    });
    let error = beside.check().await.unwrap_err();
    assert_has_all(error, &["Rooms", "#[session_test(exclusive)]"]);
    let open = ROOMS.all();
    assert!(open.contains(&"lobby".to_owned()), "{open:?}");
    assert!(!open.contains(&"session1".to_owned()), "{open:?}");
}

#[session_test]
async fn it_is_refused_if_a_blocking_task_creates() {
    let blocking = check_of_the_global().create(async |rooms, name| {
        let (rooms, name) = (*rooms, format!("blocking {name}"));
        let opened = tokio::task::spawn_blocking(move || rooms.open(&name));
        opened.await.unwrap().ok_or("taken")
    });
    let error = blocking.check().await.unwrap_err();
    assert_has_all(error, &["Rooms", "#[session_test(exclusive)]"]);
}

#[session_test]
async fn any_test_may_check_a_manager_that_is_built_on_it() -> Result<(), Error> {
    Lifecycle::new(async || Mutex::new(BTreeSet::new()))
        .create(async |calls, _| {
            let room = ROOMS.open(&format!("call {}", fastrand::u64(..)));
            let room = room.ok_or("taken")?;
            calls.lock().unwrap().insert(room.clone());
            Ok::<_, &str>(room)
        })
        .close(async |calls, id| calls.lock().unwrap().remove(&id) && ROOMS.close(&id))
        .list(async |calls| calls.lock().unwrap().iter().cloned().collect())
        .tries(5)
        .check()
        .await
}

#[session_test(exclusive)]
#[ignore = "a subject"]
async fn exclusive() -> Result<(), Error> {
    check_of_the_global().check().await
}

#[test]
fn an_exclusive_test_may_make_it() {
    Sandbox::new().run(&["globals::exclusive"]).passed();
}

#[session_test(isolate = "process")]
async fn an_isolated_test_may_make_it() -> Result<(), Error> {
    check_of_the_global().check().await
}

#[session_test]
async fn any_test_may_check_a_fresh_manager_of_that_type() -> Result<(), Error> {
    Lifecycle::new(async || Rooms::default())
        .create(async |rooms, name| rooms.open(name).ok_or("taken"))
        .close(async |rooms, id| rooms.close(&id))
        .list(async |rooms| rooms.all())
        .tries(5)
        .check()
        .await
}
