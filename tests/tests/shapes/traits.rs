//! Trait blocks, through which the proxy stands in for the manager.

use std::sync::Arc;

use async_trait::async_trait;
use session_test::prelude::*;

use crate::registry::{Fallible, Registry, Taken, assert_send};

trait Native: Send + Sync {
    type Error;
    type Name<'a>;
    const KIND: &'static str;

    fn add(&self, name: &str) -> impl Future<Output = Result<String, Self::Error>> + Send;
    fn add_sugared(&self, name: &str) -> impl Future<Output = Result<String, Self::Error>> + Send;
    async fn stream(
        &self,
        from: impl Into<u8> + Send,
    ) -> Result<impl Iterator<Item = u8> + 'static, Self::Error>;
    fn size_of<T>(&self) -> usize;
    fn version() -> u8;

    fn left_out(&self) -> &'static str {
        "the default"
    }
}

impl Native for Registry {
    type Error = Taken;
    type Name<'a> = &'a str;
    const KIND: &'static str = "registry";

    async fn add(&self, name: &str) -> Fallible<String> {
        self.add_async(&format!("native {name}")).await
    }

    async fn add_sugared(&self, name: &str) -> Fallible<String> {
        self.add_async(name).await
    }

    async fn stream(
        &self,
        from: impl Into<u8> + Send,
    ) -> Fallible<impl Iterator<Item = u8> + 'static> {
        Ok(from.into()..3)
    }

    fn size_of<T>(&self) -> usize {
        size_of::<T>()
    }

    fn version() -> u8 {
        7
    }

    fn left_out(&self) -> &'static str {
        "the override"
    }
}

#[async_trait]
trait Boxed {
    async fn open(&self, name: &mut String) -> Fallible<()>;
    async fn open_shielded(&self, name: &str) -> Fallible<String>;
    async fn remove(&self, name: &str);
    async fn knows(&self, name: &str) -> Fallible<bool>;
}

#[async_trait]
impl Boxed for Registry {
    async fn open(&self, name: &mut String) -> Fallible<()> {
        name.push('2');
        self.add(name).map(drop)
    }

    async fn open_shielded(&self, name: &str) -> Fallible<String> {
        self.add(name)
    }

    async fn remove(&self, name: &str) {
        self.remove(name);
    }

    async fn knows(&self, name: &str) -> Fallible<bool> {
        Ok(self.has(name))
    }
}

#[async_trait]
trait Above {
    async fn above(&self, name: &str) -> Fallible<String>;
}

#[async_trait]
impl Above for Registry {
    async fn above(&self, name: &str) -> Fallible<String> {
        self.add(name)
    }
}

trait Keyed<K> {
    fn put(&self, key: K) -> Fallible<String>;
}

impl<K: ToString> Keyed<K> for Registry {
    fn put(&self, key: K) -> Fallible<String> {
        self.add(&key.to_string())
    }
}

#[session_proxy(manager = Arc<Registry>, id = String)]
impl Store {
    #[per_test]
    fn start() -> Arc<Registry> {
        Arc::default()
    }

    #[closes]
    fn remove(&self, name: &str) {
        Registry::remove(self, name);
    }
}

#[session_proxy]
impl Native for Store {
    type Error;
    type Name<'a>;
    const KIND: &'static str;

    #[creates]
    fn add(&self, name: &str) -> impl Future<Output = Result<String, Self::Error>> + Send;
    #[creates]
    async fn add_sugared(&self, name: &str) -> Result<String, Self::Error>;
    async fn stream(
        &self,
        from: impl Into<u8> + Send,
    ) -> Result<impl Iterator<Item = u8> + 'static, Self::Error>;
    fn size_of<T>(&self) -> usize;
    fn version() -> u8;
}

#[session_proxy]
#[async_trait]
impl Boxed for Store {
    #[creates(id = |()| &*name)]
    async fn open(&self, name: &mut String) -> Fallible<()>;
    #[creates(shield, claims = name)]
    async fn open_shielded(&self, name: &str) -> Fallible<String>;
    #[closes]
    async fn remove(&self, name: &str);
    #[exists]
    async fn knows(&self, name: &str) -> Fallible<bool>;
}

#[async_trait]
#[session_proxy]
impl Above for Store {
    #[creates]
    async fn above(&self, name: &str) -> Fallible<String>;
}

#[session_proxy]
impl<K: ToString> Keyed<K> for Store {
    #[creates]
    fn put(&self, key: K) -> Fallible<String>;
}

#[session_test]
async fn a_native_trait_forwards_to_the_managers_implementation(store: Store) {
    assert_eq!(
        assert_send(Native::add(&store, "a")).await.unwrap(),
        "native a"
    );
    assert_eq!(store.add_sugared("b").await.unwrap(), "b");
    assert_eq!(Proxy::owned(&store), ["native a", "b"]);
    assert_eq!(
        store.stream(true).await.unwrap().collect::<Vec<_>>(),
        [1, 2]
    );

    let kind: <Store as Native>::Name<'_> = Store::KIND;
    assert_eq!(
        (kind, store.size_of::<u32>(), Store::version()),
        ("registry", 4, 7)
    );
    assert_eq!(store.left_out(), "the default");
}

#[session_test]
async fn async_trait_works_on_either_side(store: Store) {
    let _ = Registry::add(&store, "seeded");
    let object: &dyn Boxed = &store;
    object.open(&mut "a".into()).await.unwrap();
    assert_eq!(object.open_shielded("b").await.unwrap(), "b");
    assert_eq!(object.open_shielded("seeded").await, Err(Taken));
    assert_eq!(store.above("c").await.unwrap(), "c");
    object.remove("b").await;
    assert_eq!(Proxy::owned(&store), ["a2", "c"]);
}

#[session_test]
fn a_generic_trait_is_recorded(store: Store) {
    assert!(store.put(1).is_ok() && store.put('x').is_ok());
    assert_eq!(Proxy::owned(&store), ["1", "x"]);
}

#[session_test]
async fn faults_reach_trait_methods(store: Store, scope: Scope) {
    inject!(store, add).fail(Taken);
    inject!(store, stream).fail(Taken);
    assert_eq!(Native::add(&store, "a").await, Err(Taken));
    assert!(store.stream(0).await.is_err());

    let gate = inject!(store, remove).hold_before();
    let held = scope.spawn(async move { Boxed::remove(&store, "a").await });
    gate.reached().await.unwrap();
    gate.open();
    held.await.unwrap();
}
