//! The proxies that running tests hold.
//!
//! An entry keeps its manager alive, and goes when its test ends or the manager is shut down.

use std::any::{Any, TypeId};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Mutex, RwLock};

use super::receiver::{AnyManager, Containment, DeclaredCloses, Receiver};
use crate::proxy::ledger::SessionId;
use crate::proxy::state::ProxyState;
use crate::scope::Scope;
use crate::util::test::TestId;

/// A `ProxyState`, with the type of its id erased.
pub(crate) type AnyProxy = Arc<dyn Any + Send + Sync>;

/// Oldest first. It is taken before a ledger's lock. Readers run the user's `Deref` and `instance`.
static ENTRIES: RwLock<Vec<Entry>> = RwLock::new(Vec::new());
static ENTRY_COUNT: AtomicUsize = AtomicUsize::new(0);
static SHARED_MANAGERS: Mutex<Vec<SharedManager>> = Mutex::new(Vec::new());

struct Entry {
    test: TestId,
    name: &'static str,
    proxy: AnyProxy,
    id_type: TypeId,
    /// The address of its ledger.
    ledger: usize,
    manager: Arc<dyn AnyManager>,
    closes: DeclaredCloses,
}

#[derive(Clone)]
struct SharedManager {
    manager: Arc<dyn AnyManager>,
    stale_proxy: fn(&Scope) -> Option<AnyProxy>,
}

/// A proxy of the instance that was looked for.
pub(super) struct Found<Id> {
    pub proxy: Arc<ProxyState<Id>>,
    pub containment: Containment,
    pub closes: DeclaredCloses,
}

/// What a test has of an instance.
pub(super) struct TestProxies<Id> {
    /// Its oldest proxy. Nearly always that is the only one, and nothing is allocated.
    pub first: Found<Id>,
    pub further: Vec<Found<Id>>,
    /// One proxy for each ledger that only other tests use.
    pub foreign: Vec<Found<Id>>,
}

pub(crate) fn add<Id: SessionId>(proxy: &Arc<ProxyState<Id>>, manager: Arc<dyn AnyManager>) {
    let mut entries = ENTRIES.write();
    entries.push(Entry {
        test: proxy.scope.parts.config.test.id,
        name: proxy.name,
        proxy: proxy.clone(),
        id_type: TypeId::of::<Id>(),
        ledger: ledger_of(proxy),
        closes: manager.closes(),
        manager,
    });
    ENTRY_COUNT.store(entries.len(), Ordering::Release);
}

pub(crate) fn remove<Id: SessionId>(proxy: &Arc<ProxyState<Id>>) {
    remove_at(proxy.address());
}

fn remove_at(proxy: usize) {
    let mut entries = ENTRIES.write();
    let is_that_proxy = |entry: &Entry| Arc::as_ptr(&entry.proxy).addr() == proxy;
    let Some(position) = entries.iter().position(is_that_proxy) else {
        return;
    };
    // It may hold the last of its manager, whose `Drop` may call a tracked method.
    let _dropped_after_the_lock = entries.remove(position);
    ENTRY_COUNT.store(entries.len(), Ordering::Release);
    drop(entries);
}

/// `stale_proxy` returns the proxy that a test had of the manager, once that test has ended.
pub(crate) fn add_shared(
    manager: Arc<dyn AnyManager>,
    stale_proxy: fn(&Scope) -> Option<AnyProxy>,
) {
    SHARED_MANAGERS.lock().push(SharedManager {
        manager,
        stale_proxy,
    });
}

#[inline]
pub(super) fn is_empty() -> bool {
    ENTRY_COUNT.load(Ordering::Acquire) == 0
}

#[inline]
pub(super) fn held_by<Id: SessionId>(test: TestId, receiver: &Receiver) -> Option<TestProxies<Id>> {
    let entries = ENTRIES.read();
    let mut own = entries.iter().filter(|entry| entry.test == test);
    let mut proxies = TestProxies {
        first: own.find_map(|entry| entry.find(receiver))?,
        further: Vec::new(),
        foreign: Vec::new(),
    };
    for entry in own {
        proxies.further.extend(entry.find(receiver));
    }
    for entry in entries.iter() {
        if entry.test != test && !proxies.has_ledger_of(entry) {
            proxies.foreign.extend(entry.find(receiver));
        }
    }
    Some(proxies)
}

