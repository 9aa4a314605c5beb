//! A test's sessions are closed however it ends, and a shared manager however the run does.

use std::path::PathBuf;
use std::{fs, future, io, process, thread};

use session_test::prelude::*;

use crate::run::{Stage, assert_has, log, on_stage};

/// A file in this directory is a session.
#[session_proxy(manager = PathBuf, id = String)]
impl Sessions {
    #[shared(external = "files")]
    fn start() -> io::Result<PathBuf> {
        fs::create_dir_all(on_stage("sessions"))?;
        Ok(on_stage("sessions"))
    }

    #[creates(claims = name)]
    fn open(&self, name: &str) -> io::Result<()> {
        fs::write(self.join(name), "")
    }

    #[closes]
    fn close(&self, name: &str) -> io::Result<()> {
        log(format!("closed {name}"));
        fs::remove_file(self.join(name))
    }

    #[audit]
    fn all(dir: &PathBuf) -> io::Result<Vec<String>> {
        let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().display().to_string());
        fs::read_dir(dir)?.map(name).collect()
    }

    #[shutdown]
    fn stop(_: &PathBuf) {
        log("shut down");
    }
}

macro_rules! endings {
    ($($name:ident($($option:tt)*) { $($ending:tt)* })*) => {$(
        #[session_test($($option)*)]
        #[ignore = "a subject"]
        async fn $name(sessions: Sessions) {
            sessions.open("a").unwrap();
            $($ending)*
        }
    )*};
}

endings! {
    returns() {}
    panics() { panic!("boom") }
    hangs(timeout = "1s") { future::pending::<()>().await }
    blocks(timeout = "1s") { loop { thread::park() } }
    exits() { process::exit(0) }
    panics_in_isolation(isolate) { panic!("boom") }
    leaves_a_stray() { fs::write(on_stage("sessions").join("stray"), "").unwrap() }
}

#[test]
fn every_ending_closes_the_session_and_shuts_the_manager_down() {
    for (subject, code, says) in [
        ("returns", 0, "1 passed"),
        ("panics", 101, "boom"),
        ("hangs", 101, "timed out"),
        ("blocks", 101, "blocked its thread"),
        ("exits", 101, "the process was told to exit"),
        ("panics_in_isolation", 101, "boom"),
        ("leaves_a_stray", 101, "appeared that no test created"),
    ] {
        let stage = Stage::new();
        assert_has(&stage.run(&format!("endings::{subject}"), code), says);
        assert_eq!(stage.log(), ["closed a", "shut down"], "{subject}");
    }
}

#[session_test]
#[ignore = "a subject"]
fn stays(sessions: Sessions) {
    sessions.open("kept").unwrap();
    crate::run::live("opened");
}

#[test]
fn a_live_runs_session_is_spared_and_a_killed_runs_is_closed() {
    let stage = Stage::new();
    let mut run = stage.start("endings::stays");
    stage.wait_for_log("opened");
    stage.run("endings::returns", 0);
    assert!(stage.path("sessions/kept").exists());

    run.kill().unwrap();
    run.wait().unwrap();
    assert_has(&stage.run("endings::returns", 0), "closed 1 session");
    assert!(!stage.path("sessions/kept").exists());
}
