//! One instance of each fixture, however it is asked for.

use std::sync::Arc;

use session_test::BoxError;
use tokio::task::yield_now;

use crate::prelude::*;

#[derive(Clone)]
struct Inner(Arc<OnDrop>);

impl Fixture for Inner {
    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        log("set up inner");
        yield_now().await;
        scope.defer(async { log("undo inner") });
        Ok(Self(Arc::new(OnDrop(|| log("drop inner")))))
    }
}

#[derive(Clone)]
struct Outer {
    _own: Arc<OnDrop>,
    inner: Inner,
}

impl Fixture for Outer {
    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        let inner = scope.fixture().await?;
        scope.defer(async { log("undo outer") });
        Ok(Self {
            _own: Arc::new(OnDrop(|| log("drop outer"))),
            inner,
        })
    }
}

subjects!(
    #[session_test]
    async fn asks_in_many_ways(outer: Outer, inner: Inner, scope: Scope) {
        let again = scope.fixture::<Inner>().await.unwrap();
        assert!(Arc::ptr_eq(&inner.0, &outer.inner.0));
        assert!(Arc::ptr_eq(&inner.0, &again.0));
    }

    #[session_test]
    async fn asks_concurrently(scope: Scope) {
        let ask = |scope: Scope| {
            scope
                .clone()
                .spawn(async move { scope.fixture::<Inner>().await.unwrap() })
        };
        let (task, other, outer) = tokio::join!(
            ask(scope.clone()),
            ask(scope.clone()),
            scope.fixture::<Outer>()
        );
        let inner = outer.unwrap().inner;
        assert!(Arc::ptr_eq(&inner.0, &task.unwrap().0));
        assert!(Arc::ptr_eq(&inner.0, &other.unwrap().0));
    }
);

#[test]
fn there_is_one_instance_and_it_is_dropped_in_its_turn() {
    let subjects = ["fixtures::asks_in_many_ways", "fixtures::asks_concurrently"];
    for run in each_flavor_of(&subjects) {
        run.passed().logged(&[
            "set up inner",
            "drop outer",
            "undo outer",
            "drop inner",
            "undo inner",
        ]);
    }
}

subjects!(
    #[session_test]
    async fn gives_up_a_request(scope: Scope) {
        tokio::select! {
            biased;
            _ = scope.fixture::<Inner>() => unreachable!("its set-up yields"),
            () = async {} => {}
        }
        scope.fixture::<Inner>().await.unwrap();
    }
);

#[test]
fn the_next_request_takes_over_from_a_dropped_one() {
    for run in each_flavor("fixtures::gives_up_a_request") {
        run.passed()
            .logged(&["set up inner", "set up inner", "drop inner", "undo inner"]);
    }
}

#[derive(Clone, Debug)]
struct Hen;

impl Fixture for Hen {
    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        yield_now().await;
        scope.fixture::<Egg>().await?;
        Ok(Self)
    }
}

#[derive(Clone, Debug)]
struct Egg;

impl Fixture for Egg {
    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        yield_now().await;
        scope.fixture::<Hen>().await?;
        Ok(Self)
    }
}

subjects!(
    #[session_test]
    async fn takes_a_cycle(_hen: Hen) {}

    #[session_test(timeout = "10s")]
    async fn enters_a_cycle_from_both_ends(scope: Scope) -> anyhow::Result<()> {
        let (hen, egg) = tokio::join!(scope.fixture::<Hen>(), scope.fixture::<Egg>());
        hen?;
        egg?;
        Ok(())
    }
);

#[test]
fn a_cycle_is_an_error_and_not_a_hang() {
    let subjects = [
        "fixtures::takes_a_cycle",
        "fixtures::enters_a_cycle_from_both_ends",
    ];
    for run in each_flavor_of(&subjects) {
        run.failed("a cycle of fixtures").says("Hen").says("Egg");
    }
}

subjects!(
    #[session_test]
    async fn asks_in_a_plain_task(scope: Scope) {
        let owner = scope.clone();
        let open = scope.bind(async move { owner.fixture::<Sessions>().await.unwrap().open("a") });
        tokio::spawn(open).await.unwrap();
    }
);

#[test]
fn a_request_for_a_proxy_can_be_sent_to_another_thread() {
    for run in each_flavor("fixtures::asks_in_a_plain_task") {
        run.passed().closed_its_session();
    }
}

#[derive(Clone)]
struct Brittle {
    _own: Arc<OnDrop>,
}

impl Fixture for Brittle {
    async fn setup(_: &Scope) -> Result<Self, BoxError> {
        Ok(Self {
            _own: Arc::new(OnDrop(|| panic!("it shattered"))),
        })
    }
}

subjects!(
    #[session_test]
    async fn panics_twice(_inner: Inner, _brittle: Brittle) {
        panic!("boom");
    }
);

#[test]
fn a_fixture_that_panics_when_dropped_does_not_abort_the_run() {
    for run in each_flavor("fixtures::panics_twice") {
        run.failed("boom")
            .says("dropping the fixture Brittle")
            .says("it shattered");
        run.logged(&["set up inner", "drop inner", "undo inner"]);
    }
}
