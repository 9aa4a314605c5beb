//! The `SESSION_TEST_*` variables.

use session_test::prelude::*;

use crate::support::{fails, names_below, passes, state_dir, subject};

#[session_test]
fn the_timeout_is_replaced_and_scaled(project: ProjectDir) {
    let mut hangs = subject(&project, "settings::subjects::hangs");
    let output = fails(hangs.env("SESSION_TEST_TIMEOUT", "40ms"));
    assert!(output.contains("40ms"), "{output}");
    let output = fails(hangs.env("SESSION_TEST_TIMEOUT_SCALE", "1.5"));
    assert!(output.contains("60ms"), "{output}");
}

#[session_test]
fn a_timeout_of_zero_turns_every_limit_off(project: ProjectDir) {
    let mut waits = subject(&project, "settings::subjects::outlasts_its_limit");
    fails(&mut waits);
    passes(waits.env("SESSION_TEST_TIMEOUT", "0"));
}

#[session_test]
fn keep_says_whose_dirs_stay_in_the_state_dir(project: ProjectDir) {
    let cases = [
        ("", vec!["failed.txt"]),
        ("failed", vec!["failed.txt"]),
        ("always", vec!["failed.txt", "passed.txt"]),
        ("never", vec![]),
    ];
    for (keep, expected) in cases {
        let project = project.child(format!("keep-{keep}"));
        passes(subject(&project, "settings::subjects::writes").env("SESSION_TEST_KEEP", keep));
        fails(
            subject(&project, "settings::subjects::writes_and_fails")
                .env("SESSION_TEST_KEEP", keep),
        );
        let mut kept = names_below(&state_dir(&project));
        kept.retain(|name| ["failed.txt", "passed.txt"].contains(&name.as_str()));
        assert_eq!(kept, expected, "{keep:?}");
    }
}

#[session_test]
fn jitter_takes_a_seed(project: ProjectDir) {
    let mut writes = subject(&project, "settings::subjects::writes");
    passes(writes.env("SESSION_TEST_JITTER", u64::MAX.to_string()));
    let output = fails(writes.env("SESSION_TEST_JITTER", "some"));
    assert!(output.contains("SESSION_TEST_JITTER"), "{output}");
}

mod subjects {
    use std::time::Duration;

    use session_test::prelude::*;

    #[session_test]
    #[ignore = "a subject"]
    async fn hangs() {
        std::future::pending::<()>().await;
    }

    #[session_test]
    #[ignore = "a subject"]
    fn outlasts_its_limit() {
        let mut checks = 0;
        let wait = wait_until("the fifth check", || {
            checks += 1;
            checks == 5
        });
        wait.timeout(Duration::ZERO).blocking().unwrap();
    }

    #[session_test]
    #[ignore = "a subject"]
    fn writes(project: ProjectDir) {
        project.write("passed.txt", "");
    }

    #[session_test]
    #[ignore = "a subject"]
    fn writes_and_fails(project: ProjectDir) {
        project.write("failed.txt", "");
        panic!("on purpose");
    }
}
