//! A manager of the test's own, all of whose sessions are the test's.

use std::sync::Mutex;

use session_test::prelude::*;
use session_test_tests::Sandbox;
use session_test_tests::subject::log;

/// Each session and its parent, oldest first.
#[derive(Default)]
struct Manager(Mutex<Vec<Session>>);

#[derive(Clone)]
struct Session {
    name: String,
    parent: Option<String>,
}

impl Manager {
    fn open(&self, name: &str, parent: Option<&str>) -> String {
        self.0.lock().unwrap().push(Session {
            name: name.to_owned(),
            parent: parent.map(str::to_owned),
        });
        name.to_owned()
    }

    /// Closes its parent with it, and fails for a session that is not there.
    fn close(&self, name: &str) -> Result<(), &'static str> {
        log(format!("close {name}"));
        let mut sessions = self.0.lock().unwrap();
        let position = sessions.iter().position(|session| session.name == name);
        match name {
            "stuck" => return Err("it is stuck"),
            "archived" | "aside" => return Ok(()),
            _ => {}
        }
        let closed = sessions.remove(position.ok_or("not found")?);
        sessions.retain(|session| closed.parent.as_ref() != Some(&session.name));
        Ok(())
    }

    fn put_aside(&self, name: &str) {
        self.0
            .lock()
            .unwrap()
            .retain(|session| session.name != name);
    }

    async fn sessions(&self) -> Result<Vec<Session>, &'static str> {
        Ok(self.0.lock().unwrap().clone())
    }
}

#[session_proxy(manager = Manager, id = String)]
impl Own {
    #[per_test(owns_all)]
    fn default() -> Manager;
    #[creates]
    fn open(&self, name: &str, parent: Option<&str>) -> String;
    #[closes]
    fn close(&self, name: &str) -> Result<(), &'static str>;
    #[suspends]
    fn put_aside(&self, name: &str);
    #[lists(id = |session| &session.name)]
    async fn sessions(&self) -> Result<Vec<Session>, &'static str>;
    #[shutdown]
    fn stop(_manager: &Manager) {
        log("stop");
    }
}

#[session_test]
#[ignore = "a subject"]
async fn mixes_sessions(own: Own) {
    let manager = Proxy::manager(&own);
    manager.open("unrecorded", None);
    manager.open("parent", None);
    manager.open("child", Some("parent"));
    own.open("archived", None);
    own.put_aside(&own.open("aside", None));
    Proxy::disown(&own, &own.open("disowned", None));
    manager.close(&own.open("closed directly", None)).unwrap();
    assert_eq!(own.sessions().await.unwrap().len(), 5);
}

#[test]
fn teardown_closes_each_listed_session_once_before_the_shutdown() {
    Sandbox::new()
        .run(&["owns_all::mixes_sessions"])
        .passed()
        .logged(&[
            "close closed directly",
            "close aside",
            "close archived",
            "close child",
            "close unrecorded",
            "stop",
        ]);
}

#[session_test]
#[ignore = "a subject"]
async fn panics_after_finish(own: Own, scope: Scope) {
    let second = Own::wrap(&scope, Manager::default());
    Proxy::manager(&second).open("early", None);
    Proxy::finish(second).await;
    Proxy::manager(&own).open("a", None);
    Proxy::manager(&own).open("stuck", None);
    panic!("boom");
}

#[test]
fn it_does_so_however_the_test_ends() {
    let run = Sandbox::new().run(&["owns_all::panics_after_finish"]);
    run.failed("boom")
        .says(r#"closing Own "stuck": it is stuck"#)
        .logged(&["close early", "stop", "close stuck", "close a", "stop"]);
}

#[session_test(deny_leaks)]
#[ignore = "a subject"]
fn leaks(own: Own) {
    Proxy::manager(&own).open("a", None);
}

#[test]
fn an_unrecorded_session_is_a_leak_too() {
    let run = Sandbox::new().run(&["owns_all::leaks"]);
    run.failed("the body left 1 session open")
        .says(r#"Own "a", from `#[per_test(owns_all)]`"#)
        .logged(&["close a", "stop"]);
}