/// Returns a proxy for a thread that has outlived its test. It refuses as that test's own does.
pub(super) fn once_held_by<Id: SessionId>(
    ended: &Scope,
    receiver: &Receiver,
) -> Option<TestProxies<Id>> {
    let shared_managers = SHARED_MANAGERS.lock().clone();
    for shared in shared_managers {
        if let Some(containment) = receiver.find_in(&*shared.manager)
            && let Some(proxy) = (shared.stale_proxy)(ended)
            && let Ok(proxy) = proxy.downcast()
        {
            let closes = shared.manager.closes();
            return Some(TestProxies {
                first: Found {
                    proxy,
                    containment,
                    closes,
                },
                further: Vec::new(),
                foreign: Vec::new(),
            });
        }
    }
    None
}

/// Returns the name of a proxy of the instance that the test holds, whatever its id is.
pub(super) fn any_held_by(test: TestId, receiver: &Receiver) -> Option<&'static str> {
    for entry in ENTRIES.read().iter() {
        if entry.test == test && receiver.find_in(&*entry.manager).is_some() {
            return Some(entry.name);
        }
    }
    None
}

/// Returns a proxy for each ledger that is kept of the instance.
pub(super) fn one_for_each_ledger<Id: SessionId>(receiver: &Receiver) -> Vec<Found<Id>> {
    let mut proxies: Vec<Found<Id>> = Vec::new();
    for entry in ENTRIES.read().iter() {
        let mut known = proxies.iter();
        if !known.any(|found| ledger_of(&found.proxy) == entry.ledger) {
            proxies.extend(entry.find(receiver));
        }
    }
    proxies
}

/// Returns the proxies through which a test owns the session, one for each ledger that has it.
pub(super) fn owners_of<Id: SessionId>(id: &Id, receiver: &Receiver) -> Vec<Found<Id>> {
    let mut owners = Vec::new();
    // A ledger's first entry asks it, and the later ones compare the answer.
    let mut asked = None;
    for entry in ENTRIES.read().iter() {
        let Some(proxy) = entry.proxy.downcast_ref::<ProxyState<Id>>() else {
            continue;
        };
        let owner = match asked {
            Some((ledger, owner)) if ledger == entry.ledger => owner,
            _ if receiver.find_in(&*entry.manager).is_some() => proxy.lock().ledger.owner_of(id),
            _ => None,
        };
        asked = Some((entry.ledger, owner));
        if owner == Some(proxy.owner) {
            owners.extend(entry.find(receiver));
        }
    }
    owners
}

impl Entry {
    #[inline]
    fn find<Id: SessionId>(&self, receiver: &Receiver) -> Option<Found<Id>> {
        if self.id_type != TypeId::of::<Id>() {
            return None;
        }
        Some(Found {
            containment: receiver.find_in(&*self.manager)?,
            proxy: Arc::clone(&self.proxy).downcast().ok()?,
            closes: self.closes,
        })
    }
}

impl<Id: SessionId> TestProxies<Id> {
    /// Returns the test's own proxies, oldest first.
    pub fn own(&self) -> impl Iterator<Item = &Found<Id>> {
        [&self.first].into_iter().chain(&self.further)
    }

    pub fn has_one_at(&self, address: usize) -> bool {
        self.own().any(|found| found.proxy.address() == address)
    }

    /// Whether there is no ledger of the instance but that of `first`.
    pub fn is_alone(&self) -> bool {
        self.further.is_empty() && self.foreign.is_empty()
    }

    fn has_ledger_of(&self, entry: &Entry) -> bool {
        let mut known = self.own().chain(&self.foreign);
        known.any(|found| ledger_of(&found.proxy) == entry.ledger)
    }
}

#[inline]
fn ledger_of<Id>(proxy: &ProxyState<Id>) -> usize {
    Arc::as_ptr(&proxy.manager_state).addr()
}
