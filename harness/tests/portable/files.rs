//! Project dirs, waits and clocks.

use std::time::{Duration, UNIX_EPOCH};
use std::{env, fs};

use anyhow::Result;
use session_test::Env;
use session_test::prelude::*;

use crate::run::{Stage, log};

#[session_test(isolate = "process")]
fn a_dir_is_removed_although_it_is_the_working_dir(env: Env) {
    env.set_current_dir(env.private_home()).unwrap();
    fs::write("notes", "").unwrap();
}

#[session_test]
async fn a_wait_sees_a_file_that_is_written_later(project: ProjectDir, scope: Scope) -> Result<()> {
    let writer = project.child("deep");
    scope.spawn(async move { writer.write("state.json", r#"{"step": 1}"#) });
    wait_for_file(project.join("deep/state.json"))
        .containing("}")
        .await?;

    project.edit_json("deep/state.json", "/step", 2);
    assert_eq!(project.read("deep/state.json"), r#"{"step": 2}"#);
    Ok(())
}

#[session_test]
fn a_directorys_time_can_be_set(project: ProjectDir, clock: Clock) -> Result<()> {
    clock.set(UNIX_EPOCH + Duration::from_secs(1_000_000_000));
    let dir = project.child("old");
    project.set_mtime("old", clock.now());
    assert_eq!(dir.metadata()?.modified()?, clock.now());
    Ok(())
}

#[session_test]
#[ignore = "a subject"]
fn leaves_a_read_only_file(project: ProjectDir) -> Result<()> {
    let file = project.write("objects/pack", "");
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(true);
    fs::set_permissions(file, permissions)?;
    log(project.display().to_string());
    Ok(())
}

#[test]
fn a_project_dir_has_an_ordinary_path_and_is_removed() {
    let stage = Stage::new();
    stage.run("files::leaves_a_read_only_file", 0);
    let dir = &stage.log()[0];
    assert!(!dir.starts_with(r"\\?\"), "{dir}");
    assert!(!fs::exists(dir).unwrap());
}

#[session_test(isolate)]
fn isolation_moves_the_home_and_the_temporary_directory(project: ProjectDir) -> Result<()> {
    assert_eq!(env::current_dir()?, *project);
    assert!(env::temp_dir().starts_with(&project));
    assert!(env::home_dir().unwrap().starts_with(&project));
    Ok(())
}

#[session_test(isolate = "process", env(MODE = "offline"))]
fn an_isolated_test_has_a_real_environment(env: Env) {
    env.set("PORT", "80");
    let mut own: Vec<_> = env::vars()
        .filter(|(name, _)| name == "MODE" || name == "PORT")
        .map(|(_, value)| value)
        .collect();
    own.sort();
    assert_eq!(own, ["80", "offline"]);
}

#[cfg(unix)]
#[session_test]
#[ignore = "a subject"]
fn binds_a_socket_in_a_dir_with_a_long_name(project: ProjectDir) {
    std::os::unix::net::UnixListener::bind(project.join("the-application.sock")).unwrap();
}

#[cfg(unix)]
#[test]
fn a_long_temporary_directory_leaves_room_for_a_socket() {
    let stage = Stage::new();
    let long = stage.path(&"T".repeat(56));
    fs::create_dir(&long).unwrap();
    let mut command = stage.command("files::binds_a_socket_in_a_dir_with_a_long_name");
    command
        .env_remove("SESSION_TEST_STATE_DIR")
        .env("TMPDIR", long);
    let printed = String::from_utf8(command.output().unwrap().stdout).unwrap();
    crate::run::assert_has(&printed, "1 passed");
}
