//! The `interpose` feature.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, io, thread};

use session_test::Env;
use session_test::prelude::*;

use crate::support::TestResult;

session_test::interpose!();

#[session_test]
fn every_thread_reads_the_tests_clock(clock: Clock) {
    clock.intercept();
    clock.set(UNIX_EPOCH);
    assert_eq!(SystemTime::now(), UNIX_EPOCH);
    assert_eq!(thread::spawn(SystemTime::now).join().unwrap(), UNIX_EPOCH);
}

#[session_test]
fn variables_are_the_tests_own(variables: Env, project: ProjectDir) -> TestResult {
    variables.set("EDITOR", "ed");
    assert_eq!(env::var("EDITOR")?, "ed");
    assert_eq!(
        project.command("printenv").arg("EDITOR").output()?.stdout,
        b"ed\n"
    );

    variables.remove("PATH");
    assert_eq!(env::var_os("PATH"), None);

    let home: PathBuf = variables.private_home();
    assert_eq!(env::home_dir(), Some(home));
    Ok(())
}

#[session_test]
fn the_working_directory_is_the_tests_own(variables: Env, project: ProjectDir) -> io::Result<()> {
    match variables.set_current_dir(&project) {
        Ok(()) => assert_eq!(env::current_dir()?, *project),
        // A sandbox may deny `unshare`, and then only this call fails.
        Err(error) => assert_eq!(error.kind(), io::ErrorKind::PermissionDenied),
    }
    Ok(())
}
