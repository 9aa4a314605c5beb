//! The program that `docs/tutorial.md` ends with.
#![allow(missing_docs, reason = "the tutorial explains it")]

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

static LOGINS: Logins = Logins {
    next: AtomicU64::new(1),
    users: Mutex::new(BTreeMap::new()),
};

struct Logins {
    next: AtomicU64,
    users: Mutex<BTreeMap<u64, String>>,
}

#[cfg_attr(
    test,
    session_test::track(id = u64, shared = &LOGINS, creates(create), closes(close), lists(ids))
)]
impl Logins {
    fn create(&self, user: &str) -> u64 {
        let id = self.next.fetch_add(1, Ordering::Relaxed);
        self.users.lock().unwrap().insert(id, user.to_owned());
        id
    }

    fn close(&self, id: u64) {
        self.users.lock().unwrap().remove(&id);
    }

    fn ids(&self) -> Vec<u64> {
        self.users.lock().unwrap().keys().copied().collect()
    }
}

pub fn log_in(user: &str) -> u64 {
    LOGINS.create(user)
}

pub fn log_out(cookie: u64) {
    LOGINS.close(cookie);
}

pub fn switch_user(old_cookie: u64, user: &str) -> u64 {
    LOGINS.close(old_cookie);
    LOGINS.create(user)
}

pub fn online() -> usize {
    LOGINS.ids().len()
}

pub fn export(cookie: u64, file: PathBuf) {
    let user = LOGINS.users.lock().unwrap()[&cookie].clone();
    std::thread::spawn(move || std::fs::write(file, user));
}

#[cfg(test)]
mod tests {
    use super::*;
    use session_test::prelude::*;

    #[session_test]
    fn exports_the_user(project: ProjectDir) {
        let cookie = log_in("ada");
        let file = project.join("export.txt");
        export(cookie, file.clone());
        wait_for_file(file).containing("ada").blocking().unwrap();
    }

    #[session_test]
    fn shows_who_is_online() {
        log_in("bob");
        assert_eq!(online(), 1);
    }

    #[session_test(deny_leaks)]
    fn switches_the_user() {
        let old = log_in("eve");
        let new = switch_user(old, "joe");
        assert_ne!(old, new);
        log_out(new);
    }
}
