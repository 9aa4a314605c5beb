//! Needs that fixtures pass on or fail to, `#[exclusive]`, and managers of a test's own.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use session_test::prelude::*;
use session_test::{BoxError, Needs};
use session_test_tests::subject::log;
use session_test_tests::{Sandbox, assert_has};

use crate::queueing::{Lazy, Left, Pair};

#[derive(Clone, Default)]
pub struct Registry {
    open: Arc<Mutex<BTreeSet<String>>>,
    events: Arc<Mutex<Vec<String>>>,
}

impl Registry {
    pub fn open(&self, id: &str) -> String {
        self.open.lock().unwrap().insert(id.to_owned());
        id.to_owned()
    }

    pub fn close(&self, id: &str) {
        self.open.lock().unwrap().remove(id);
        self.events.lock().unwrap().push(format!("close {id}"));
    }

    pub fn ids(&self) -> Vec<String> {
        self.open.lock().unwrap().iter().cloned().collect()
    }

    fn events(&self) -> Vec<String> {
        self.events.lock().unwrap().clone()
    }
}

#[session_proxy(manager = Registry, id = String)]
impl Names {
    #[shared]
    fn start() -> Registry {
        Registry::default()
    }

    #[creates]
    fn open(&self, id: &str) -> String;

    #[closes]
    fn close(&self, id: &str);

    #[exclusive]
    fn clear(&self) {
        Proxy::manager(self).open.lock().unwrap().clear();
    }

    #[shutdown]
    fn stop(manager: &Registry) {
        manager.events.lock().unwrap().push("stop".into());
    }
}

/// A fixture that asks for a `T`, and says so beforehand if `DECLARED`.
#[derive(Clone)]
struct Nested<T, const DECLARED: bool>(T);

impl<T: Fixture, const DECLARED: bool> Fixture for Nested<T, DECLARED> {
    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        Ok(Self(scope.fixture().await?))
    }

    fn needs(needs: &mut Needs) {
        if DECLARED {
            needs.fixture::<T>();
        }
    }
}

#[derive(Clone)]
struct Port;

impl Fixture for Port {
    async fn setup(_: &Scope) -> Result<Self, BoxError> {
        Ok(Self)
    }

    fn needs(needs: &mut Needs) {
        needs.lock("port");
    }
}

#[session_test]
fn exclusive_wins_when_needs_are_merged(
    names: Names,
    alone: Nested<Nested<Exclusive<Names>, true>, true>,
) {
    assert_eq!(names.ids(), [""; 0]);
    names.open("cleared");
    names.clear();
    assert_eq!(alone.0.0.ids(), [""; 0]);
    assert_eq!(Proxy::owned(&alone.0.0), ["cleared"]);
}

#[session_test]
fn a_plain_proxy_may_go_undeclared(nested: Nested<Names, false>) {
    let id = nested.0.open("undeclared");
    assert_eq!(Proxy::owned(&nested.0), [id]);
}

macro_rules! undeclared {
    ($($name:ident: $fixture:ty;)*) => {$(
        #[session_test]
        #[ignore = "a subject"]
        fn $name(_: Nested<$fixture, false>) {}
    )*};
}

undeclared! {
    hides_exclusivity: Exclusive<Left>;
    hides_a_slot: Pair;
    hides_the_runtime: Lazy;
    hides_a_lock: Port;
}

#[test]
fn a_hidden_need_fails_with_the_line_to_add() {
    let cases = [
        (
            "needs::hides_exclusivity",
            "Exclusive<Left>",
            "exclusive use of Left",
        ),
        ("needs::hides_a_slot", "Pair", "a slot of Pair"),
        ("needs::hides_the_runtime", "Lazy", "the shared runtime"),
        (
            "needs::hides_a_lock",
            "Port",
            "exclusive use of the lock \"port\"",
        ),
    ];
    let outcome = Sandbox::new().run(&cases.map(|(subject, ..)| subject));
    for (subject, fixture, need) in cases {
        assert_has(
            outcome.failure_of(subject),
            &format!("{fixture} needs {need}"),
        );
        assert_has(
            outcome.failure_of(subject),
            &format!("add `needs.fixture::<{fixture}>();`"),
        );
    }
}

#[session_test]
#[ignore = "a subject"]
#[should_panic]
fn clears_without_asking(scope: Scope, names: Names) {
    names.open("spared");
    scope.defer({
        let manager = Proxy::manager(&names).clone();
        async move { log(manager.ids().join(" ")) }
    });
    names.clear();
}

#[test]
fn an_exclusive_method_is_refused_without_exclusivity() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&["needs::clears_without_asking"]);
    assert_has(outcome.failure(), "take `Exclusive<Names>` in this test");
    assert_eq!(sandbox.log(), ["spared"]);
}

#[session_test]
fn a_wrapped_manager_has_its_own_ledger_and_shutdown(scope: Scope, shared: Exclusive<Names>) {
    let registry = Registry::default();
    let watched = registry.clone();
    scope.defer(async move { assert_eq!(watched.events(), ["close b", "close a", "stop"]) });
    let own = Names::wrap(&scope, registry);
    own.open("a");
    own.open("b");
    own.clear();
    assert_eq!(Proxy::owned(&shared), [""; 0]);
}

#[session_test]
async fn finish_tears_a_wrapped_manager_down_once(scope: Scope) {
    let registry = Registry::default();
    let watched = registry.clone();
    scope.defer(async move { assert_eq!(watched.events(), ["close a", "stop"]) });
    let own = Names::wrap(&scope, registry.clone());
    own.open("a");
    Proxy::finish(own).await;
    assert_eq!(registry.events(), ["close a", "stop"]);
    assert_eq!(
        Arc::strong_count(&registry.open),
        2,
        "the manager has been dropped"
    );
}

#[session_test]
async fn finish_leaves_a_shared_manager_running(names: Names) {
    let id = names.open("finished");
    Proxy::finish(names.clone()).await;
    assert!(!names.ids().contains(&id));
    assert!(!names.events().contains(&"stop".to_owned()));
    assert_eq!(Proxy::owned(&names), [""; 0]);
}
