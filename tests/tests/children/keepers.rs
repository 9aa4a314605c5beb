//! A keeper holds nothing of the test process, and its child starts as one from a shell does.

use std::fs::{self, File};
use std::hint::black_box;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use session_test::Signal;
use session_test::prelude::*;
use session_test_tests::subject::log;
use session_test_tests::{Sandbox, WAIT_LIMIT, assert_has};

use crate::sys;

/// Returns a field of `/proc/PID/status`.
fn status(process: &str, field: &str) -> Option<String> {
    let text = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(field))?;
    Some(value.split_whitespace().next()?.to_owned())
}

#[session_test]
#[ignore = "a subject"]
fn spawns_beside_a_store(scope: Scope, project: ProjectDir) {
    let path = project.write("store", "data");
    for sharing in [libc::MAP_SHARED, libc::MAP_PRIVATE] {
        let file = File::open(&path).unwrap();
        file.lock().unwrap();
        let mapping = sys::Mapping::of(&file, sharing);
        scope.spawn_child(Command::new("cat")).unwrap();
        drop((file, mapping));

        // The child's own `exec` may still be letting go of it.
        let is_free = || File::open(&path).unwrap().try_lock().is_ok();
        wait_until("the lock", is_free).blocking().unwrap();
    }
}

#[session_test]
#[ignore = "a subject"]
fn spawns_beside_a_heap(scope: Scope) {
    for megabytes in [0, 5, 10, 100] {
        let _heap = black_box(vec![1_u8; megabytes << 20]);
        let child = scope.spawn_child(Command::new("cat")).unwrap();
        let keeper = status(&child.id().to_string(), "PPid:").unwrap();
        assert_eq!(status(&keeper, "Name:").unwrap(), "session-keeper");
        let kilobytes: u32 = status(&keeper, "VmRSS:").unwrap().parse().unwrap();
        assert!(kilobytes < 10_000, "{kilobytes} kB");
    }
}

#[test]
fn it_has_neither_the_mappings_nor_the_heap_of_its_owner() {
    Sandbox::new()
        .run(&["keepers::spawns_beside_a_store"])
        .passed();
    Sandbox::new()
        .run(&["keepers::spawns_beside_a_heap"])
        .passed();
}

#[session_test]
#[ignore = "a subject"]
fn signals_its_children(scope: Scope) {
    sys::block(libc::SIGUSR1);
    for (signal, number) in [
        (Signal::Hangup, libc::SIGHUP),
        (Signal::User1, libc::SIGUSR1),
    ] {
        let child = scope.spawn_child(Command::new("cat")).unwrap();
        child.signal(signal).unwrap();
        let status = child.wait_for_exit().blocking().unwrap();
        assert_eq!(status.signal(), Some(number));
    }
}

#[test]
fn a_child_neither_ignores_nor_blocks_what_its_owner_does() {
    let launch = Sandbox::new().launch(&["keepers::signals_its_children"]);
    launch
        .configure(|run| sys::ignoring(run, libc::SIGHUP))
        .run()
        .passed();
}

#[session_test]
fn a_pre_exec_acts_on_the_child(scope: Scope) {
    let mut command = Command::new("cat");
    sys::ignoring(sys::as_a_batch_job(&mut command), libc::SIGHUP);
    let child = scope.spawn_child(command).unwrap().id().to_string();

    assert!(status(&child, "SigIgn:").unwrap().ends_with("0001"));
    let stat = fs::read_to_string(format!("/proc/{child}/stat")).unwrap();
    let policy = stat.split(' ').nth(40).unwrap();
    assert_eq!(policy, libc::SCHED_BATCH.to_string());
}

#[session_test]
#[ignore = "a subject"]
fn starts_a_server_through_a_launcher(scope: Scope) {
    // This makes the keeper restart.
    let _heap = black_box(vec![1_u8; 20 << 20]);
    let mut command = Command::new("sh");
    command.args(["-c", "sleep 120 >/dev/null 2>&1 & echo id $!"]);
    let launcher = scope.spawn_child(command).unwrap();
    let line = launcher
        .wait_for_line("id")
        .timeout(WAIT_LIMIT)
        .blocking()
        .unwrap();
    launcher
        .wait_for_exit()
        .timeout(WAIT_LIMIT)
        .blocking()
        .unwrap();
    log(line.trim_start_matches("id "));
}

#[test]
fn where_it_cannot_adopt_orphans_it_stops_the_group_and_says_so() {
    let sandbox = Sandbox::new();
    let launch = sandbox.launch(&["keepers::starts_a_server_through_a_launcher"]);
    let run = launch.deny_syscall(libc::SYS_prctl, libc::EINVAL).run();
    let state = status(&sandbox.log()[0], "State:");
    assert!(matches!(state.as_deref(), None | Some("Z")), "{state:?}");
    assert_has(&run.passed().stderr, "lets no process adopt orphans");
}

#[test]
fn where_it_cannot_execute_its_owner_it_still_keeps() {
    let sandbox = Sandbox::new();
    let launch = sandbox.launch(&["keepers::starts_a_server_through_a_launcher"]);
    launch
        .deny_syscall(libc::SYS_execveat, libc::EPERM)
        .run()
        .passed();
    assert_eq!(status(&sandbox.log()[0], "State:"), None);
}
