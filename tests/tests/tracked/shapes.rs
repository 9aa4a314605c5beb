//! Every shape of block and method is tracked, and does what it did without the attribute.

#![warn(clippy::pedantic)]
#![allow(
    clippy::unused_self,
    clippy::needless_pass_by_value,
    reason = "the methods exist for their signatures"
)]

use std::cell::Cell;
use std::collections::HashMap;
use std::error::Error;
use std::fmt::Debug;
use std::hash::Hash;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use session_test::prelude::*;
use session_test::track;
use session_test_tests::Sandbox;

#[derive(Default)]
struct Counter(AtomicU32);

struct Record {
    id: u32,
}

#[track(
    id = u32,
    creates(by_arc),
    creates(by_borrowed_arc),
    creates(pinned),
    creates(generic, id = |record| record.id),
    creates(with_patterns),
    creates(with_a_static),
    creates(early_return),
    creates(unsendable_error),
    creates(keeps_its_guard),
    creates(acts_at_once),
    creates(lazily),
    creates(unpin),
    creates(instrumented),
    creates(r#try),
    creates(by_cfg),
    closes(close_down_to_zero),
    lists(by_name),
)]
impl Counter {
    const STEP: u32 = 1;

    fn next(&self) -> u32 {
        self.0.fetch_add(Self::STEP, Ordering::SeqCst)
    }

    async fn by_arc(self: Arc<Self>) -> u32 {
        tokio::spawn(async move { self.next() }).await.unwrap()
    }

    fn by_borrowed_arc(self: &Arc<Self>) -> u32 {
        self.next()
    }

    fn pinned(self: Pin<&Self>) -> Option<u32> {
        Some(self.next())
    }

    async fn generic<T: Debug>(&self, _: T, name: impl AsRef<str>) -> Result<Record, String> {
        assert_eq!(name.as_ref(), "name");
        Ok(Record { id: self.next() })
    }

    fn with_patterns(
        &self,
        (first, second): (u32, u32),
        mut third: u32,
        log: &mut Vec<u32>,
    ) -> u32 {
        third += first + second;
        log.push(third);
        self.next()
    }

    fn with_a_static(&self) -> (u32, u32) {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        (self.next(), CALLS.fetch_add(1, Ordering::SeqCst))
    }

    async fn early_return(&self, text: &str) -> Result<u32, Box<dyn Error + Send + Sync>> {
        if text.parse::<bool>()? {
            return Ok(self.next());
        }
        Err("refused".into())
    }

    async fn unsendable_error(&self) -> Result<u32, Box<dyn Error>> {
        Ok(self.next())
    }

    async fn keeps_its_guard(&self, _guard: Rc<()>, _: Rc<()>, seen: &Cell<bool>) -> u32 {
        seen.set(true);
        tokio::task::yield_now().await;
        self.next()
    }

    fn acts_at_once(&self, _name: &str) -> impl Future<Output = u32> + Send + use<> {
        std::future::ready(self.next())
    }

    fn lazily(&self) -> Pin<Box<dyn Future<Output = u32> + Send + '_>> {
        Box::pin(async move { self.next() })
    }

    fn unpin(&self) -> impl Future<Output = u32> + Unpin {
        std::future::ready(self.next())
    }

    #[tracing::instrument(skip(self), err)]
    async fn instrumented(&self, user: &str) -> Result<u32, String> {
        Ok(self.next())
    }

    fn r#try(&self) -> u32 {
        self.next()
    }

    #[cfg(unix)]
    fn by_cfg(&self) -> u32 {
        self.next()
    }

    #[cfg(not(unix))]
    fn by_cfg(&self) -> u32 {
        self.next()
    }

    async fn close_down_to_zero(&self, id: u32) {
        if id > 0 {
            Box::pin(self.close_down_to_zero(id - 1)).await;
        }
    }

    fn by_name(&self) -> HashMap<u32, &'static str> {
        HashMap::from([(0, "first"), (99, "nobody's")])
    }
}

#[session_proxy(manager = Arc<Counter>, id = u32)]
impl Counters {
    #[per_test]
    fn start() -> Arc<Counter> {
        Arc::default()
    }

    #[cleanup]
    fn forget(&self, _id: &u32) {}
}

fn assert_send<T: Send>(value: T) -> T {
    value
}

#[session_test]
async fn each_method_is_recorded(counters: Counters) {
    let counter = Proxy::manager(&counters);
    let mut log = Vec::new();
    assert_send(Arc::clone(counter).by_arc()).await;
    counter.by_borrowed_arc();
    Pin::new(&**counter).pinned();
    assert_send(counter.generic(1, "name")).await.unwrap();
    counter.with_patterns((1, 2), 3, &mut log);
    counter.early_return("true").await.unwrap();
    counter.early_return("false").await.unwrap_err();
    counter.early_return("neither").await.unwrap_err();
    assert_send(counter.unsendable_error()).await.unwrap();
    tokio::spawn(counter.acts_at_once(&String::from("a")))
        .await
        .unwrap();
    counter.lazily().await;
    (&mut counter.unpin()).await;
    counter.instrumented("ada").await.unwrap();
    counter.r#try();
    counter.by_cfg();

    assert_eq!(log, [6]);
    assert_eq!(Proxy::owned(&counters), (0..13).collect::<Vec<_>>());
    assert_eq!(counter.by_name(), HashMap::from([(0, "first")]));
    assert_send(counter.close_down_to_zero(11)).await;
    assert_eq!(Proxy::owned(&counters), [12]);
}

