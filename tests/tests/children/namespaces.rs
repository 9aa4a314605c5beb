//! Harm that takes a mount or a chosen process id to show.
//!
//! Each such check is itself a subject, and runs as root in namespaces of its own.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use session_test::prelude::*;
use session_test_tests::subject::{log, outside, pause};
use session_test_tests::{Sandbox, WAIT_LIMIT, assert_has};

fn check_in_namespaces(check: &str) {
    let output = Command::new("unshare")
        .args([
            "--map-root-user",
            "--mount",
            "--pid",
            "--fork",
            "--kill-child",
            "--mount-proc",
        ])
        // The shell is the namespace's first process, which reaps orphans.
        .args(["sh", "-c", r#""$@"; exit $?"#, "sh"])
        .arg(env::current_exe().unwrap())
        .args(["--ignored", "--exact", &format!("namespaces::{check}")])
        .output()
        .unwrap();
    assert_has(
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()),
        "1 passed",
    );
}

fn run(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?}");
}

/// Returns a sandbox whose directory "host" holds a file that is not the harness's.
fn with_a_host() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::new();
    let precious = sandbox.outside().join("host/precious");
    fs::create_dir(sandbox.outside().join("host")).unwrap();
    fs::write(&precious, "").unwrap();
    (sandbox, precious)
}

fn mount_the_host(at: &Path) {
    run(Command::new("mount")
        .arg("--bind")
        .arg(outside().join("host"))
        .arg(at));
    log(at.display());
}

#[session_test]
#[ignore = "a subject"]
fn leaves_a_mount(project: ProjectDir) {
    mount_the_host(&project.child("deep/workspace"));
}

#[session_test]
#[ignore = "a subject"]
fn mounts_over_its_dir(project: ProjectDir) {
    mount_the_host(&project);
}

#[session_test]
#[ignore = "a subject"]
fn has_a_dir(_project: ProjectDir) {}

#[test]
#[ignore = "a check that needs namespaces"]
fn mounts_are_left_alone() {
    for subject in [
        "namespaces::leaves_a_mount",
        "namespaces::mounts_over_its_dir",
    ] {
        let (sandbox, precious) = with_a_host();
        sandbox.run(&[subject]).failed("something is mounted at");
        let next_run = sandbox.run(&["namespaces::has_a_dir"]);
        assert_eq!(
            next_run
                .passed()
                .stderr
                .matches("something is mounted at")
                .count(),
            1
        );
        assert!(precious.exists());
        run(Command::new("umount").arg(&sandbox.log()[0]));
    }
}

#[test]
#[cfg_attr(not(namespaces), ignore = "this user may create no namespaces")]
fn no_removal_enters_a_mount() {
    check_in_namespaces("mounts_are_left_alone");
}

#[session_test]
#[ignore = "a subject"]
fn fails_with_a_mount(project: ProjectDir) {
    mount_the_host(&project.child("workspace"));
    panic!("boom");
}

/// Does what `cargo session-test clean` does.
#[test]
#[ignore = "a subject"]
fn cleans() {
    let found = session_test::__private::leftovers::clean(false).unwrap();
    log(found.errors.join("; "));
}

#[test]
#[ignore = "a check that needs namespaces"]
fn clean_reports_a_mount() {
    let (sandbox, precious) = with_a_host();
    sandbox
        .run(&["namespaces::fails_with_a_mount"])
        .failed("boom");
    sandbox.run(&["namespaces::cleans"]).passed();
    assert_has(&sandbox.log()[1], "something is mounted at");
    assert!(precious.exists());
    run(Command::new("umount").arg(&sandbox.log()[0]));
}

#[test]
#[cfg_attr(not(namespaces), ignore = "this user may create no namespaces")]
fn a_mount_in_a_kept_dir_is_left_and_reported() {
    check_in_namespaces("clean_reports_a_mount");
}

#[session_proxy(manager = (), id = PathBuf)]
impl Mounts {
    #[shared(external = "mounts")]
    fn start() {}

