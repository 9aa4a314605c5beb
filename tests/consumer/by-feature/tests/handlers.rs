//! Runs with plain `cargo test`, as the package's dev-dependency on itself turns the feature on.

use std::sync::Mutex;

use by_feature::{USERS, Users, log_in};
use session_test::prelude::*;

#[session_proxy(manager = &'static Mutex<Users>, id = String)]
impl Logins {
    #[shared]
    fn start() -> &'static Mutex<Users> {
        log_in("there from the start");
        &USERS
    }

    #[closes]
    fn remove(&self, name: &str) {
        self.lock().unwrap().remove(name);
    }
}

#[session_test]
fn owns_and_sees_only_what_its_handler_creates(logins: Logins) {
    assert_eq!(log_in("ada"), ["ada"]);
    assert_eq!(Proxy::owned(&logins), ["ada"]);
}