#[session_test]
async fn a_method_runs_when_and_as_it_would(counters: Counters, scope: Scope) {
    let counter = Proxy::manager(&counters);
    let managed = scope.manage(Arc::new(Counter::default()));
    assert_eq!(
        [counter.with_a_static().1, managed.with_a_static().1],
        [0, 1]
    );

    for counter in [&**counter, &managed] {
        drop(counter.lazily());
        let begun = counter.acts_at_once("a");
        assert_eq!([counter.next(), begun.await], [2, 1]);

        let guard = Rc::new(());
        let has_begun = Cell::new(false);
        let call = counter.keeps_its_guard(Rc::clone(&guard), Rc::clone(&guard), &has_begun);
        tokio::join!(biased; call, async {
            assert!(has_begun.get());
            assert_eq!(Rc::strong_count(&guard), 3);
        });
    }
}

#[async_trait]
trait Boxed: Send + Sync {
    async fn open_boxed(&self, name: &str) -> Result<u32, String>;
}

#[track(id = u32, creates(open_boxed))]
#[async_trait]
impl Boxed for Counter {
    async fn open_boxed(&self, _name: &str) -> Result<u32, String> {
        Ok(self.next())
    }
}

#[async_trait]
trait BoxedFirst: Send + Sync {
    async fn open_first(&self, mut offset: u32) -> u32;
}

#[async_trait]
#[track(id = u32, creates(open_first))]
impl BoxedFirst for Counter {
    async fn open_first(&self, mut offset: u32) -> u32 {
        offset += self.next();
        offset
    }
}

trait Native {
    type Error;
    fn open_native(&self) -> impl Future<Output = Result<u32, Self::Error>> + Send;
}

#[track(id = u32, creates(open_native))]
impl Native for Counter {
    type Error = String;

    async fn open_native(&self) -> Result<u32, Self::Error> {
        Ok(self.next())
    }
}

#[session_test]
#[ignore = "a subject"]
async fn opens_through_traits(counters: Counters) {
    let counter = Proxy::manager(&counters);
    drop(counter.open_boxed("never polled"));
    counter.open_boxed("a").await.unwrap();
    let object: &dyn BoxedFirst = &**counter;
    object.open_first(0).await;
    counter.open_native().await.unwrap();
    panic!("line {}", line!() - 4);
}

#[test]
fn trait_blocks_are_tracked_with_their_lines() {
    let run = Sandbox::new().run(&["shapes::opens_through_traits"]);
    let (_, line) = run
        .report()
        .lines()
        .nth(1)
        .unwrap()
        .rsplit_once("line ")
        .unwrap();
    run.says(&format!(
        "Counters 0, from `open_boxed` at {}:{line}:",
        file!()
    ))
    .says("Counters 1, from `open_first` at")
    .says("Counters 2, from `open_native` at")
    .omits("also:");
}

/// Its values need not be `'static`, `Send` or anything else.
struct Table<'a, K, V> {
    rows: HashMap<K, V>,
    title: &'a str,
}

#[track(id = K, creates(insert, claims = key), closes(remove), uses(get_mut), uses(title_of))]
impl<'a, K, V> Table<'a, K, V>
where
    K: Clone + Eq + Hash + Debug + Send + Sync + 'static,
{
    fn insert(&mut self, key: K, value: V) {
        self.rows.insert(key, value);
    }

    fn remove(&mut self, key: &K) -> Option<V> {
        self.rows.remove(key)
    }

    fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.rows.get_mut(key)
    }

    fn title_of(&self, _key: &K) -> impl Iterator<Item = &'a str> + use<'a, K, V> {
        self.title.split(' ')
    }
}

#[session_proxy(manager = Mutex<Table<'static, char, u8>>, id = char)]
impl Tables {
    #[per_test]
    fn start() -> Mutex<Table<'static, char, u8>> {
        Mutex::new(Table {
            rows: HashMap::new(),
            title: "a title",
        })
    }

    #[closes]
    fn remove(&self, key: &char) -> Option<u8> {
        self.lock().unwrap().remove(key)
    }
}

#[session_test]
fn a_generic_block_is_tracked(tables: Tables) {
    let mut table = tables.lock().unwrap();
    table.insert('a', 1);
    table.insert('b', 1);
    *table.get_mut(&'a').unwrap() += 1;
    assert_eq!(table.title_of(&'a').count(), 2);
    assert_eq!(table.remove(&'a'), Some(2));
    assert_eq!(Proxy::owned(&tables), ['b']);
}

#[derive(Default)]
struct Rooms(std::sync::Mutex<Vec<String>>);

#[track(
    id = String,
    creates(open, claims = name, owner = user),
    closes(close),
    lists(names),
)]
impl Rooms {
    async fn open(&self, name: impl Into<String> + Send, user: impl Into<String>) {
        let name = name.into();
        assert!(!user.into().is_empty());
        self.0.lock().unwrap().push(name);
    }

    fn close(&self, name: impl Into<String>) {
        let name = name.into();
        self.0.lock().unwrap().retain(|open| *open != name);
    }

    fn names(&self) -> impl ExactSizeIterator<Item = String> {
        self.0.lock().unwrap().clone().into_iter()
    }
}

#[session_proxy(manager = Rooms, id = String)]
impl OwnRooms {
    #[per_test]
    fn default() -> Rooms;
    #[closes]
    fn close(&self, name: String);
}

#[session_test]
async fn arguments_may_be_impl_into_and_listings_iterators(own: OwnRooms) {
    let rooms: &Rooms = &own;
    rooms.0.lock().unwrap().push("nobody's".into());
    rooms.open("a", "ada").await;
    rooms.open("b", "ada").await;
    rooms.close("a");
    assert_eq!(Proxy::owned(&own), ["b"]);
    assert_eq!(rooms.names().collect::<Vec<_>>(), ["b"]);
}
