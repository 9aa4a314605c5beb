//! Managers that the test builds, or takes as a fixture.

use std::sync::{Arc, Mutex, RwLock};

use session_test::prelude::*;
use session_test::{BoxError, track};
use session_test_tests::Sandbox;
use session_test_tests::subject::log;

use crate::rooms::on_a_plain_thread;

/// Logs its closes and its drop under its name.
pub struct Pool {
    name: &'static str,
    open: Mutex<Vec<bool>>,
}

#[track(id = usize, creates(open), closes(close), lists(ids))]
impl Pool {
    pub fn new(name: &'static str) -> Self {
        let open = Mutex::default();
        Self { name, open }
    }

    pub fn warmed_up(name: &'static str) -> Self {
        let pool = Self::new(name);
        pool.open();
        pool
    }

    pub fn open(&self) -> usize {
        let mut open = self.open.lock().unwrap();
        open.push(true);
        open.len() - 1
    }

    pub fn close(&self, id: usize) {
        self.open.lock().unwrap()[id] = false;
        log(format!("{} closes {id}", self.name));
    }

    pub fn ids(&self) -> Vec<usize> {
        let open = self.open.lock().unwrap();
        (0..open.len()).filter(|id| open[*id]).collect()
    }

    pub fn plant(&self) {
        self.open.lock().unwrap().push(true);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        log(format!("{} is dropped", self.name));
    }
}

#[derive(Clone)]
struct Handle(Arc<String>);

#[track(id = u8, instance = &*self.0, creates(open), closes(close))]
impl Handle {
    fn open(&self) -> u8 {
        0
    }

    async fn close(self, id: u8) {
        log(format!("{} closes {id}", self.0));
    }
}

impl Fixture for Handle {
    async fn setup(_: &Scope) -> Result<Self, BoxError> {
        Ok(Self(Arc::new("by hand".to_owned())))
    }
}

struct Generic<T>(T);

#[track(id = u8, creates(open), closes(close))]
impl<T: ToString + 'static> Generic<T> {
    fn open(&self) -> u8 {
        0
    }

    fn close(self: &Arc<Self>, id: u8) {
        log(format!("{} closes {id}", self.0.to_string()));
    }
}

/// Declares a subject, and the check that it passes with this log.
macro_rules! logs {
    ($($name:ident: |$($parameter:ident: $ty:ty),*| $body:block => $lines:expr;)*) => {$(
        mod $name {
            use super::*;

            #[session_test]
            #[ignore = "a subject"]
            async fn subject($($parameter: $ty),*) $body

            #[test]
            fn check() {
                let subject = concat!("held::", stringify!($name), "::subject");
                Sandbox::new().run(&[subject]).passed().logged(&$lines);
            }
        }
    )*};
}

const CLOSED_AND_DROPPED: [&str; 2] = ["it closes 0", "it is dropped"];

#[session_fixture(ByValue)]
fn by_value() -> Pool {
    let pool = Pool::new("it");
    pool.open();
    pool
}

#[session_fixture(Locked)]
fn locked() -> Arc<tokio::sync::Mutex<Pool>> {
    Arc::new(tokio::sync::Mutex::new(Pool::new("it")))
}

#[session_fixture(ForAll, shared)]
fn for_all() -> Pool {
    Pool::warmed_up("it")
}

#[session_fixture(Server, shared)]
fn server(pool: ForAll) -> ForAll {
    pool
}

