//! A manager that gives out its lowest free id, and every way in which a test can come to own its sessions.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use session_test::prelude::*;
use session_test::track;
use session_test_tests::subject::log;
use tokio::task::yield_now;

thread_local! {
    /// The test that a plain thread works for, of which the harness is told nothing.
    pub static WORKS_FOR: OnceCell<String> = const { OnceCell::new() };
}

pub fn caller() -> String {
    let known = WORKS_FOR.with(|test| test.get().cloned());
    known.unwrap_or_else(|| Scope::current().unwrap().test_name().to_owned())
}

/// Logs who really has each id. `.0` tells it from other managers.
pub struct Slots(String, Mutex<BTreeMap<u32, String>>);

impl Slots {
    fn new(name: impl Into<String>) -> Self {
        Self(name.into(), Mutex::default())
    }

    /// The id is in use for a while before the create returns it, or fails and frees it.
    async fn open(&self, delay: Duration, succeeds: bool) -> Result<u32, ()> {
        let id = self.take_lowest_id();
        yield_now().await;
        self.finish_opening(id, delay, succeeds)
    }

    fn take_lowest_id(&self) -> u32 {
        let mut sessions = self.1.lock().unwrap();
        let id = (0..).find(|id| !sessions.contains_key(id)).unwrap();
        sessions.insert(id, caller());
        log(format!("open {}/{id} {}", self.0, caller()));
        id
    }

    fn finish_opening(&self, id: u32, delay: Duration, succeeds: bool) -> Result<u32, ()> {
        thread::sleep(delay);
        if succeeds {
            return Ok(id);
        }
        self.free(id, "vanish");
        Err(())
    }

    async fn close(&self, id: u32) {
        yield_now().await;
        self.free(id, "close");
        yield_now().await;
    }

    pub fn free(&self, id: u32, how: &str) {
        let mut sessions = self.1.lock().unwrap();
        sessions.remove(&id);
        log(format!("{how} {}/{id} {}", self.0, caller()));
    }

    fn exists(&self, id: u32) -> bool {
        self.1.lock().unwrap().contains_key(&id)
    }

    fn ids(&self) -> Vec<u32> {
        self.1.lock().unwrap().keys().copied().collect()
    }
}

#[session_proxy(manager = Slots, id = u32)]
pub impl Untracked {
    #[shared]
    fn start() -> Slots {
        Slots::new("untracked")
    }

    #[creates]
    async fn open(&self, delay: Duration, succeeds: bool) -> Result<u32, ()>;

    #[closes]
    async fn close(&self, id: u32);

    #[exists]
    fn exists(&self, id: u32) -> bool;

    #[lists]
    fn ids(&self) -> Vec<u32>;
}

pub struct Seats(Slots);

fn global() -> &'static Seats {
    static GLOBAL: std::sync::OnceLock<Seats> = std::sync::OnceLock::new();
    GLOBAL.get_or_init(|| Seats(Slots::new("global")))
}

#[track(
    id = u32,
    shared = global(),
    creates(open),
    creates(open_for, owner = user),
    closes(close),
    exists(exists),
    lists(ids),
)]
impl Seats {
    async fn open(&self, delay: Duration, succeeds: bool) -> Result<u32, ()> {
        self.0.open(delay, succeeds).await
    }

    fn open_for(&self, user: &str, delay: Duration, succeeds: bool) -> Result<u32, ()> {
        assert!(!user.is_empty());
        self.0
            .finish_opening(self.0.take_lowest_id(), delay, succeeds)
    }

    async fn close(&self, id: u32) {
        self.0.close(id).await;
    }

    fn exists(&self, id: u32) -> bool {
        self.0.exists(id)
    }

    fn ids(&self) -> Vec<u32> {
        self.0.ids()
    }
}

#[session_proxy(manager = &'static Seats, id = u32)]
pub impl OfGlobal {
    #[shared]
    fn start() -> &'static Seats {
        global()
    }

    #[creates]
    async fn open(&self, delay: Duration, succeeds: bool) -> Result<u32, ()>;

    #[closes]
    async fn close(&self, id: u32);

    #[lists]
    fn ids(&self) -> Vec<u32>;
}

