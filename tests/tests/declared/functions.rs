//! Managers that are functions over a static.

use session_test::prelude::*;
use session_test::track;
use session_test_tests::Sandbox;
use session_test_tests::subject::{log, wait_for_log};

mod names {
    use std::collections::BTreeSet;
    use std::sync::Mutex;

    use super::*;

    pub static NAMES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

    #[track(id = String, creates(claims = name), cleanup = unregister, exists(is_registered))]
    pub fn register(name: &str) {
        NAMES.lock().unwrap().insert(name.to_owned());
    }

    /// It names no cleanup, so the module's close is found.
    #[track(id = String, creates)]
    pub async fn register_guest<T: ToString>(number: T) -> String {
        let name = format!("guest {}", number.to_string());
        NAMES.lock().unwrap().insert(name.clone());
        name
    }

    #[track(id = String, closes)]
    pub fn unregister(name: &str) {
        assert!(NAMES.lock().unwrap().remove(name));
        log(format!("unregister {name}"));
    }

    fn is_registered(name: &str) -> bool {
        NAMES.lock().unwrap().contains(name)
    }

    #[track(id = String, lists)]
    pub fn registered() -> Vec<String> {
        NAMES.lock().unwrap().iter().cloned().collect()
    }

    /// Another type of id, and so another manager.
    #[track(id = (String, u8), creates(claims = (group.to_owned(), member)), cleanup = |(group, member)| leave(group, *member))]
    pub fn join(group: &str, member: u8) {
        assert!(!group.is_empty() && member > 0);
    }

    fn leave(group: &str, member: u8) {
        log(format!("leave {group} {member}"));
    }
}

/// Has the same ids as `names`.
mod ports {
    use super::*;

    #[track(id = String, creates(claims = name), cleanup = unbind)]
    pub fn bind(name: impl Into<String>) {
        drop(name.into());
    }

    async fn unbind(name: String) -> Result<(), String> {
        log(format!("unbind {name}"));
        Ok(())
    }
}

#[session_test]
#[ignore = "a subject"]
async fn registers(scope: Scope) {
    names::NAMES.lock().unwrap().insert("root".into());
    names::register("root");
    names::register("ada");
    names::register_guest(1).await;
    names::join("admins", 7);
    ports::bind("ada");
    assert_eq!(names::registered(), ["ada", "guest 1"]);
    assert_eq!(scope.sessions::<String>(), ["ada", "guest 1", "ada"]);
}

#[test]
fn the_functions_of_a_module_with_one_type_of_id_are_one_manager() {
    let run = Sandbox::new().run(&["functions::registers"]);
    run.passed().logged(&[
        "unbind ada",
        "leave admins 7",
        "unregister guest 1",
        "unregister ada",
    ]);
}

#[session_test]
#[ignore = "a subject"]
async fn owns_a_name() {
    names::register("ada");
    log("owned");
    wait_for_log("done").await;
}

#[session_test]
#[ignore = "a subject"]
async fn takes_the_same_name(scope: Scope) {
    scope.defer(async { log("done") });
    wait_for_log("owned").await;
    assert_eq!(names::registered(), [""; 0]);
    names::register("ada");
}

#[test]
fn neighbours_are_hidden_and_guarded() {
    let run = Sandbox::new().run(&["functions::takes_the_same_name", "functions::owns_a_name"]);
    run.failed("interference")
        .test_passed("functions::owns_a_name");
}

struct Hub;

#[track(id = u32, creates(join, claims = id), closes(leave))]
impl Hub {
    fn join(id: u32) {
        log(format!("join {id}"));
    }

    fn leave(id: u32) {
        log(format!("leave {id}"));
    }
}

struct Lobby;

impl Lobby {
    #[track(id = u64, creates(claims = id), cleanup = Self::exit)]
    fn enter(id: u64) {
        log(format!("enter {id}"));
    }

    #[track(id = u64, creates(claims = id))]
    fn sneak_in(id: u64) {
        log(format!("sneak in {id}"));
    }

    #[track(id = u64, closes)]
    fn exit(id: u64) {
        log(format!("exit {id}"));
    }
}

#[session_test]
#[ignore = "a subject"]
fn uses_associated_functions() {
    Hub::join(1);
    Hub::join(2);
    Hub::leave(1);
    Lobby::enter(3);
}

#[test]
fn associated_functions_are_one_manager_too() {
    let run = Sandbox::new().run(&["functions::uses_associated_functions"]);
    run.passed().logged(&[
        "join 1", "join 2", "leave 1", "enter 3", "exit 3", "leave 2",
    ]);
}

#[session_test]
#[ignore = "a subject"]
fn has_a_close_that_cannot_be_found() {
    Lobby::sneak_in(4);
}

#[test]
fn an_associated_close_that_nothing_names_fails_with_the_cure() {
    let run = Sandbox::new().run(&["functions::has_a_close_that_cannot_be_found"]);
    run.failed("teardown failed").says("`cleanup = Self::exit`");
}
