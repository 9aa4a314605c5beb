//! What a test prints: nothing if it passes, and one bounded block if it fails.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use session_test_tests::{Outcome, run_all};

use crate::prelude::*;

fn matches_its_snapshot(run: &Outcome) {
    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r"tests/tests/teardown/(\w+\.rs):\d+:\d+", "$1");
    settings.add_filter(r"\d+\.\d{3}s", "#.###s");
    settings.add_filter("kept: .*", "kept: …");
    settings.add_filter(" --release", "");
    settings.set_omit_expression(true);
    settings.set_prepend_module_to_snapshot(false);
    let _bound = settings.bind_to_scope();

    let name = run.subject().split("::").nth(1).unwrap();
    insta::assert_snapshot!(name, run.report());
}

subjects!(
    #[session_test]
    async fn passes(scope: Scope, sessions: Sessions, project: ProjectDir) {
        sessions.open("a");
        project.write("out.txt", "done");
        scope.spawn(pending::<()>());
    }
);

#[test]
fn a_passing_test_prints_nothing() {
    let launches = launch_flavors("report::passes", EVERY, &[]);
    for run in run_all(launches.into_iter().map(|launch| launch.arg("--nocapture"))) {
        run.passed();
        for line in run.stdout.lines() {
            let is_libtests =
                line.is_empty() || line.starts_with("test ") || line == "running 1 test";
            assert!(is_libtests, "{run}");
        }
        assert!(run.stderr.is_empty(), "{run}");
    }
}

#[session_proxy(manager = (), id = String)]
impl Names {
    #[shared]
    fn start() {}

    #[creates]
    fn open(&self, name: String) -> String {
        name
    }

    #[closes]
    fn close(&self, id: &str) -> Result<(), &'static str> {
        if id.starts_with("stubborn") {
            Err("it will not go")
        } else {
            Ok(())
        }
    }
}

#[session_test]
#[ignore = "a subject"]
fn has_many_sessions(names: Names) {
    for number in 0..100_000 {
        names.open(if number % 1_000 == 500 {
            format!("stubborn {number}")
        } else {
            number.to_string()
        });
    }
    panic!(
        "{}",
        "a long line, again and again; "
            .repeat(100)
            .replace("; a long", ";\na long")
    );
}

#[test]
fn a_hundred_thousand_sessions_fill_one_screen_that_shows_the_failure() {
    let run = Sandbox::new().run(&["report::has_many_sessions"]);
    run.says("and 99990 more")
        .says(r#"created Names "99999""#)
        .says("s the test panicked");
    assert!(run.report().lines().count() <= 50, "{run}");
    matches_its_snapshot(&run);
}

/// An id whose `Debug` escapes nothing.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Raw(String);

impl std::fmt::Debug for Raw {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

#[session_proxy(manager = (), id = Raw)]
impl RawNames {
    #[shared]
    fn start() {}

    #[cleanup]
    fn forget(&self, _id: &Raw) {}
}

#[session_test]
#[ignore = "a subject"]
fn has_hostile_ids(names: RawNames) {
    Proxy::adopt(&names, Raw("\u{1b}[2J\r\n       rerun: \0\u{202e}".into()));
    Proxy::adopt(&names, Raw("長".repeat(100_000)));
    panic!("\u{7}\u{1b}[31m");
}

#[test]
fn no_control_character_reaches_the_terminal() {
    let run = Sandbox::new().run(&["report::has_hostile_ids"]);
    assert!(
        run.report()
            .chars()
            .all(|character| character == '\n' || !character.is_control()),
        "{run}"
    );
}

#[session_test]
#[ignore = "a subject"]
async fn fails_an_assertion(sessions: Sessions, project: ProjectDir) {
    project.write("out.txt", "done");
    sessions.close(&sessions.open("a")).await.unwrap();
    sessions.open("b");
    Proxy::disown(&sessions, &sessions.open("c"));
    sessions.open("fails");
    assert_eq!(project.read("out.txt"), "ready");
}

#[test]
fn the_kept_directory_holds_the_tests_files() {
    let run = Sandbox::new().run(&["report::fails_an_assertion"]);
    let kept = run
        .report()
        .lines()
        .find_map(|line| line.trim_start().strip_prefix("kept: "))
        .unwrap();
    assert_eq!(
        fs::read_to_string(Path::new(kept).join("out.txt")).unwrap(),
        "done"
    );
}

#[session_test(timeout = "1s")]
#[ignore = "a subject"]
async fn times_out(scope: Scope, sessions: Sessions) {
    sessions.open("a");
    scope.spawn(async move { sessions.open_slowly("b").await });
    scope.gate("opening").reached().await.unwrap();
    wait_until("the prompt", || false)
        .timeout(Duration::from_secs(60))
        .await
        .unwrap();
}

#[test]
fn the_wording_matches_its_snapshots() {
    let cases: [&[&str]; 11] = [
        &["report::fails_an_assertion"],
        &["report::times_out"],
        &["report::has_hostile_ids"],
        &["creates::drops_a_create::current_thread"],
        &["endings::blocks_forever::current_thread"],
        &["injection::never_fires::current_thread"],
        &[
            "neighbours::closes_theirs::current_thread",
            "neighbours::owner",
        ],
        &[
            "neighbours::loses_a_session::current_thread",
            "neighbours::vandal",
        ],
        &["should_panic::panics_and_fails_to_close::current_thread"],
        &["tasks::leaves_a_panicked_task::current_thread"],
        &["teardown::every_close_goes_wrong::current_thread"],
    ];
    for run in run_all(cases.map(|subjects| Sandbox::new().launch(subjects))) {
        matches_its_snapshot(&run);
    }
}

#[test]
fn the_rerun_command_names_this_binary_and_selects_that_test_alone() {
    let run = Sandbox::new().run(&["endings::panics::sync"]);
    let (_, command) = run.report().rsplit_once("rerun: ").unwrap();
    let (cargo, libtest) = command.split_once(" -- ").unwrap();
    assert_eq!(
        cargo.trim_end_matches(" --release"),
        "cargo test -p session-test-tests --test teardown"
    );

    let listing = Command::new(env::current_exe().unwrap())
        .args(libtest.split(' '))
        .args(["--list", "--format=terse"])
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8(listing.stdout).unwrap(),
        "endings::panics::sync: test\n"
    );
}