#[session_fixture(SharedSeats, shared)]
fn shared_seats() -> Arc<Seats> {
    Arc::new(Seats(Slots::new("fixture")))
}

mod functions {
    use std::sync::LazyLock;

    use super::*;

    pub static SLOTS: LazyLock<Slots> = LazyLock::new(|| Slots::new("functions"));

    #[track(id = u32, creates)]
    pub async fn open(delay: Duration, succeeds: bool) -> Result<u32, ()> {
        SLOTS.open(delay, succeeds).await
    }

    #[track(id = u32, closes)]
    pub async fn close(id: u32) {
        SLOTS.close(id).await;
    }

    #[track(id = u32, exists)]
    pub fn exists(id: u32) -> bool {
        SLOTS.exists(id)
    }

    #[track(id = u32, lists)]
    pub fn ids() -> Vec<u32> {
        SLOTS.ids()
    }
}

#[derive(Clone)]
pub enum Way {
    Untracked(Untracked),
    /// This and the next two share one manager.
    Global,
    ProxyOfGlobal(OfGlobal),
    /// A plain thread creates for the test with this name.
    NamedOwner(String),
    Functions,
    /// A shared fixture's value, or a manager of the test's own.
    Held(Arc<Seats>),
}

impl Way {
    pub async fn choose(scope: &Scope, rng: &mut fastrand::Rng) -> Self {
        match rng.u8(..7) {
            0 => Self::Untracked(scope.fixture().await.unwrap()),
            1 => Self::Global,
            2 => Self::ProxyOfGlobal(scope.fixture().await.unwrap()),
            3 => Self::NamedOwner(scope.unique("user")),
            4 => Self::Functions,
            5 => Self::Held(Arc::clone(&scope.fixture::<SharedSeats>().await.unwrap())),
            _ => Self::Held(scope.manage(Arc::new(Seats(Slots::new(scope.unique("own")))))),
        }
    }

    pub async fn open(&self, delay: Duration, succeeds: bool) -> Result<u32, ()> {
        match self {
            Self::Untracked(proxy) => proxy.open(delay, succeeds).await,
            Self::Global => global().open(delay, succeeds).await,
            Self::ProxyOfGlobal(proxy) => proxy.open(delay, succeeds).await,
            Self::NamedOwner(user) => {
                let open = || global().open_for(user, delay, succeeds);
                thread::scope(|threads| threads.spawn(open).join().unwrap())
            }
            Self::Functions => functions::open(delay, succeeds).await,
            Self::Held(seats) => seats.open(delay, succeeds).await,
        }
    }

    pub async fn close(&self, id: u32) {
        match self {
            Self::Untracked(proxy) => proxy.close(id).await,
            Self::Global | Self::NamedOwner(_) => global().close(id).await,
            Self::ProxyOfGlobal(proxy) => proxy.close(id).await,
            Self::Functions => functions::close(id).await,
            Self::Held(seats) => seats.close(id).await,
        }
    }

    pub fn ids(&self) -> Vec<u32> {
        match self {
            Self::Untracked(proxy) => proxy.ids(),
            Self::Global | Self::NamedOwner(_) => global().ids(),
            Self::ProxyOfGlobal(proxy) => proxy.ids(),
            Self::Functions => functions::ids(),
            Self::Held(seats) => seats.ids(),
        }
    }

    /// Returns the manager's insides, of which the harness sees nothing.
    pub fn slots(&self) -> &Slots {
        match self {
            Self::Untracked(proxy) => proxy,
            Self::Global | Self::NamedOwner(_) | Self::ProxyOfGlobal(_) => &global().0,
            Self::Functions => &functions::SLOTS,
            Self::Held(seats) => &seats.0,
        }
    }

    /// Cleans up now, if this way can.
    pub async fn finish(self) {
        match self {
            Self::Untracked(proxy) => Proxy::finish(proxy).await,
            Self::ProxyOfGlobal(proxy) => Proxy::finish(proxy).await,
            Self::Global | Self::NamedOwner(_) | Self::Functions | Self::Held(_) => {}
        }
    }
}
