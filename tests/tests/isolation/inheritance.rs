//! An isolated test behaves as it would in process, apart from what it has asked for.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::Result;
use session_test::Env;
use session_test::prelude::*;
use session_test_tests::subject::{log, outside};
use session_test_tests::{Launch, Sandbox, assert_has};

use crate::sys;

fn printenv(name: &str) -> String {
    let output = Command::new("printenv").arg(name).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[session_test(isolate = "process", env(KEPT = "1", GONE = None, "a.b" = "2"))]
#[ignore = "a subject"]
fn stays_where_it_is() {
    assert_eq!(env::current_dir().unwrap(), outside());
    assert_eq!(env::var("HOME").unwrap(), "/the/home");
    assert_eq!(env::temp_dir(), outside());
    assert_eq!(["KEPT", "GONE", "a.b"].map(printenv), ["1\n", "", "2\n"]);
    log(io::read_to_string(io::stdin()).unwrap());
}

#[test]
fn a_process_of_its_own_changes_nothing_else() -> Result<()> {
    let sandbox = Sandbox::new();
    let (input, mut writer) = io::pipe()?;
    write!(writer, "typed")?;
    drop(writer);
    let launch = sandbox
        .launch(&["inheritance::stays_where_it_is"])
        .envs(&[("HOME", "/the/home"), ("GONE", "here")])
        .env("TMPDIR", sandbox.outside())
        .configure(|command| command.current_dir(sandbox.outside()).stdin(input));
    launch.run().passed().logged(&["typed"]);
    Ok(())
}

#[session_test(isolate = "process", flavor = "shared")]
async fn env_is_real_and_needs_no_hooks(env: Env, project: ProjectDir) -> Result<()> {
    project.write_executable("bin/uname", "#!/bin/sh\necho stub");
    env.set("PATH", project.join("bin"));
    env.remove("HOME");
    env.set_current_dir(&project)?;

    assert_eq!(Command::new("uname").output()?.stdout, b"stub\n");
    assert!(env::vars().all(|(name, _)| name != "HOME"));
    assert_eq!(tokio::spawn(async { env::current_dir() }).await??, *project);
    Ok(())
}

#[session_test(isolate)]
#[ignore = "a subject"]
fn uses_tools() {
    assert_eq!(env::var_os("GIT_CONFIG_GLOBAL"), None);
    assert_eq!(printenv("CARGO_HOME"), "/the/home/.cargo\n");
    let profile = env::var("LLVM_PROFILE_FILE").unwrap();
    assert_eq!(Path::new(&profile), outside().join("coverage/%p.profraw"));
    assert!(Command::new("tool").status().unwrap().success());
}

#[test]
fn tools_are_found_although_the_directory_and_home_move() -> Result<()> {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.outside().join("bin"))?;
    std::os::unix::fs::symlink("/bin/true", sandbox.outside().join("bin/tool"))?;
    let launch = sandbox
        .launch(&["inheritance::uses_tools"])
        .envs(&[
            ("HOME", "/the/home"),
            ("GIT_CONFIG_GLOBAL", "/the/home/.gitconfig"),
        ])
        .envs(&[
            ("PATH", "bin:/usr/bin:/bin"),
            ("LLVM_PROFILE_FILE", "coverage/%p.profraw"),
        ])
        .configure(|command| {
            command
                .current_dir(sandbox.outside())
                .env_remove("CARGO_HOME")
        });
    launch.run().passed();
    Ok(())
}

#[session_test(env(MODE = "any"))]
#[ignore = "a subject"]
fn reads_a_relative_path() {
    fs::read("Cargo.toml").unwrap();
}

#[session_test(isolate = "process")]
#[ignore = "a subject"]
fn crashes_with_a_dir(project: ProjectDir) {
    project.write("evidence", "");
    std::process::abort();
}