    #[creates]
    fn mount(&self, at: &Path) -> PathBuf {
        mount_the_host(at);
        at.to_owned()
    }

    #[closes]
    fn unmount(&self, at: &PathBuf) {
        run(Command::new("umount").arg(at));
    }
}

#[session_test]
#[ignore = "a subject"]
async fn has_a_mount_as_a_session(mounts: Mounts, project: ProjectDir) {
    mounts.mount(&project.child("workspace"));
    pause("mounted").await;
}

#[session_test]
#[ignore = "a subject"]
fn sweeps_mounts(_mounts: Mounts) {}

#[test]
#[ignore = "a check that needs namespaces"]
fn sessions_go_first() {
    let (sandbox, precious) = with_a_host();
    let killed = sandbox.start(&["namespaces::has_a_mount_as_a_session"]);
    killed.wait_for("mounted");
    killed.end_by(libc::SIGKILL);
    let workspace = PathBuf::from(&sandbox.log()[0]);

    // This run cannot close the session, so it does not touch the dir.
    assert_eq!(sandbox.run(&["namespaces::has_a_dir"]).passed().stderr, "");
    assert!(workspace.join("precious").exists());

    assert_has(
        &sandbox.run(&["namespaces::sweeps_mounts"]).passed().stderr,
        "closed 1 session",
    );
    assert!(precious.exists());
    assert!(!workspace.parent().unwrap().exists());
}

#[test]
#[cfg_attr(not(namespaces), ignore = "this user may create no namespaces")]
fn a_dead_runs_sessions_are_closed_before_its_dirs_go() {
    check_in_namespaces("sessions_go_first");
}

/// Has a child that has ended, and whose id the check then gives to a bystander. The child's own child
/// lives on, so teardown has work to do.
#[session_test]
#[ignore = "a subject"]
async fn outlives_its_child(scope: Scope) {
    let script = "setsid sh -c 'echo apart; exec sleep 120' &";
    let child = scope
        .spawn_child(Command::new("sh").args(["-c", script]))
        .unwrap();
    child.wait_for_exit().timeout(WAIT_LIMIT).await.unwrap();
    wait_until("the daemon", || child.output() == "apart\n")
        .timeout(WAIT_LIMIT)
        .await
        .unwrap();
    // The second child shows when the keepers have done their work.
    let witness = scope
        .spawn_child(Command::new("sh").args(["-c", "trap '' TERM; echo deaf; exec sleep 120"]))
        .unwrap();
    witness.set_grace(std::time::Duration::ZERO);
    witness
        .wait_for_line("deaf")
        .timeout(WAIT_LIMIT)
        .await
        .unwrap();

    log(child.id());
    log(witness.id());
    pause("reaped").await;
    child.kill().unwrap();
}

#[test]
#[ignore = "a check that needs namespaces"]
fn a_reused_pid_is_spared() {
    use std::os::unix::process::CommandExt;

    for is_killed in [false, true] {
        let sandbox = Sandbox::new();
        let run = sandbox.start(&["namespaces::outlives_its_child"]);
        run.wait_for("reaped");
        let pid: u32 = sandbox.log()[0].parse().unwrap();
        fs::write("/proc/sys/kernel/ns_last_pid", (pid - 1).to_string()).unwrap();
        let mut bystander = Command::new("sleep")
            .arg("120")
            .process_group(0)
            .spawn()
            .unwrap();
        assert_eq!(bystander.id(), pid);

        if is_killed {
            run.end_by(libc::SIGKILL);
        } else {
            run.resume("reaped");
            run.wait().passed();
        }
        let witness = wait_until("the witness's end", || {
            !crate::family::is_alive(&sandbox.log()[1])
        });
        witness.timeout(WAIT_LIMIT).blocking().unwrap();
        assert_eq!(bystander.try_wait().unwrap(), None);
        bystander.kill().unwrap();
        bystander.wait().unwrap();
    }
}

#[test]
#[cfg_attr(not(namespaces), ignore = "this user may create no namespaces")]
fn only_what_is_still_ours_is_signalled() {
    check_in_namespaces("a_reused_pid_is_spared");
}
