//! `isolate` and `env(…)`.

use std::path::PathBuf;
use std::process::{self, Command};
use std::{env, fs, future, thread};

use anyhow::Result;
use rstest::rstest;
use session_test::prelude::*;
use session_test_tests::subject::outside;
use session_test_tests::{Sandbox, assert_has, assert_has_all};

use crate::sys;

#[session_test(isolate)]
fn home_and_the_rest_lie_inside_the_project_dir(project: ProjectDir) -> Result<()> {
    assert_eq!(env::current_dir()?, *project);
    let xdg = [
        "CACHE_HOME",
        "CONFIG_HOME",
        "DATA_HOME",
        "STATE_HOME",
        "RUNTIME_DIR",
    ]
    .map(|name| format!("XDG_{name}"));
    for name in xdg.iter().map(String::as_str).chain(["HOME", "TMPDIR"]) {
        let dir = PathBuf::from(env::var(name)?);
        assert!(dir.starts_with(&project), "{name} is {dir:?}");
        assert!(dir.is_dir(), "{name} is {dir:?}");
    }
    Ok(())
}

#[session_test(env(GREETING = "grüß dich", HOME = "/nowhere"))]
async fn variables_reach_what_interposition_cannot() -> Result<()> {
    assert!(env::vars_os().any(|(name, value)| name == "HOME" && value == "/nowhere"));
    assert_eq!(
        Command::new("printenv").arg("GREETING").output()?.stdout,
        "grüß dich\n".as_bytes()
    );
    Ok(())
}

#[session_test(isolate)]
#[should_panic(expected = "out of range: 7")]
async fn an_expected_panic_passes() {
    panic!("out of range: {}", 7);
}

#[rstest]
#[case::first(1)]
#[case::second(2)]
#[session_test::test(env(MODE = "cases"))]
async fn each_case_has_a_process(#[case] number: u8, #[ignore] scope: Scope) {
    assert_eq!(env::var("MODE").unwrap(), "cases");
    assert!(env::args().any(|argument| argument == scope.test_name()));
    assert_has(scope.test_name(), &format!("case_{number}"));
}

#[session_test(isolate)]
fn the_child_is_not_told_to_run_ignored_tests_unless_the_parent_was() {
    // The report's command to run the test again is made from these arguments.
    let asks = |arguments: Vec<u8>| String::from_utf8_lossy(&arguments).contains("ignored\0");
    let [own, parent] = [process::id(), std::os::unix::process::parent_id()]
        .map(|id| asks(fs::read(format!("/proc/{id}/cmdline")).unwrap()));
    assert_eq!(own, parent);
}

#[session_test(isolate)]
fn a_run_that_the_test_starts_is_not_taken_for_its_process(scope: Scope) -> Result<()> {
    if env::var_os("NESTED").is_some() {
        anyhow::bail!("the nested run's failure");
    }
    let nested = Command::new(env::current_exe()?)
        .args(["--exact", scope.test_name()])
        .env("NESTED", "1")
        .output()?;
    assert_has_all(
        String::from_utf8(nested.stdout)?,
        &["the nested run's failure", "1 failed"],
    );
    Ok(())
}

mod subjects {
    use super::*;

    fn begin(project: &ProjectDir) {
        // The first subject to come is the one that is looked at.
        let _ = std::os::unix::fs::symlink(project, outside().join("project"));
        println!("before the end");
    }

    #[session_test(isolate)]
    #[ignore = "a subject"]
    fn prints(project: ProjectDir) {
        begin(&project);
        fs::write(outside().join("process"), process::id().to_string()).unwrap();
        println!("on stdout");
        eprintln!("on stderr");
        print!("unfinished line");
    }

    #[session_test(isolate)]
    #[ignore = "a subject"]
    fn panics(project: ProjectDir) {
        begin(&project);
        panic!("on purpose");
    }

    #[session_test(isolate)]
    #[ignore = "a subject"]
    async fn returns_an_error() -> Result<()> {
        anyhow::bail!("no such session")
    }

    #[session_test(isolate)]
    #[should_panic(expected = "this")]
    #[ignore = "a subject"]
    fn panics_with_another_message() {
        panic!("something else");
    }

    #[session_test(isolate)]
    #[should_panic]
    #[ignore = "a subject"]
    fn does_not_panic() {}

    #[session_test(isolate, timeout = "100ms")]
    #[should_panic]
    #[ignore = "a subject"]
    async fn hangs() {
        future::pending::<()>().await;
    }

    #[session_test(isolate, timeout = "100ms")]
    #[ignore = "a subject"]
    fn blocks() {
        loop {
            thread::park();
        }
    }

    #[session_test(isolate)]
    #[ignore = "a subject"]
    fn fails_in_teardown(scope: Scope) {
        scope.defer(async { Err::<(), _>("cannot drop the table") });
    }

    #[session_test(isolate)]
    #[should_panic]
    #[ignore = "a subject"]
    fn aborts(project: ProjectDir) {
        begin(&project);
        process::abort();
    }

