//! A manager that acts before it returns its future.

use std::borrow::Cow;
use std::future::ready;
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Mutex;

use session_test::prelude::*;
use session_test_tests::Sandbox;
use session_test_tests::subject::log;

#[derive(Default)]
struct Actor(Mutex<Vec<String>>);

impl Actor {
    fn open(
        &self,
        name: &str,
        copies: u32,
    ) -> Pin<Box<dyn Future<Output = io::Result<String>> + Send>> {
        let id = name.repeat(copies as usize);
        self.0.lock().unwrap().push(id.clone());
        Box::pin(ready(Ok(id)))
    }

    fn names(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

#[session_proxy(manager = Actor, id = String)]
impl Actors {
    #[per_test]
    fn default() -> Actor;

    #[creates]
    fn open(
        &self,
        name: &str,
        copies: u32,
    ) -> Pin<Box<dyn Future<Output = io::Result<String>> + Send>>;

    #[creates]
    fn open_opaquely(&self, name: String) -> impl Future<Output = io::Result<String>> + use<> {
        Proxy::manager(self).open(&name, 1)
    }

    /// Neither of these arguments can be kept while the call is held.
    #[creates]
    fn open_borrowed(
        &self,
        name: Cow<str>,
    ) -> Pin<Box<dyn Future<Output = io::Result<String>> + Send>> {
        Proxy::manager(self).open(&name, 1)
    }

    #[creates]
    fn open_unsendable(
        &self,
        name: Rc<str>,
    ) -> Pin<Box<dyn Future<Output = io::Result<String>> + Send>> {
        Proxy::manager(self).open(&name, 1)
    }

    #[creates(claims = name)]
    fn claim(&self, name: &str) -> Pin<Box<dyn Future<Output = io::Result<String>> + Send>> {
        Proxy::manager(self).open(name, 1)
    }

    #[exclusive]
    fn clear(&self) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        log("cleared");
        Box::pin(ready(()))
    }

    #[exists]
    fn has(&self, name: &str) -> bool {
        self.names().iter().any(|open| open == name)
    }

    #[cleanup]
    fn forget(&self, id: &String) {
        Proxy::manager(self)
            .0
            .lock()
            .unwrap()
            .retain(|open| open != id);
    }
}

#[session_test]
async fn an_injected_failure_comes_before_the_manager(actors: Actors) {
    inject!(actors, open).fail(io::Error::other("refused"));
    actors.open("a", 1).await.unwrap_err();
    assert_eq!(actors.names(), [""; 0]);
}

#[session_test]
async fn an_injected_hold_comes_before_the_manager(
    scope: Scope,
    actors: Actors,
) -> anyhow::Result<()> {
    let gates = [
        inject!(actors, open).hold_before(),
        inject!(actors, open_opaquely).hold_before(),
    ];
    let calls = [
        scope.spawn(actors.open("a", 2)),
        scope.spawn(actors.open_opaquely("b".into())),
    ];
    for gate in &gates {
        gate.reached().await?;
    }
    assert_eq!(actors.names(), [""; 0]);

    for (gate, call) in gates.into_iter().zip(calls) {
        gate.open();
        call.await??;
    }
    assert_eq!(Proxy::owned(&actors), ["aa", "b"]);
    Ok(())
}

#[session_test]
async fn a_call_that_cannot_keep_its_arguments_is_held_all_the_same(
    scope: Scope,
    actors: Actors,
) -> anyhow::Result<()> {
    let name = String::from("a");
    let gates = [
        inject!(actors, open_borrowed).hold_before(),
        inject!(actors, open_unsendable).hold_before(),
    ];
    let calls = [
        scope.spawn(actors.open_borrowed(Cow::Borrowed(&name))),
        scope.spawn(actors.open_unsendable("b".into())),
    ];
    for (gate, call) in gates.into_iter().zip(calls) {
        gate.reached().await?;
        assert!(!call.is_finished());
        gate.open();
        call.await??;
    }
    assert_eq!(Proxy::owned(&actors), ["a", "b"]);
    Ok(())
}

#[session_test]
async fn a_claim_is_checked_before_the_manager_makes_it_exist(actors: Actors) {
    actors.claim("a").await.unwrap();
    assert_eq!(Proxy::owned(&actors), ["a"]);
}

#[session_test]
#[ignore = "a subject"]
async fn clears(actors: Actors) {
    actors.clear().await;
}

#[test]
fn the_exclusive_check_comes_before_the_manager() {
    let run = Sandbox::new().run(&["eager::clears"]);
    run.failed("take `Exclusive<Actors>`").logged(&[]);
}

#[session_test]
#[ignore = "a subject"]
async fn creates_after_the_seal(scope: Scope, actors: Actors) {
    scope.defer(async move {
        let caller = actors.clone();
        let unprivileged = std::thread::spawn(move || drop(caller.open("late", 1)));
        unprivileged.join().unwrap();
        log(format!("{:?}", actors.names()));
    });
}

#[test]
fn the_seal_comes_before_the_manager() {
    let run = Sandbox::new().run(&["eager::creates_after_the_seal"]);
    run.passed().logged(&["[]"]);
}
