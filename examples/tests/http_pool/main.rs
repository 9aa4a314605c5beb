//! One pooled reqwest client for all tests.
//!
//! Under `#[tokio::test]` a pooled connection dies with the test that opened it, even while
//! another test is using it. `#[shared(runtime)]` puts them all on a runtime that outlives them.

mod shop;

use std::collections::HashSet;
use std::env;
use std::process::Command;

use anyhow::Result;
use futures::future::try_join_all;
use reqwest::StatusCode;
use rstest::rstest;
use session_test::SharedScope;
use session_test::prelude::*;
use tokio::net::TcpListener;

#[session_proxy(manager = shop::Client, id = String)]
impl Carts {
    #[shared(runtime)]
    async fn start(scope: SharedScope) -> Result<shop::Client> {
        let listener = scope.listener()?;
        listener.set_nonblocking(true)?;
        let client = shop::Client::new(listener.local_addr()?)?;
        tokio::spawn(shop::serve(TcpListener::from_std(listener)?));
        Ok(client)
    }

    #[creates]
    async fn open(&self) -> reqwest::Result<String>;

    #[closes]
    async fn close(&self, id: &str) -> reqwest::Result<()>;

    #[lists]
    async fn ids(&self) -> reqwest::Result<Vec<String>>;

    #[audit]
    async fn audit(client: &shop::Client) -> Vec<String> {
        client.ids().await.expect("the server outlives the tests")
    }
}

#[rstest]
#[session_test::test]
async fn fills_a_cart(
    #[values("tea", "rice", "salt", "figs", "oats", "soap")] item: &str,
    #[values(1, 2, 3, 5, 8)] quantity: usize,
    #[ignore] carts: Carts,
) -> Result<()> {
    let id = carts.open().await?;
    for count in 1..=quantity {
        assert_eq!(carts.add(&id, item).await?, vec![item; count]);
    }

    assert_eq!(carts.ids().await?, [id]);
    eprintln!("connection {}", carts.connection().await?);
    Ok(())
}

#[session_test]
async fn a_closed_cart_is_not_found(carts: Carts) -> Result<()> {
    let id = carts.open().await?;
    carts.close(&id).await?;

    let error = carts.add(&id, "tea").await.unwrap_err();
    assert_eq!(error.status(), Some(StatusCode::NOT_FOUND));
    Ok(())
}

#[session_test]
async fn concurrent_requests_open_a_cart_each(carts: Carts) -> Result<()> {
    let mut ids = try_join_all((0..16).map(|_| carts.open())).await?;

    ids.sort();
    assert_eq!(carts.ids().await?, ids);
    Ok(())
}

/// One test at a time, so a connection that two of them report has outlived the first.
#[test]
fn connections_outlive_the_test_that_opened_them() -> Result<()> {
    let run = Command::new(env::current_exe()?)
        .args(["fills_a_cart", "--test-threads=1", "--no-capture"])
        .output()?;
    let log = String::from_utf8(run.stderr)?;
    assert!(run.status.success(), "{log}");

    let used: Vec<_> = log
        .lines()
        .filter(|line| line.starts_with("connection "))
        .collect();
    assert_eq!(used.len(), 30, "{log}");
    assert!(HashSet::<_>::from_iter(&used).len() < used.len(), "{log}");
    Ok(())
}