#[test]
fn a_report_says_whether_the_directory_has_moved() {
    let run = Sandbox::new().run(&["inheritance::reads_a_relative_path"]);
    run.says("this test ran in /")
        .says(r#"`isolate = "process"`"#);
    let run = Sandbox::new().run(&["inheritance::crashes_with_a_dir"]);
    run.failed("SIGABRT")
        .says("kept: ")
        .omits("this test ran in");
}

#[session_test(isolate, lock = "descriptors")]
#[ignore = "a subject"]
fn closes_every_descriptor(scope: Scope) {
    scope.defer(async { log("undone") });
    sys::close_descriptors();
    // These take the numbers that the harness had.
    let files: Vec<_> = (0..20).map(|_| fs::File::open("/dev/null")).collect();
    std::mem::forget(files);
}

/// The task keeps the runtime's driver from sleeping through it.
#[session_test(isolate)]
#[ignore = "a subject"]
fn closes_those_of_a_busy_runtime(scope: Scope) {
    scope.defer(async { log("undone") });
    let (tell, driver_has_panicked) = std::sync::mpsc::channel();
    let earlier_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let _ = tell.send(());
        earlier_hook(panic);
    }));
    let (start, task_has_started) = std::sync::mpsc::channel();
    tokio::spawn(async move {
        start.send(()).unwrap();
        loop {
            tokio::task::yield_now().await;
        }
    });
    // The driver is woken through a descriptor, so a wake-up that it has not seen yet would be lost.
    task_has_started.recv().unwrap();
    sys::close_descriptors();
    driver_has_panicked.recv().unwrap();
}

#[test]
fn a_test_may_close_every_descriptor() {
    for subject in ["closes_every_descriptor", "closes_those_of_a_busy_runtime"] {
        let run = Sandbox::new().run(&[&format!("inheritance::{subject}")]);
        run.passed().logged(&["undone"]);
    }
}

#[session_test(isolate)]
#[ignore = "a subject"]
fn z_prints_in_turn() {
    for number in 0..50 {
        println!("out {number}");
        eprintln!("err {number}");
    }
}

#[test]
fn captured_output_keeps_its_order_and_other_output_its_stream() {
    let launch = || Sandbox::new().launch(&["inheritance::z_prints_in_turn"]);
    let expected: String = (0..50)
        .map(|number| format!("out {number}\nerr {number}\n"))
        .collect();
    assert_has(&launch().arg("--show-output").run().stdout, &expected);

    let run = launch().arg("--nocapture").run();
    assert_has(&run.stdout, "out 48\nout 49\n");
    assert_has(&run.stderr, "err 48\nerr 49\n");
}

/// Runs the launch's subjects through other words than the binary's own path.
fn run_as(mut command: Command, launch: Launch) -> String {
    let launch = launch.into_command();
    command.args(launch.get_args()).stdin(Stdio::null());
    for (name, value) in launch.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

#[test]
#[ignore = "a subject"]
fn a_rebuild_replaces_the_binary() -> Result<()> {
    fs::remove_file(outside().join("binary"))?;
    Ok(fs::write(outside().join("binary"), "half written")?)
}

#[test]
fn a_rebuild_during_the_run_does_no_harm() -> Result<()> {
    let sandbox = Sandbox::new();
    let copy = sandbox.outside().join("binary");
    // A copy that this process wrote could be busy.
    assert!(
        Command::new("cp")
            .arg(env::current_exe()?)
            .arg(&copy)
            .status()?
            .success()
    );
    let subjects = [
        "inheritance::a_rebuild_replaces_the_binary",
        "inheritance::z_prints_in_turn",
    ];
    let launch = sandbox.launch(&subjects).one_at_a_time();
    assert_has(run_as(Command::new(copy), launch), " 2 passed");
    Ok(())
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_binary_may_be_started_through_its_loader() -> Result<()> {
    let maps = fs::read_to_string("/proc/self/maps")?;
    let loader = maps.split_whitespace().find(|word| word.contains("/ld-"));
    let binary = env::current_exe()?;
    let mut command = Command::new(loader.unwrap());
    command.current_dir(binary.parent().unwrap());
    command
        .arg("--inhibit-cache")
        .arg(Path::new(".").join(binary.file_name().unwrap()));

    let sandbox = Sandbox::new();
    let launch = sandbox.launch(&["inheritance::z_prints_in_turn"]);
    assert_has(run_as(command, launch), " 1 passed");
    Ok(())
}
