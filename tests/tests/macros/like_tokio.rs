//! What works under `#[tokio::test]` or `#[test]` works unchanged.

use std::cell::Cell;
use std::process::{ExitCode, Termination};
use std::rc::Rc;
use std::time::Duration;

use session_test::prelude::*;
use tokio::runtime::{Handle, RuntimeFlavor};

#[session_test]
async fn the_body_need_not_be_send() {
    let count = Rc::new(Cell::new(0));
    tokio::task::yield_now().await;
    count.set(1);
    assert_eq!(count.get(), 1);
    assert_eq!(
        Handle::current().runtime_flavor(),
        RuntimeFlavor::CurrentThread
    );
}

#[session_test(flavor = "multi_thread", worker_threads = 3, name = "three")]
async fn the_runtime_is_as_asked() {
    assert_eq!(Handle::current().metrics().num_workers(), 3);
    assert_eq!(Handle::current().name(), Some("three"));
    assert_eq!(tokio::task::block_in_place(|| 1), 1);
}

#[derive(Clone)]
struct Local(u8);

impl Fixture for Local {
    #[expect(clippy::future_not_send)]
    async fn setup(_: &Scope) -> Result<Self, session_test::BoxError> {
        let value = Rc::new(6);
        Ok(Self(*tokio::task::spawn_local(async { value }).await?))
    }
}

#[session_test(flavor = "local")]
async fn the_local_flavor_spawns_what_is_not_send(Local(from_set_up): Local) {
    assert_eq!(from_set_up, 6);
    let value = Rc::new(7);
    assert_eq!(
        tokio::task::spawn_local(async move { *value })
            .await
            .unwrap(),
        7
    );
}

#[session_test(start_paused = true)]
async fn paused_time_skips_ahead() {
    let start = tokio::time::Instant::now();
    tokio::time::sleep(Duration::from_secs(9 * 3600)).await;
    assert_eq!(start.elapsed(), Duration::from_secs(9 * 3600));
}

#[session_test]
async fn tools_see_the_running_test() {
    fn here() {}
    assert_eq!(
        std::thread::current().name(),
        Some("like_tokio::tools_see_the_running_test")
    );
    let function = std::any::type_name_of_val(&here).replace("::{{closure}}", "");
    assert_eq!(
        function,
        "macros::like_tokio::tools_see_the_running_test::here"
    );
    // The snapshot is found by the function's name.
    insta::assert_snapshot!("named after the test");
}

#[session_test]
async fn a_large_future_fits_as_it_does_under_tokio() {
    #[expect(clippy::large_stack_arrays)]
    let buffer = [1_u8; 300_000];
    tokio::task::yield_now().await;
    assert_eq!(std::hint::black_box(&buffer)[299_999], 1);
}

#[derive(Clone)]
struct Pair(u8, u8);

impl Fixture for Pair {
    async fn setup(_: &Scope) -> Result<Self, session_test::BoxError> {
        Ok(Self(1, 2))
    }
}

#[session_test]
async fn parameters_are_patterns(
    Pair(body, run): Pair,
    mut scope: Pair,
    _: Clock,
    #[cfg(any())] absent: Undefined,
) {
    #![allow(non_snake_case)]
    let SPEC = 3;
    scope.0 += SPEC;
    assert_eq!(body, 1);
    assert_eq!(run, 2);
    assert_eq!(scope.0, 4);
}

#[session_test]
async fn returns_a_boxed_error() -> Result<(), Box<dyn std::error::Error>> {
    assert_eq!("7".parse::<u8>()?, 7);
    Ok(())
}

#[session_test]
fn returns_any_termination(Pair(one, _): Pair) -> impl Termination {
    if one == 1 {
        return ExitCode::SUCCESS;
    }
    ExitCode::FAILURE
}

#[should_panic(expected = "above")]
#[session_test]
async fn should_panic_above() {
    panic!("above");
}

#[session_test]
#[should_panic = "below"]
fn should_panic_below() {
    panic!("below");
}

#[session_test]
#[cfg_attr(test, should_panic(expected = "conditional"))]
async fn should_panic_by_cfg_attr() {
    panic!("conditional");
}
