//! Output takes bounded memory, however much there is.

#![cfg(target_os = "linux")]

use std::fs;
use std::process::Command;

use session_test::prelude::*;
use session_test_tests::{Sandbox, WAIT_LIMIT, assert_has_all};

fn printer(filter: &str, megabytes: u32) -> Command {
    let mut command = Command::new("sh");
    let script =
        format!("echo first; yes middle {filter} | head -c {megabytes}MB; echo; echo last");
    command.args(["-c", &script]);
    command
}

/// Its name sorts after those of the other subjects.
#[test]
#[ignore = "a subject"]
fn the_process_has_stayed_small() {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let mut words = status
        .split_whitespace()
        .skip_while(|word| *word != "VmHWM:");
    let kilobytes: u32 = words.nth(1).unwrap().parse().unwrap();
    assert!(kilobytes < 80_000, "{kilobytes} kB");
}

const CHECK: &str = "the_process_has_stayed_small";

#[session_test(isolate = "process")]
#[ignore = "a subject"]
fn is_isolated_and_fails() {
    printer("", 100).status().unwrap();
    panic!("boom");
}

#[test]
fn an_isolated_test_keeps_the_first_and_the_last_part() {
    let launch = Sandbox::new().launch(&["is_isolated_and_fails", CHECK]);
    let run = launch.one_at_a_time().run();
    assert!(run.stdout.len() < 9 << 20);
    run.test_passed(CHECK).failed("boom");
    assert_has_all(
        run.failure(),
        &["first\n", "bytes are left out here", "last\n"],
    );
}

#[session_test(isolate = "process")]
#[ignore = "a subject"]
fn is_isolated_with_an_endless_line() {
    printer("| tr -d '\\n'", 100).status().unwrap();
}

#[test]
fn without_a_capture_all_is_passed_on() {
    let sandbox = Sandbox::new();
    let launch = sandbox.launch(&["is_isolated_with_an_endless_line", CHECK]);
    let output = launch
        .one_at_a_time()
        .arg("--nocapture")
        .into_command()
        .output()
        .unwrap();
    assert!(output.status.success());
    assert!(output.stdout.len() > 100_000_000);
}

#[session_test]
#[ignore = "a subject"]
fn has_many_finished_children(scope: Scope) {
    for _ in 0..40 {
        let child = scope.spawn_child(printer("", 3)).unwrap();
        child
            .wait_for_exit()
            .timeout(WAIT_LIMIT)
            .blocking()
            .unwrap();
    }
    panic!("boom");
}

#[test]
fn a_child_that_the_test_has_dropped_keeps_only_its_tail() {
    let launch = Sandbox::new().launch(&["has_many_finished_children", CHECK]);
    launch
        .one_at_a_time()
        .run()
        .test_passed(CHECK)
        .says("| last");
}
