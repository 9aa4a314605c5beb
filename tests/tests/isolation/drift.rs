//! A failing test's report names a change of the process's variables or directory.

use session_test::prelude::*;
use session_test_tests::Sandbox;

use crate::sys;

#[test]
#[ignore = "a subject"]
fn a_plain_one_moves() {
    std::env::set_current_dir("/").unwrap();
}

#[session_test]
#[ignore = "a subject"]
fn adds_a_variable() {
    sys::set_real_variable("TOKEN", "hunter2");
}

#[session_test]
#[ignore = "a subject"]
fn replaces_a_variable() {
    sys::set_real_variable("RUST_TEST_THREADS", "hunter2");
}

#[session_test]
#[ignore = "a subject"]
fn suffers() {
    panic!("boom");
}

#[test]
fn the_report_names_the_change_the_writer_and_the_cure() {
    let after = |culprit| {
        Sandbox::new()
            .launch(&["drift::suffers", culprit])
            .one_at_a_time()
            .run()
    };
    after("drift::adds_a_variable")
        .says("the variable TOKEN has been changed for the whole process, while `drift::adds_a_variable` ran")
        .says(r#"`isolate = "process"`"#)
        .omits("hunter2");
    after("drift::replaces_a_variable").says("the variable RUST_TEST_THREADS has been changed");
    after("drift::a_plain_one_moves")
        .says("the working directory has been changed")
        .says("a plain `#[test]`");
    Sandbox::new().run(&["drift::suffers"]).omits("changed");
}
