//! What a subject calls to talk to its check, and to the other subjects of its run.
//!
//! Every function here panics outside a [`Sandbox`](crate::Sandbox), as when a subject is run by
//! hand.

use std::env;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use session_test::condition::Condition;
use session_test::{Wait, wait_for_file};

use crate::{WAIT_LIMIT, layout};

const NO_SANDBOX: &str = "a subject runs only inside a `Sandbox`";

/// Returns the directory in which a subject leaves what its check is to see.
pub fn outside() -> PathBuf {
    let path = env::var_os(layout::OUTSIDE_VARIABLE).expect(NO_SANDBOX);
    PathBuf::from(path)
}

/// Returns the directory in which a manager keeps a file for each open session. The manager
/// creates it.
pub fn sessions_dir() -> PathBuf {
    layout::sessions_dir(&outside())
}

/// Appends a line to the log, which all the runs of a sandbox share.
pub fn log(line: impl Display) {
    let path = layout::log_file(&outside());
    let mut file = File::options()
        .append(true)
        .create(true)
        .open(path)
        .unwrap();
    // A single write keeps the lines of concurrent subjects whole.
    file.write_all(format!("{line}\n").as_bytes()).unwrap();
}

/// Waits for a line of the log that ends with `line`. This is how subjects take turns.
pub async fn wait_for_log(line: &str) {
    line_in_log(line).await.unwrap();
}

/// Does what [`wait_for_log`] does, by blocking the thread.
pub fn wait_for_log_blocking(line: &str) {
    line_in_log(line).blocking().unwrap();
}

fn line_in_log(line: &str) -> Wait<impl Condition + use<>> {
    wait_for_file(layout::log_file(&outside()))
        .containing(format!("{line}\n"))
        .timeout(WAIT_LIMIT)
}

/// Tells the check that the subject has reached `point`. The check waits for that with
/// [`Running::wait_for`](crate::Running::wait_for).
pub fn mark(point: &str) {
    File::create(layout::mark_file(&outside(), run_number(), point)).unwrap();
}

/// Marks `point`, and waits there until the check calls
/// [`Running::resume`](crate::Running::resume).
pub async fn pause(point: &str) {
    mark(point);
    resumption(point).await.unwrap();
}

/// Does what [`pause`] does, by blocking the thread.
pub fn pause_blocking(point: &str) {
    mark(point);
    resumption(point).blocking().unwrap();
}

/// The limit is longer than the check's. Otherwise a run that should have been stopped could end by
/// itself in time to pass.
fn resumption(point: &str) -> Wait<impl Condition + use<>> {
    wait_for_file(layout::resume_file(&outside(), run_number(), point)).timeout(WAIT_LIMIT * 2)
}

fn run_number() -> usize {
    let number = env::var(layout::RUN_VARIABLE).expect(NO_SANDBOX);
    number.parse().unwrap()
}
