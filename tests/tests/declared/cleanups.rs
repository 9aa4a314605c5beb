//! Which code teardown calls to close a tracked session.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use session_test::prelude::*;
use session_test::track;
use session_test_tests::Sandbox;
use session_test_tests::subject::log;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Name(String);

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Name {
    fn from(name: &str) -> Self {
        Self(name.to_owned())
    }
}

/// Declares a manager with these entries and methods, and checks that teardown logs "closed a".
macro_rules! closes {
    ($($name:ident: $id:ty, [$($entry:tt)*] { $($method:tt)* } $(and { $item:item })?;)*) => {$(
        #[allow(dead_code, reason = "teardown is to pass some closes over")]
        mod $name {
            use super::*;

            struct Manager(u8);

            #[track(id = $id, creates(open), $($entry)*)]
            impl Manager {
                fn open(&self) -> $id {
                    "a".into()
                }

                $($method)*
            }

            $($item)?

            #[session_test]
            #[ignore = "a subject"]
            fn subject(scope: Scope) {
                scope.manage(Arc::new(Mutex::new(Manager(0)))).lock().unwrap().open();
            }

            #[test]
            fn check() {
                let subject = concat!("cleanups::", stringify!($name), "::subject");
                Sandbox::new().run(&[subject]).passed().logged(&["closed a"]);
            }
        }
    )*};
}

fn closed(id: impl AsRef<str>) {
    log(format!("closed {}", id.as_ref()));
}

closes! {
    the_first_that_is_named: String, [closes(second), closes(first)] {
        fn first(&self, _id: &str) {}
        fn second(&mut self, id: &str) { closed(id) }
    };
    the_first_that_takes_only_an_id: String, [closes(kill), suspends(save), closes(close)] {
        fn kill(&self, _id: &str, _signal: u8) {}
        fn save(&self, _id: &str) {}
        async fn close(&self, id: String) -> Result<bool, String> { closed(id); Ok(true) }
    };
    one_of_two_under_cfgs: String, [closes(close)] {
        #[cfg(not(test))]
        fn close(&self, _id: &str) {}
        #[cfg(test)]
        fn close(&self, id: &str) -> &u8 { closed(id); &self.0 }
    };
    an_id_that_is_a_newtype: Name, [closes(close)] {
        fn close(&self, id: &str) { closed(id) }
    };
    an_id_that_is_a_path: PathBuf, [closes(close)] {
        fn close(&self, id: impl AsRef<Path>) { closed(id.as_ref().to_str().unwrap()) }
    };
    an_argument_that_converts: String, [closes(close)] {
        fn close(&self, id: impl Into<String>) { closed(id.into()) }
    };
    a_close_in_another_block: String, [] {} and {
        #[track(id = String, closes(close))]
        impl Manager {
            fn close(&self, id: &str) { closed(id) }
        }
    };
    a_method: String, [closes(close), cleanup = purge] {
        fn close(&self, _id: &str) {}
        async fn purge(&mut self, id: &str) { closed(id) }
    };
    a_closure: String, [closes(kill), cleanup = |manager, id| manager.kill(id, 9)] {
        async fn kill(&mut self, id: &str, _signal: u8) -> Result<(), String> { closed(id); Ok(()) }
    };
    an_async_closure: String, [cleanup = async |manager, id: String| closed(manager.ask(id).await)] {
        async fn ask(&self, id: String) -> String { id }
    };
    a_function_that_borrows_the_id: String, [cleanup = purge] {} and {
        fn purge(_: &Manager, id: &str) { closed(id) }
    };
    a_method_of_another_block: String, [cleanup = Self::purge] {} and {
        impl Manager {
            async fn purge(&self, id: String) { closed(id) }
        }
    };
}

trait Store {
    type Key;
    fn insert(&self) -> Self::Key;
    fn delete(&self, key: &Self::Key) -> Result<(), String>;
}

struct Refusing(#[expect(dead_code, reason = "it gives the type a size")] u8);

#[track(id = Self::Key, creates(insert), closes(delete))]
impl Store for Refusing {
    type Key = u16;

    fn insert(&self) -> Self::Key {
        7
    }

    fn delete(&self, key: &Self::Key) -> Result<(), String> {
        Err(format!("{key} is in use"))
    }
}

#[session_test]
#[ignore = "a subject"]
fn has_a_close_that_fails(scope: Scope) {
    scope.manage(Arc::new(Refusing(0))).insert();
}

#[test]
fn a_close_that_fails_fails_the_test() {
    let run = Sandbox::new().run(&["cleanups::has_a_close_that_fails"]);
    run.failed("closing Refusing 7: 7 is in use");
}

struct Chat(#[expect(dead_code, reason = "it gives the type a size")] u8);

#[track(id = u32, creates(open_room, claims = id), closes(close_room))]
#[track(id = u32, creates(add_user, claims = id), closes(remove_user))]
impl Chat {
    fn open_room(&self, id: u32) {
        assert!(id > 0);
    }

    fn close_room(&self, id: u32) {
        log(format!("close room {id}"));
    }

    fn add_user(&self, id: u32) {
        assert!(id > 0);
    }

    fn remove_user(&self, id: u32) {
        log(format!("remove user {id}"));
    }
}

#[session_test]
#[ignore = "a subject"]
fn has_two_kinds_with_one_id(scope: Scope) {
    let chat = scope.manage(Arc::new(Chat(0)));
    chat.open_room(1);
    chat.add_user(1);
}

#[test]
fn two_attributes_on_one_block_are_two_kinds_of_session() {
    let run = Sandbox::new().run(&["cleanups::has_two_kinds_with_one_id"]);
    run.passed().logged(&["remove user 1", "close room 1"]);
}
