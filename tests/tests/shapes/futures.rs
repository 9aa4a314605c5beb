//! The ways for a method to be async.

use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;

use session_test::prelude::*;

use crate::registry::{Fallible, Registry, Taken, assert_send};

type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

#[session_proxy(manager = Arc<Registry>, id = String)]
impl Async {
    #[per_test]
    async fn start() -> std::io::Result<Arc<Registry>> {
        tokio::task::yield_now().await;
        Ok(Arc::default())
    }

    #[cleanup]
    fn remove(&self, name: &str);

    #[creates(shield)]
    async fn add_async(&self, name: &str) -> Fallible<String>;

    #[creates(shield, claims = format!("{name}{suffix}"))]
    async fn shielded_body(&self, name: &str, suffix: u8) {
        let _ = self.add_async(&format!("{name}{suffix}")).await;
    }

    #[creates]
    fn opaque(&self, name: &str) -> impl Future<Output = Fallible<String>> + Send {
        Proxy::manager(self).add_async(name)
    }

    #[creates]
    fn boxed<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Fallible<String>> {
        Box::pin(Proxy::manager(self).add_async(name))
    }

    #[creates]
    fn detached(&self, name: &str) -> Pin<Box<dyn Future<Output = Fallible<String>> + Send>> {
        let manager = Arc::clone(self);
        let name = name.to_owned();
        Box::pin(async move { manager.add_async(&name).await })
    }

    #[creates]
    async fn unsendable_error(&self, name: &str) -> Result<String, Box<dyn std::error::Error>> {
        if name.is_empty() {
            return Err(Box::new(std::fmt::Error));
        }
        Ok(Proxy::manager(self)
            .add_async(name)
            .await
            .map_err(|Taken| "taken")?)
    }

    #[creates]
    async fn unsendable_future(&self, name: Rc<str>) -> Fallible<String> {
        Proxy::manager(self).add_async(&name).await
    }
}

#[session_test]
async fn every_form_is_awaited_and_recorded(proxy: Async) {
    assert!(assert_send(proxy.opaque("opaque")).await.is_ok());
    assert!(proxy.boxed("boxed").await.is_ok());
    assert!(
        tokio::spawn(proxy.detached(&String::from("detached")))
            .await
            .unwrap()
            .is_ok()
    );
    assert!(assert_send(proxy.unsendable_error("error")).await.is_ok());
    assert!(proxy.unsendable_future("future".into()).await.is_ok());
    assert_eq!(
        Proxy::owned(&proxy),
        ["opaque", "boxed", "detached", "error", "future"]
    );
}

#[session_test]
async fn a_shielded_create_finishes_without_its_caller(proxy: Async) {
    tokio::select! {
        biased;
        _ = proxy.add_async("forwarded") => unreachable!("it yields first"),
        () = proxy.shielded_body("body", 1) => unreachable!("it yields first"),
        () = async {} => assert!(Proxy::owned(&proxy).is_empty()),
    }
    wait_until("both creates", || Proxy::owned(&proxy).len() == 2)
        .await
        .unwrap();
    assert_eq!(proxy.all(), ["body1", "forwarded"]);
}

#[session_test]
async fn every_form_takes_an_injected_failure(proxy: Async) {
    inject!(proxy, add_async).fail(Taken);
    inject!(proxy, opaque).fail(Taken);
    inject!(proxy, boxed).fail(Taken);
    inject!(proxy, detached).fail(Taken);
    let results = [
        proxy.add_async("a").await,
        proxy.opaque("b").await,
        proxy.boxed("c").await,
        proxy.detached("d").await,
    ];
    assert_eq!(results, [const { Err(Taken) }; 4]);
    assert!(proxy.all().is_empty());
}