    #[session_test(isolate)]
    #[ignore = "a subject"]
    fn is_killed() {
        sys::raise(libc::SIGKILL);
    }

    #[session_test(isolate, timeout = "5s", teardown_timeout = "100ms")]
    #[ignore = "a subject"]
    fn is_stopped() {
        sys::raise(libc::SIGSTOP);
    }

    #[session_test(isolate)]
    #[ignore = "a subject"]
    fn exits() {
        process::exit(2);
    }

    #[session_test(isolate)]
    #[ignore = "a subject"]
    fn exits_without_hooks() {
        sys::exit_at_once(0);
    }

    #[test]
    #[ignore = "a subject"]
    fn is_not_listed_by_its_name() {
        thread::Builder::new()
            .name("unlisted".into())
            .spawn(prints)
            .unwrap()
            .join()
            .unwrap();
    }

    #[session_test(isolate)]
    #[ignore = "a subject"]
    fn leaves_a_process() -> Result<()> {
        let id = Command::new("sleep").arg("100").spawn()?.id();
        Ok(fs::write(outside().join("process"), id.to_string())?)
    }
}

#[test]
fn the_body_runs_once_in_another_process_and_only_its_own_output_is_shown() -> Result<()> {
    let sandbox = Sandbox::new();
    let run = sandbox
        .launch(&["isolate::subjects::prints"])
        .arg("--show-output")
        .start();
    let id = run.id();
    let outcome = run.wait();
    outcome.passed();
    for once in [
        "on stdout",
        "on stderr",
        "unfinished line",
        "running 1 test",
        "test result",
    ] {
        assert_eq!(outcome.stdout.matches(once).count(), 1, "{once}\n{outcome}");
    }
    let own = fs::read_to_string(sandbox.outside().join("process"))?;
    assert_ne!(own, id.to_string());
    assert!(!sandbox.outside().join("project").exists());
    Ok(())
}

#[test]
fn an_ignored_test_stays_ignored() -> Result<()> {
    let output = Command::new(env::current_exe()?)
        .args(["--exact", "isolate::subjects::aborts"])
        .output()?;
    assert_has(String::from_utf8(output.stdout)?, "0 failed; 1 ignored");
    Ok(())
}

#[rstest]
#[case("panics", &["before the end", "on purpose"])]
#[case("returns_an_error", &["no such session"])]
#[case("panics_with_another_message", &["something else"])]
#[case("does_not_panic", &["should panic"])]
#[case("hangs", &["timed out"])]
#[case("blocks", &["timed out"])]
#[case("fails_in_teardown", &["cannot drop the table"])]
#[case("aborts", &["before the end", "SIGABRT"])]
#[case("is_killed", &["SIGKILL"])]
#[case("exits", &["in the middle of the test", "exit status: 2"])]
#[case("exits_without_hooks", &["in the middle of the test", "exit status: 0"])]
#[case("is_not_listed_by_its_name", &["never ran `unlisted`"])]
fn a_failure_is_carried_over_and_spares_the_neighbour(
    #[case] subject: &str,
    #[case] says: &[&str],
) {
    let subject = format!("isolate::subjects::{subject}");
    let neighbour = "isolate::subjects::prints";
    let outcome = Sandbox::new().run(&[&subject, neighbour]);
    assert_has_all(outcome.failure(), says);
    outcome.test_passed(neighbour);
}

#[rstest]
#[case("panics")]
#[case("aborts")]
fn a_failure_has_one_report_which_names_the_kept_dir(#[case] subject: &str) -> Result<()> {
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&[&format!("isolate::subjects::{subject}")]);
    let dir = sandbox.outside().join("project").canonicalize()?;
    assert_has(outcome.failure(), dir.to_str().unwrap());
    let reports = outcome.failure().matches("cargo test -p").count();
    assert_eq!(reports, 1, "{outcome}");
    Ok(())
}

#[test]
fn a_process_that_stops_responding_is_given_up() {
    let outcome = Sandbox::new()
        .launch(&["isolate::subjects::is_stopped"])
        .env("SESSION_TEST_TIMEOUT_SCALE", "0.2")
        .run();
    assert_has_all(outcome.failure(), &["timed out", "no longer responds"]);
}

#[test]
fn a_process_that_the_test_leaves_is_stopped() -> Result<()> {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["isolate::subjects::leaves_a_process"])
        .passed();
    let id = fs::read_to_string(sandbox.outside().join("process"))?;
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
    assert!(stat.is_empty() || stat.contains(") Z "), "{stat}");
    Ok(())
}

/// The parent holds this lock, and the child waits for it.
#[session_test(isolate = "process")]
#[serial_test::file_serial]
#[ignore = "a subject"]
fn is_wrapped_in_a_file_lock() {}

#[test]
fn a_process_that_never_reaches_its_test_is_given_up() {
    let outcome = Sandbox::new()
        .launch(&["isolate::is_wrapped_in_a_file_lock"])
        .env("SESSION_TEST_TIMEOUT_SCALE", "0.05")
        .run();
    assert_has_all(outcome.failure(), &["did not reach the test", "`lock = "]);
}
