//! `inject!` and gates.

use std::io;
use std::pin::Pin;
use std::time::Duration;

use session_test::condition::Reached;
use session_test::prelude::*;
use session_test::{Gate, Injection, Pass, Wait};

use crate::proxies::Sessions;
use crate::support::TestResult;

#[session_test]
fn the_nth_call_fails(sessions: Sessions) -> TestResult {
    let injection: Injection = inject!(sessions, open);
    injection.nth(2).fail(io::Error::other("full"));
    sessions.open("a")?;
    assert_eq!(sessions.open("b").unwrap_err().to_string(), "full");
    assert_eq!(Proxy::manager(&sessions).names(), ["a"]);
    Ok(())
}

#[session_test(start_paused = true)]
async fn a_call_is_delayed(sessions: Sessions) -> TestResult {
    let delay = Duration::from_secs(1000);
    let start = tokio::time::Instant::now();
    session_test::inject!(sessions, connect,).delay(delay);
    sessions.connect("a").await?;
    assert_eq!(start.elapsed(), delay);
    Ok(())
}

#[session_test]
async fn a_call_is_held_before_and_after(sessions: Sessions, scope: Scope) -> TestResult {
    let before: Gate = inject!(sessions, connect).hold_before();
    let after: Gate = inject!(sessions, connect).hold_after();
    let caller = sessions.clone();
    let call = scope.spawn(async move { caller.connect("a").await });

    before.reached().await?;
    assert!(!sessions.has("a"));
    before.open();
    after.reached().await?;
    assert_eq!(Proxy::owned(&sessions), ["a"]);
    assert!(!call.is_finished());
    after.open();
    assert_eq!(call.await??, "a");
    Ok(())
}

#[session_test]
async fn a_gate_holds_only_the_first_task(scope: Scope) -> TestResult {
    type Arrival = Pin<Box<dyn Future<Output = ()> + Send>>;
    fn arrive(hook: impl Fn() -> Arrival + Clone + Send + Sync + 'static) -> Arrival {
        hook()
    }

    let gate = scope.gate("gap");
    let first = scope.spawn(arrive(gate.hook()));
    let reached: Wait<Reached> = gate.reached();
    reached.await?;
    let second: Pass = scope.gate(String::from("gap")).pass();
    second.await;
    assert!(!first.is_finished());
    gate.open();
    Ok(first.await?)
}

#[session_test]
fn a_gate_holds_only_the_first_thread(scope: Scope) -> TestResult {
    fn shareable(hook: impl Fn() + Clone + Send + Sync + 'static) -> impl Fn() + Send {
        hook
    }

    let gate = scope.gate("gap");
    let first = scope.spawn_thread(shareable(gate.blocking_hook()));
    gate.reached().blocking()?;
    gate.pass().blocking();
    assert!(!first.is_finished());
    gate.open();
    first.join().unwrap();
    Ok(())
}
