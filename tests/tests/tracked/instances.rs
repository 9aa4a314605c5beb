//! A proxy sees the calls on the very instance that is its manager, and on no other.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, Mutex};

use session_test::prelude::*;
use session_test::track;
use session_test_tests::Sandbox;

use crate::store::{Own, Store};

const NONE: [u32; 0] = [];

#[session_test]
fn a_second_instance_with_the_same_ids_is_another(own: Own) {
    let other = Store::default();
    assert_eq!([own.open("a"), other.open("a"), other.open("b")], [0, 0, 1]);
    assert_eq!(other.ids(), [0, 1]);
    other.close(0).unwrap();
    other.close(1).unwrap();
    other.clear();
    assert_eq!(Proxy::owned(&own), [0]);
}

#[session_test]
async fn an_instance_at_a_reused_address_is_another(scope: Scope) {
    let first = Own::wrap(&scope, Arc::default());
    let mut store = Arc::clone(Proxy::manager(&first));
    store.open("a");
    Proxy::finish(first).await;

    // The harness has let go of it, or this would fail.
    *Arc::get_mut(&mut store).unwrap() = Store::default();
    store.open("b");
    store.plant(1);
    assert_eq!(store.ids(), [0, 1]);

    let second = Own::wrap(&scope, Arc::clone(&store));
    store.open("c");
    assert_eq!(Proxy::owned(&second), [0, 2]);
}

/// Both of its fields are inside the mutex, and neither is its content.
#[derive(Default)]
struct Pair {
    first: Store,
    second: Store,
}

#[session_proxy(manager = Mutex<Pair>, id = u32)]
impl Pairs {
    #[per_test]
    fn default() -> Mutex<Pair>;
    #[cleanup]
    fn forget(&self, _id: &u32) {}
}

#[derive(Default)]
struct Newtype(Store);

#[session_proxy(manager = Newtype, id = u32)]
impl Newtypes {
    #[per_test]
    fn default() -> Newtype;
    #[cleanup]
    fn forget(&self, _id: &u32) {}
}

#[session_test]
fn a_field_of_the_manager_is_not_the_manager(pairs: Pairs, newtypes: Newtypes) {
    pairs.lock().unwrap().first.open("a");
    pairs.lock().unwrap().second.open("a");
    newtypes.0.open("a");
    assert_eq!(Proxy::owned(&pairs), NONE);
    assert_eq!(Proxy::owned(&newtypes), NONE);
    pairs.lock().unwrap().first.close(0).unwrap();
    pairs.lock().unwrap().second.close(0).unwrap();
    newtypes.0.close(0).unwrap();
}

trait Opens: Send + Sync {
    fn open_any(&self) -> u32;
}

impl Opens for Store {
    fn open_any(&self) -> u32 {
        self.open("a")
    }
}

/// Declares a proxy whose manager is built by the expression, and a test that a call through
/// `$reach` is recorded.
macro_rules! is_found {
    ($($test:ident: $manager:ty = $build:expr, |$proxy:ident| $reach:expr;)*) => {$(
        mod $test {
            use super::*;

            #[session_proxy(manager = $manager, id = u32)]
            impl Stores {
                #[per_test]
                fn start() -> $manager {
                    $build
                }
                #[cleanup]
                fn forget(&self, _id: &u32) {}
            }

            #[session_test]
            async fn is_recorded($proxy: Stores) {
                let id = $reach.open_any();
                assert_eq!(Proxy::owned(&$proxy), [id]);
            }
        }
    )*};
}

type Alias = Arc<Store>;
static LAZY: LazyLock<Arc<Store>> = LazyLock::new(Arc::default);

