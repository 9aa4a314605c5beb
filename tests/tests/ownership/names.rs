//! `unique` names lead back to their test, and `try_fixture` to its proxy.

use std::sync::OnceLock;
use std::thread;

use session_test::prelude::*;
use session_test_tests::Sandbox;

#[session_test]
fn a_name_is_found_in_any_text_and_from_any_thread(scope: Scope) {
    let name = scope.unique("user");
    for text in [
        name.clone(),
        format!("{name}7"),
        format!("GET /{name}_x?a=1"),
    ] {
        let found = thread::spawn(|| Scope::for_name(text)).join().unwrap();
        assert_eq!(found.unwrap().test_name(), scope.test_name());
    }
    for text in ["", "user", &name[..name.len() - 1]] {
        assert!(Scope::for_name(text).is_none(), "{text:?}");
    }
}

#[session_test]
fn no_name_starts_another(scope: Scope) {
    let names: Vec<_> = (0..1_200).map(|_| scope.unique("user")).collect();
    for name in &names[..120] {
        let starting_so = names.iter().filter(|other| other.starts_with(name));
        assert_eq!(starting_so.count(), 1, "{name}");
    }
}

static EARLIER: OnceLock<String> = OnceLock::new();

#[session_test]
#[ignore = "a subject"]
fn a_has_a_name(scope: Scope) {
    EARLIER.set(scope.unique("user")).unwrap();
}

#[session_test]
#[ignore = "a subject"]
fn b_looks_for_it(scope: Scope) {
    let earlier = EARLIER.get().unwrap();
    assert!(Scope::for_name(earlier).is_none());
    let both = format!("{earlier} {}", scope.unique("user"));
    assert_eq!(
        Scope::for_name(both).unwrap().test_name(),
        scope.test_name()
    );
}

#[test]
fn the_name_of_an_ended_test_leads_nowhere() {
    let launch = Sandbox::new().launch(&["names::a_has_a_name", "names::b_looks_for_it"]);
    launch.one_at_a_time().run().passed();
}

#[session_test]
async fn try_fixture_gives_only_what_is_set_up(scope: Scope) {
    assert!(scope.try_fixture::<ProjectDir>().is_none());
    let project = scope.fixture::<ProjectDir>().await.unwrap();
    assert_eq!(*scope.try_fixture::<ProjectDir>().unwrap(), *project);
}
