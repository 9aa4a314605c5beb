//! Runs subjects, and lets them talk to their checks through files.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use session_test::{wait_for_file, wait_until};
use tempfile::TempDir;

pub const PATIENCE: Duration = Duration::from_secs(50);

/// The directories that the runs of one check share.
pub struct Stage(TempDir);

impl Stage {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, name: &str) -> Command {
        let mut command = subject(name);
        command.env("STAGE", self.0.path());
        command.env("SESSION_TEST_STATE_DIR", self.path("state"));
        command.env_remove("NEXTEST_RUN_ID").stdin(Stdio::null());
        command
    }

    pub fn start(&self, name: &str) -> Child {
        self.command(name)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    }

    /// Checks the run's exit code, and returns all that it has printed.
    #[track_caller]
    pub fn run(&self, name: &str, code: i32) -> String {
        let output = self.command(name).output().unwrap();
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.code(), Some(code), "{printed}");
        assert!(printed.contains("running 1 test"), "{printed}");
        printed
    }

    pub fn log(&self) -> Vec<String> {
        let text = fs::read_to_string(self.path("log")).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        let logged = wait_for_file(self.path("log")).containing(text);
        logged.timeout(PATIENCE).blocking().unwrap();
    }

    /// Waits until no process is [living](live).
    #[track_caller]
    pub fn wait_for_deaths(&self) {
        let file = File::open(self.path("life")).unwrap();
        let died = wait_until("their end", || file.try_lock().is_ok());
        died.timeout(PATIENCE).blocking().unwrap();
    }
}

pub fn subject(name: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", name, "--ignored", "--nocapture", "--quiet"]);
    command
}

/// Returns a path in the stage of the running subject.
pub fn on_stage(name: &str) -> PathBuf {
    PathBuf::from(env::var_os("STAGE").expect("only a check runs a subject")).join(name)
}

pub fn log(line: impl AsRef<str>) {
    let mut file = File::options()
        .append(true)
        .create(true)
        .open(on_stage("log"))
        .unwrap();
    file.write_all(format!("{}\n", line.as_ref()).as_bytes())
        .unwrap();
}

/// Shows that this process is alive, for two minutes at most.
pub fn live(name: &str) {
    let mut options = File::options();
    let file = options
        .read(true)
        .write(true)
        .create(true)
        .open(on_stage("life"))
        .unwrap();
    file.lock_shared().unwrap();
    log(name);
    thread::sleep(Duration::from_secs(120));
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
