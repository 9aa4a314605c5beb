//! Legal signatures whose futures or errors are hard to pass through.

use std::pin::Pin;

use session_test::prelude::*;

use crate::registry::{Fallible, Registry, Taken, assert_send};

type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

trait Fails {
    type Error;
}

trait Eager: Fails + Sync {
    fn borrowing(&self, name: &str) -> BoxFuture<'_, Result<String, Self::Error>>;
    fn optional(&self, name: Option<&str>) -> impl Future<Output = Fallible<String>> + '_;
    fn converting(&self, name: impl Into<String>) -> impl Future<Output = Fallible<String>> + Send;
}

impl Fails for Registry {
    type Error = Taken;
}

impl Eager for Registry {
    fn borrowing(&self, name: &str) -> BoxFuture<'_, Fallible<String>> {
        let name = name.to_owned();
        Box::pin(async move { self.add(&name) })
    }

    fn optional(&self, name: Option<&str>) -> impl Future<Output = Fallible<String>> + '_ {
        self.borrowing(name.unwrap_or("default"))
    }

    fn converting(&self, name: impl Into<String>) -> impl Future<Output = Fallible<String>> + Send {
        self.borrowing(&name.into())
    }
}

#[session_proxy(manager = Registry, id = String)]
impl Awkward {
    #[per_test]
    fn default() -> Registry;

    #[closes]
    fn remove(&self, name: &str);

    #[creates(cancel_safe)]
    fn add(&self, name: &str) -> Fallible<String>;

    #[creates]
    async fn named_by(&self, name: Box<dyn Fn() -> String + Send>) -> Fallible<String> {
        let text = name();
        Proxy::manager(self).add_async(&text).await
    }

    #[creates(id = |()| &names[0])]
    async fn renaming(&self, names: &mut Vec<String>) {
        for name in names {
            *name = Proxy::manager(self).add_async("renamed").await.unwrap();
        }
    }

    #[creates(id = |count| format!("{prefix}{count}"))]
    fn numbered(&self, prefix: String) -> u8 {
        let _ = Proxy::manager(self).add(&(prefix + "1"));
        1
    }
}

#[session_proxy]
impl Fails for Awkward {
    type Error;
}

#[session_proxy]
impl Eager for Awkward {
    #[creates]
    fn borrowing(&self, name: &str) -> BoxFuture<'_, Result<String, Self::Error>>;
    #[creates]
    fn optional(&self, name: Option<&str>) -> impl Future<Output = Fallible<String>> + '_;
    #[creates]
    fn converting(&self, name: impl Into<String>) -> impl Future<Output = Fallible<String>> + Send;
}

#[session_test]
async fn futures_that_may_not_keep_their_arguments_are_recorded(proxy: Awkward) {
    inject!(proxy, borrowing).fail(Taken);
    assert_eq!(proxy.borrowing("a").await, Err(Taken));
    assert!(
        proxy.borrowing("a").await.is_ok()
            && proxy.optional(None).await.is_ok()
            && proxy.converting("b").await.is_ok()
    );
    assert_eq!(Proxy::owned(&proxy), ["a", "default", "b"]);
}

#[session_test]
async fn a_body_owns_its_arguments(proxy: Awkward) {
    assert!(
        assert_send(proxy.named_by(Box::new(|| "a".into())))
            .await
            .is_ok()
    );
    proxy.renaming(&mut vec![String::new()]).await;
    assert_eq!(proxy.numbered("n".into()), 1);
    assert_eq!(Proxy::owned(&proxy), ["a", "renamed", "n1"]);
}

mod alternatives {
    use std::sync::Mutex;

    use session_test::prelude::*;

    #[session_proxy(manager = Mutex<Vec<u32>>, id = u32)]
    impl Sessions {
        #[shared]
        fn start() -> Mutex<Vec<u32>> {
            Mutex::default()
        }

        #[cfg(false)]
        #[closes]
        fn close(&self, _id: u32) {}

        #[cfg(true)]
        #[closes]
        fn close(&self, id: u32) -> tokio::task::JoinHandle<()> {
            self.lock().unwrap().push(id);
            tokio::spawn(async {})
        }
    }

    #[session_test]
    async fn the_first_close_that_exists_is_the_cleanup(sessions: Sessions) {
        Proxy::adopt(&sessions, 7);
        Proxy::finish(sessions.clone()).await;
        assert_eq!(*sessions.lock().unwrap(), [7]);
    }
}
