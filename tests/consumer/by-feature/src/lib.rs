//! A manager behind a mutex, whose integration tests own what its handler creates.

use std::sync::{Mutex, PoisonError};

/// The one table of the process.
pub static USERS: Mutex<Users> = Mutex::new(Users(Vec::new()));

/// Those who are logged in.
#[derive(Debug)]
pub struct Users(Vec<String>);

#[cfg_attr(
    feature = "track",
    session_test::track(id = String, creates(add, claims = name), closes(remove), lists(names))
)]
impl Users {
    fn add(&mut self, name: &str) {
        self.0.push(name.to_owned());
    }

    /// Logs a user out.
    pub fn remove(&mut self, name: &str) {
        self.0.retain(|known| known != name);
    }

    #[must_use]
    fn names(&self) -> Vec<String> {
        self.0.clone()
    }
}

/// A handler: logs a user in, and returns who is there.
pub fn log_in(name: &str) -> Vec<String> {
    let mut users = USERS.lock().unwrap_or_else(PoisonError::into_inner);
    users.add(name);
    users.names()
}
