//! Calls of a `creates` method that create nothing.

use std::collections::BTreeSet;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use session_test::prelude::*;
use session_test::track;

enum Command {
    Start,
    Read,
    Stop,
}

#[derive(Default)]
struct Board(Mutex<BTreeSet<String>>);

#[track(
    id = String,
    creates(run, claims = matches!(command, Command::Start).then_some(name)),
    closes(run, id = matches!(command, Command::Stop).then_some(name)),
    creates(enter, claims = name),
    creates(try_to_enter, claims = name),
    closes(stop),
)]
impl Board {
    async fn run(&self, name: &str, command: Command) {
        match command {
            Command::Start => _ = self.0.lock().unwrap().insert(name.to_owned()),
            Command::Read => pending().await,
            Command::Stop => _ = self.0.lock().unwrap().remove(name),
        }
    }

    fn enter(&self, name: &str) -> Option<()> {
        (name != "banned").then(|| _ = self.0.lock().unwrap().insert(name.to_owned()))
    }

    fn try_to_enter(&self, name: &str) -> Result<Option<()>, String> {
        Ok(self.enter(name))
    }

    fn stop(&self, name: &str) {
        assert!(self.0.lock().unwrap().remove(name));
    }
}

#[session_test(deny_leaks)]
async fn a_call_that_claims_nothing_may_be_dropped(scope: Scope) {
    let board = scope.manage(Arc::new(Board::default()));
    board.run("a", Command::Start).await;
    let read = tokio::time::timeout(Duration::from_millis(1), board.run("b", Command::Read));
    read.await.unwrap_err();
    assert_eq!(scope.sessions::<String>(), ["a"]);
    board.run("a", Command::Stop).await;
}

#[session_test]
fn none_is_a_refusal(scope: Scope) {
    let board = scope.manage(Arc::new(Board::default()));
    assert_eq!([board.enter("banned"), board.enter("a")], [None, Some(())]);
    assert_eq!(board.try_to_enter("banned"), Ok(None));
    assert_eq!(board.try_to_enter("b"), Ok(Some(())));
    assert_eq!(scope.sessions::<String>(), ["a", "b"]);
}

#[session_proxy(manager = Board, id = String)]
impl Entries {
    #[per_test]
    fn default() -> Board;

    #[creates(claims = name)]
    fn try_to_enter(&self, name: &str) -> Result<Option<()>, String>;

    #[closes]
    fn stop(&self, name: &str);
}

#[session_test]
fn none_is_a_refusal_through_a_proxy(entries: Entries) {
    assert_eq!(entries.try_to_enter("banned"), Ok(None));
    assert_eq!(Proxy::owned(&entries), [""; 0]);
}

#[session_test]
fn two_armed_faults_fail_one_call_each(entries: Entries) {
    inject!(entries, try_to_enter).fail("first".to_owned());
    inject!(entries, try_to_enter).fail("second".to_owned());
    let results = ["a", "b", "c"].map(|name| entries.try_to_enter(name));
    assert_eq!(
        results,
        [Err("first".into()), Err("second".into()), Ok(Some(()))]
    );
}
