//! Blocks that implement the manager's traits on its proxy.

use std::io;
use std::pin::Pin;

use async_trait::async_trait;
use session_test::prelude::*;

use crate::proxies::Sessions;
use crate::store::Store;
use crate::support::TestResult;

type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

trait Backend {
    type Error;
    const KIND: &'static str;

    async fn native(&self, name: &str) -> Result<String, Self::Error>;
    fn opaque(&self, name: &str) -> impl Future<Output = io::Result<String>> + Send;
    fn boxed<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<String>>;
    fn detached(&self, name: &str) -> Pin<Box<dyn Future<Output = io::Result<String>> + Send>>;
    fn release(&self, name: &str) -> Result<(), Self::Error>;

    fn is_overridden(&self) -> bool {
        false
    }
}

impl Backend for Store {
    type Error = io::Error;
    const KIND: &'static str = "memory";

    async fn native(&self, name: &str) -> io::Result<String> {
        self.connect(name).await
    }

    fn opaque(&self, name: &str) -> impl Future<Output = io::Result<String>> + Send {
        self.connect(name)
    }

    fn boxed<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<String>> {
        Box::pin(self.connect(name))
    }

    fn detached(&self, name: &str) -> Pin<Box<dyn Future<Output = io::Result<String>> + Send>> {
        Box::pin(std::future::ready(self.open(name)))
    }

    fn release(&self, name: &str) -> io::Result<()> {
        self.close(name)
    }

    fn is_overridden(&self) -> bool {
        true
    }
}

#[session_proxy]
impl Backend for Sessions {
    type Error;
    const KIND: &'static str;

    #[creates]
    async fn native(&self, name: &str) -> Result<String, Self::Error>;

    #[creates]
    fn opaque(&self, name: &str) -> impl Future<Output = io::Result<String>> + Send;

    #[creates]
    fn boxed<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<String>>;

    #[creates]
    fn detached(&self, name: &str) -> Pin<Box<dyn Future<Output = io::Result<String>> + Send>>;

    #[closes]
    fn release(&self, name: &str) -> Result<(), Self::Error>;
}

#[session_test]
async fn each_shape_of_future_is_recorded(sessions: Sessions) -> TestResult {
    sessions.native("a").await?;
    sessions.opaque("b").await?;
    sessions.boxed("c").await?;
    sessions.detached("d").await?;
    sessions.release("b")?;
    assert_eq!(Proxy::owned(&sessions), ["a", "c", "d"]);
    assert_eq!(Sessions::KIND, "memory");
    assert!(!sessions.is_overridden());
    Ok(())
}

#[async_trait]
trait Pool: Send + Sync {
    async fn acquire(&self, name: &str) -> io::Result<String>;
}

#[async_trait]
impl Pool for Store {
    async fn acquire(&self, name: &str) -> io::Result<String> {
        self.connect(name).await
    }
}

#[session_proxy]
#[async_trait]
impl Pool for Sessions {
    #[creates]
    async fn acquire(&self, name: &str) -> io::Result<String>;
}

#[session_test]
async fn a_proxy_passes_for_its_manager(sessions: Sessions) -> TestResult {
    let pool: Box<dyn Pool> = Box::new(sessions.clone());
    inject!(sessions, acquire).fail(io::Error::other("full"));
    assert!(pool.acquire("a").await.is_err());
    pool.acquire("b").await?;
    assert_eq!(Proxy::owned(&sessions), ["b"]);
    Ok(())
}
