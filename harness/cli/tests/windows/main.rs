//! The program on Windows. It runs this binary's ignored tests, by way of a stand-in for cargo.

#![cfg(windows)]

use std::process::Command;
use std::{env, fs};

mod suite {
    use std::sync::atomic::{AtomicBool, Ordering};

    static IS_POLLUTED: AtomicBool = AtomicBool::new(false);

    #[test]
    #[ignore = "a subject"]
    fn bystander() {}

    #[test]
    #[ignore = "a subject"]
    fn polluter() {
        IS_POLLUTED.store(true, Ordering::SeqCst);
    }

    #[test]
    #[ignore = "a subject"]
    fn victim() {
        assert!(!IS_POLLUTED.load(Ordering::SeqCst));
    }
}

#[test]
#[ignore = "a subject"]
fn hangs() {
    loop {
        std::thread::park();
    }
}

/// Runs the program, checks its exit code, and returns what it has printed.
#[track_caller]
fn run(arguments: &str, code: i32) -> String {
    let package = tempfile::tempdir().unwrap();
    fs::write(package.path().join("Cargo.toml"), "package.name = 'shop'").unwrap();
    let suite = env::current_exe().unwrap();
    let built = suite.ancestors().nth(2).unwrap();

    let mut command = Command::new(built.join("cargo-session-test.exe"));
    command.arg("session-test").args(arguments.split(' '));
    command.current_dir(&package);
    command.env("CARGO", built.join(r"examples\stand_in_cargo.exe"));
    command.env("SUITE", &suite);
    let output = command.output().unwrap();

    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text
}

#[test]
fn a_run_passes_or_fails_with_its_tests() {
    let text = run("--concurrent suite::bystander -- --include-ignored", 0);
    assert!(text.contains("1 passed"), "{text}");
    let text = run("--concurrent=1 suite:: -- --include-ignored", 1);
    assert!(text.contains("suite::victim"), "{text}");
}

#[test]
fn bisect_names_the_polluter() {
    let text = run("bisect suite::victim suite:: --include-ignored", 0);
    assert!(text.contains("\n    suite::polluter"), "{text}");
}

#[test]
fn a_hang_is_ended() {
    let text = run("--timeout 1s hangs -- --include-ignored", 1);
    assert!(text.contains("hung"), "{text}");
}
