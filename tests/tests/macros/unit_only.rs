//! `track` under `cfg(test)`, with tests in `tests/` that cannot see it.

use session_test_tests::assert_has_all;

use crate::package::Package;

const LIBRARY: &str = "
    #[cfg_attr(
        test,
        session_test::track(id = u32, creates)
    )]
    pub fn open() -> u32 { 1 }
";

const TESTS: &str = "
    use session_test::{Scope, test};
    #[test] async fn plain() { suite::open(); }
    #[test(deny_leaks)] fn denies_leaks() { suite::open(); }
    #[test] fn asks(scope: Scope) { suite::open(); assert!(scope.sessions::<u32>().is_empty()); }
";

#[test]
fn the_run_is_told_and_a_check_that_could_not_fail_does() {
    let package = Package::new("").file("tests/it.rs", TESTS);
    let package = package.file("src/lib.rs", LIBRARY);
    let run = package.shell("cargo test --test it");
    assert_has_all(
        &run,
        &["src/lib.rs has `track` under", "1 passed; 2 failed"],
    );
    let run = package.shell("cargo test --test it plain");
    assert_has_all(&run, &["no session is recorded here", "1 passed; 0 failed"]);

    let untracked =
        "// #[cfg_attr(test, session_test::track(id = u32, creates))]\npub fn open() {}";
    let run = package
        .file("src/lib.rs", untracked)
        .shell("cargo test --test it");
    assert!(
        run.has_succeeded && !run.text.contains("is recorded"),
        "{run}"
    );
}
