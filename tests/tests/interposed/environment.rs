//! `Env`.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use session_test::Env;
use session_test::prelude::*;

#[session_test]
fn the_latest_change_wins_and_the_rest_shows_through(env: Env) {
    let real = env::var_os("PATH");
    env.set("PAT", "a prefix");
    env.set("PATHS", "longer");
    assert!(real.is_some());
    assert_eq!(env::var_os("PATH"), real);
    for value in [
        OsStr::new(""),
        OsStr::new("a=b"),
        OsStr::from_bytes(b"\xff"),
    ] {
        env.set("PATH", value);
        assert_eq!(env::var_os("PATH").as_deref(), Some(value));
        env.remove("PATH");
        assert_eq!(env::var_os("PATH"), None);
    }
}

#[session_test]
fn what_c_cannot_hold_is_refused(env: Env) {
    for (name, value) in [("", "x"), ("A=B", "x"), ("A\0", "x"), ("A", "x\0")] {
        let payload = catch_unwind(AssertUnwindSafe(|| env.set(name, value))).unwrap_err();
        assert!(
            payload
                .downcast_ref::<String>()
                .unwrap()
                .contains(&format!("{name:?}"))
        );
    }
    assert_eq!(env::var_os("A"), None);
}

#[session_test]
fn only_a_project_command_passes_the_changes_on(env: Env, project: ProjectDir) -> Result<()> {
    env.set("KEPT", "old");
    env.set("KEPT", "new");
    env.set("GONE", "old");
    env.remove("GONE");
    let script = ["-c", "echo ${KEPT-unset} ${GONE-unset}"];
    assert_eq!(
        project.command("sh").args(script).output()?.stdout,
        b"new unset\n"
    );
    assert_eq!(
        Command::new("sh").args(script).output()?.stdout,
        b"unset unset\n"
    );
    assert!(env::vars_os().all(|(name, _)| name != "KEPT"));
    Ok(())
}

#[session_test]
fn a_private_home_holds_the_xdg_dirs(env: Env, project: ProjectDir) -> Result<()> {
    let home = env.private_home();
    assert_eq!(env::home_dir().as_ref(), Some(&home));
    for name in [
        "CACHE_HOME",
        "CONFIG_HOME",
        "DATA_HOME",
        "STATE_HOME",
        "RUNTIME_DIR",
    ] {
        let dir = PathBuf::from(env::var(format!("XDG_{name}"))?);
        assert!(dir.starts_with(&home), "{name} is {dir:?}");
        assert!(dir.is_dir(), "{name} is {dir:?}");
    }
    assert_eq!(project.read_dir()?.count(), 0);
    Ok(())
}

#[session_test]
async fn relative_paths_and_children_follow_the_directory(
    env: Env,
    project: ProjectDir,
    scope: Scope,
) -> Result<()> {
    env.set_current_dir(project.child("a/b"))?;
    env.set_current_dir("..")?;
    tokio::fs::write("file", "text").await?;
    assert_eq!(
        wait_for_file("file").containing("text").await?,
        project.read("a/file")
    );
    scope
        .spawn_child(Command::new("pwd"))?
        .wait_for_line(project.join("a").to_str().unwrap())
        .await?;

    let error = env.set_current_dir("absent").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotFound, "{error}");
    assert!(error.to_string().contains("absent"), "{error}");
    assert!(fs::exists("file")?);
    Ok(())
}

#[session_test(env(FROM_PARENT = "real"))]
fn an_isolated_test_can_lay_changes_over_its_own_environment(env: Env) -> Result<()> {
    assert_eq!(env::var("FROM_PARENT")?, "real");
    env.set("FROM_PARENT", "laid over");
    assert_eq!(env::var("FROM_PARENT")?, "laid over");
    Ok(())
}