logs! {
    an_arc: |scope: Scope| {
        scope.manage(Arc::new(Pool::new("it"))).open();
    } => CLOSED_AND_DROPPED;
    a_mutex: |scope: Scope| {
        scope.manage(Arc::new(Mutex::new(Pool::new("it")))).lock().unwrap().open();
    } => CLOSED_AND_DROPPED;
    an_rw_lock: |scope: Scope| {
        scope.manage(Arc::new(RwLock::new(Pool::new("it")))).read().unwrap().open();
    } => CLOSED_AND_DROPPED;
    parking_lots_mutex: |scope: Scope| {
        scope.manage(Arc::new(parking_lot::Mutex::new(Pool::new("it")))).lock().open();
    } => CLOSED_AND_DROPPED;
    parking_lots_rw_lock: |scope: Scope| {
        scope.manage(Arc::new(parking_lot::RwLock::new(Pool::new("it")))).write().open();
    } => CLOSED_AND_DROPPED;
    tokios_mutex: |scope: Scope| {
        scope.manage(Arc::new(tokio::sync::Mutex::new(Pool::new("it")))).lock().await.open();
    } => CLOSED_AND_DROPPED;
    tokios_rw_lock: |scope: Scope| {
        scope.manage(Arc::new(tokio::sync::RwLock::new(Pool::new("it")))).read().await.open();
    } => CLOSED_AND_DROPPED;
    a_handle: |scope: Scope| {
        scope.manage(Handle(Arc::new("it".to_owned()))).clone().open();
    } => ["it closes 0"];
    a_generic_manager: |scope: Scope| {
        scope.manage(Arc::new(Generic(7))).open();
        scope.manage(Arc::new(Generic("it"))).open();
    } => ["it closes 0", "7 closes 0"];
    two_with_the_same_ids: |scope: Scope| {
        let pools = ["first", "second"].map(|name| scope.manage(Arc::new(Pool::new(name))));
        assert_eq!([pools[0].open(), pools[1].open(), pools[0].open()], [0, 0, 1]);
        assert_eq!(scope.sessions::<usize>(), [0, 0, 1]);
    } => ["first closes 1", "second closes 0", "first closes 0", "second is dropped", "first is dropped"];
    given_twice_and_after_a_create: |scope: Scope| {
        let pool = Arc::new(Pool::new("it"));
        pool.open();
        scope.manage(scope.manage(pool));
        assert_eq!(scope.sessions::<usize>(), [0]);
    } => CLOSED_AND_DROPPED;
    with_a_session_of_its_constructor: |scope: Scope| {
        scope.manage(Arc::new(Pool::warmed_up("it")));
    } => CLOSED_AND_DROPPED;
    used_by_a_plain_thread: |scope: Scope| {
        let pool = scope.manage(Arc::new(Pool::new("it")));
        on_a_plain_thread(|| pool.open());
        pool.plant();
        assert_eq!(pool.ids(), [0, 1], "nobody else has it, so its listing is whole");
    } => CLOSED_AND_DROPPED;
    a_fixture_that_creates_before_it_returns: |pool: ByValue| {
        pool.open();
    } => ["it closes 1", "it closes 0", "it is dropped"];
    a_fixture_in_a_lock: |pool: Locked| {
        pool.lock().await.open();
    } => CLOSED_AND_DROPPED;
    a_handle_that_is_a_fixture: |handle: Handle| {
        handle.open();
    } => ["by hand closes 0"];
    a_shared_fixture_that_another_takes: |server: Server| {
        assert_eq!([server.open()], server.ids()[..]);
    } => ["it closes 1", "it is dropped"];
}

#[derive(Clone)]
struct Copied(#[expect(dead_code, reason = "it gives the type a size")] u8);

#[track(id = u8, instance = self, creates(open))]
impl Copied {
    fn open(&self) -> u8 {
        0
    }
}

#[session_test]
#[ignore = "a subject"]
fn manages_what_is_not_tracked(scope: Scope) {
    scope.manage(Arc::new(String::new()));
}

#[session_test]
#[ignore = "a subject"]
fn manages_a_value_and_no_pointer(scope: Scope) {
    scope.manage(Copied(0));
}

#[session_test]
#[ignore = "a subject"]
fn manages_what_has_no_close(scope: Scope) {
    scope.manage(Arc::new(Copied(0))).open();
}

#[test]
fn a_mistake_in_the_wiring_fails_the_test() {
    let run = |subject| Sandbox::new().run(&[subject]);
    run("held::manages_what_is_not_tracked")
        .failed("cannot take the `Arc<String>`")
        .says("`track` is on");
    run("held::manages_a_value_and_no_pointer").failed("put it in an `Arc`");
    run("held::manages_what_has_no_close")
        .failed("teardown cannot reach")
        .says("`cleanup = …`");
}
