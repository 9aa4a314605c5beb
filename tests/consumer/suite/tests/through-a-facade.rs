//! Reaches the harness only through another crate.

use std::future::Future;

use facade::harness::prelude::*;
use facade::{Registry, Sessions};

#[session_proxy(crate = facade::harness, manager = Registry, id = String)]
impl Own {
    #[per_test]
    fn default() -> Registry;

    #[creates(shield)]
    async fn open(&self, name: &str) -> String;

    #[creates]
    fn open_later<'a>(&'a self, name: &'a str) -> impl Future<Output = String> + 'a {
        Proxy::manager(self).open(name)
    }

    #[creates]
    fn open_unbounded(&self, name: &str) -> impl Future<Output = String> {
        Proxy::manager(self).open(name)
    }

    #[creates(claims = format!("{first}{second}"))]
    async fn open_joined(&self, first: &str, second: &str) {
        Proxy::manager(self).open(&format!("{first}{second}")).await;
    }

    #[closes]
    fn close(&self, name: &str);

    #[lists]
    fn list(&self) -> Vec<String>;
}

#[session_test(crate = facade::harness)]
async fn borrowed_arguments_are_captured(own: Own) {
    own.open("a").await;
    own.open_later("b").await;
    own.open_joined("c", &String::from("d")).await;
    own.open_unbounded("e").await;
    assert_eq!(own.list(), ["a", "b", "cd", "e"]);
}

#[session_test(crate = "facade::harness", flavor = "multi_thread", timeout = "30s")]
async fn a_proxy_from_another_crate_records(sessions: Sessions, scope: Scope) {
    let gate = inject!(sessions, open).hold_after();
    let opener = sessions.clone();
    scope.spawn(async move { opener.open("held").await });
    gate.reached().await.unwrap();
    assert_eq!(Proxy::owned(&sessions), ["held"]);
}

#[session_test(crate = facade::harness, env(GREETING = "hello"))]
fn runs_in_a_process_of_its_own(project: ProjectDir) -> Result<(), Box<dyn std::error::Error>> {
    project.write("greeting", std::env::var("GREETING")?);
    assert_eq!(
        wait_for_file("greeting").containing("hello").blocking()?,
        "hello"
    );
    Ok(())
}

#[cfg(feature = "interpose")]
facade::harness::interpose!();

#[cfg(feature = "interpose")]
#[session_test(crate = facade::harness)]
fn has_a_clock_of_its_own(clock: Clock) {
    clock.intercept();
    clock.set(std::time::UNIX_EPOCH);
    assert_eq!(std::time::SystemTime::now(), std::time::UNIX_EPOCH);
}
