//! The real environment, in a binary with the hooks.

use std::process::Command;

use session_test::Env;
use session_test::prelude::*;
use session_test_tests::Sandbox;

#[session_test(isolate = "process")]
#[ignore = "a subject"]
fn is_isolated(env: Env, project: ProjectDir) {
    env.set("PORT", "80");
    env.set_current_dir(&project).unwrap();
    assert_eq!(
        Command::new("printenv")
            .arg("PORT")
            .output()
            .unwrap()
            .stdout,
        b"80\n"
    );
    assert_eq!(std::fs::read_link("/proc/self/cwd").unwrap(), *project);
}

#[test]
fn an_isolated_test_changes_the_real_ones() {
    Sandbox::new().run(&["real::is_isolated"]).passed();
}

#[test]
#[ignore = "a subject"]
#[expect(
    unsafe_code,
    clippy::disallowed_methods,
    reason = "it is the mistake that is to be found"
)]
fn borrows_a_variable() {
    // SAFETY: its run has one test at a time.
    unsafe {
        std::env::set_var("TOKEN", "hunter2");
        std::env::remove_var("TOKEN");
    }
}

#[session_test]
#[ignore = "a subject"]
fn suffers() {
    panic!("boom");
}

#[test]
fn the_hooks_name_the_very_writer() {
    let launch = Sandbox::new().launch(&["real::suffers", "real::borrows_a_variable"]);
    let run = launch.one_at_a_time().run();
    run.says("TOKEN has been changed for the whole process, by `real::borrows_a_variable`")
        .omits("hunter2");
}
