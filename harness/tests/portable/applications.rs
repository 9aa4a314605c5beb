//! An application whose handlers call a concrete manager, and log.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::thread;

use session_test::prelude::*;

static MANAGER: Manager = Manager(Mutex::new(BTreeSet::new()));

struct Manager(Mutex<BTreeSet<String>>);

#[session_test::track(id = String, creates(create, owner = user), closes(close))]
impl Manager {
    fn create(&self, user: &str) -> String {
        self.0.lock().unwrap().insert(user.to_owned());
        user.to_owned()
    }

    fn close(&self, id: &str) {
        self.0.lock().unwrap().remove(id);
    }
}

#[session_proxy(manager = &'static Manager, id = String)]
impl Logins {
    #[shared]
    fn start() -> &'static Manager {
        &MANAGER
    }

    #[closes]
    fn close(&self, id: &str);
}

#[session_test]
fn a_handlers_session_is_the_tests_on_any_thread(logins: Logins, scope: Scope) {
    let user = scope.unique("ada");
    let id = thread::spawn(move || MANAGER.create(&user)).join().unwrap();
    assert_eq!(Proxy::owned(&logins), [id]);
}

#[cfg(feature = "tracing")]
#[session_test]
async fn a_tasks_event_is_in_the_tests_logs(logs: session_test::Logs) {
    tokio::spawn(async { tracing::warn!(items = 20, "the cart is full") });
    let record = logs.wait_for("cart is full").await.unwrap();
    assert_eq!(record.field("items"), Some("20"));
}