is_found! {
    by_value: Store = Store::default(), |stores| stores;
    boxed: Box<Store> = Box::default(), |stores| stores;
    behind_an_alias: Alias = Alias::default(), |stores| stores;
    in_a_lazy_static: &'static LazyLock<Arc<Store>> = &LAZY, |stores| LAZY;
    as_a_trait_object: Arc<dyn Opens> = Arc::new(Store::default()), |stores| stores;
    in_a_mutex: Arc<Mutex<Store>> = Arc::default(), |stores| stores.lock().unwrap();
    in_an_rw_lock: std::sync::RwLock<Store> = Default::default(), |stores| stores.read().unwrap();
    in_tokios_mutex: Arc<tokio::sync::Mutex<Store>> = Arc::default(), |stores| stores.lock().await;
    in_parking_lots_mutex: parking_lot::Mutex<Store> = Default::default(), |stores| stores.lock();
    as_a_trait_object_in_a_mutex: Arc<Mutex<dyn Opens>> = Arc::new(Mutex::new(Store::default())),
        |stores| stores.lock().unwrap();
    in_an_option_in_a_mutex: Mutex<Option<Store>> = Mutex::new(Some(Store::default())),
        |stores| stores.lock().unwrap().as_ref().unwrap();
}

#[derive(Clone, Default)]
struct Handle<T> {
    inner: Arc<Mutex<BTreeSet<u32>>>,
    _tag: T,
}

#[track(id = u32, instance = &*self.inner, creates(open, claims = id), closes(close))]
impl<T> Handle<T> {
    fn open(&self, id: u32) {
        self.inner.lock().unwrap().insert(id);
    }

    fn close(&self, id: u32) {
        assert!(self.inner.lock().unwrap().remove(&id));
    }
}

/// A second block, which names the pointer and not what it points to.
#[track(id = u32, instance = &self.inner, lists(into_ids))]
impl<T> Handle<T> {
    fn into_ids(self) -> Vec<u32> {
        self.inner.lock().unwrap().iter().copied().collect()
    }
}

#[session_proxy(manager = Handle<u8>, id = u32)]
impl Handles {
    #[per_test]
    fn default() -> Handle<u8>;
    #[closes]
    fn close(&self, id: u32);
}

#[session_test]
async fn every_clone_of_a_handle_is_the_manager(handles: Handles) {
    let clone = Proxy::manager(&handles).clone();
    clone.inner.lock().unwrap().insert(9);
    let moved = clone.clone();
    tokio::spawn(async move { moved.open(1) }).await.unwrap();
    let another = Handle::<u8>::default();
    another.open(2);

    assert_eq!(Proxy::owned(&handles), [1]);
    assert_eq!(clone.clone().into_ids(), [1]);
    clone.close(1);
    another.close(2);
    assert_eq!(Proxy::owned(&handles), NONE);
}

#[session_test]
fn a_test_can_list_everything(own: Own) {
    own.plant(0);
    own.open("a");
    assert_eq!(own.ids(), [1]);
    assert_eq!(Proxy::list_all(&own, |store| store.ids()), [0, 1]);
    let all = Proxy::list_all_async(&own, |store| store.ids_async());
    assert_eq!(tokio::runtime::Handle::current().block_on(all), [0, 1]);
    assert_eq!(own.ids(), [1]);
}

#[session_proxy(manager = Store, id = u64)]
impl Mistyped {
    #[per_test]
    fn default() -> Store;
    #[cleanup]
    fn forget(&self, _id: &u64) {}
}

#[session_test]
fn a_proxy_with_another_type_of_id_leads_to_the_manager_too(mistyped: Mistyped, scope: Scope) {
    let id = mistyped.open("a");
    assert_eq!(Proxy::owned(&mistyped), [0; 0]);
    assert_eq!(scope.sessions::<u32>(), [id]);
}

static SEEDED: LazyLock<Store> = LazyLock::new(|| {
    let store = Store::default();
    store.open("admin");
    store
});

#[session_proxy(manager = &'static LazyLock<Store>, id = u32)]
impl Lazy {
    #[shared]
    fn start() -> &'static LazyLock<Store> {
        &SEEDED
    }

    #[closes]
    fn close(&self, id: u32) -> Result<(), String>;
}

#[session_test(timeout = "20s")]
#[ignore = "a subject"]
fn is_first_to_use_a_lazy_manager(lazy: Lazy) {
    let id = SEEDED.open("a");
    assert_eq!(Proxy::owned(&lazy), [id]);
}

#[test]
fn a_lazy_manager_may_call_tracked_methods_as_it_starts() {
    Sandbox::new()
        .run(&["instances::is_first_to_use_a_lazy_manager"])
        .passed();
}
