//! Work that must take about ten times as long at ten times the size.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::pairs::alternate;
use crate::scratch::{Package, harness, output, seconds, time_tests, workspace};

const ROUNDS: usize = 7;
const MOST: Option<f64> = Some(12.0);

pub fn all() -> Result<()> {
    let package = subjects_package()?;
    let few = (&build_queueing_tests(&package, 80)?, 80);
    let many = (&build_queueing_tests(&package, 800)?, 800);
    let [queue] = alternate(ROUNDS, few, [many], |(binary, tests)| {
        time_tests(binary, &[&format!("--test-threads={tests}")], tests)
    })?;
    queue.print_ratio("800 tests queued on one lock, against 80", MOST);

    let binary = package.build(&["--test", "subjects"])?;
    let [sweep] = alternate(ROUNDS, 100, [1_000], |size| time_sweep(&binary, size))?;
    sweep.print_ratio("sweep 1,000 beside a live run, against 100", MOST);

    let [kept] = alternate(ROUNDS, 500, [5_000], |size| {
        time_run_after_kept_dirs(&binary, size)
    })?;
    kept.print_ratio("a run after 5,000 kept dirs, against 500", MOST);

    let state = TempDir::new()?;
    let [log] = alternate(ROUNDS, 10, [100], |megabytes| {
        seconds(|| output(&mut subject(&binary, &state, megabytes, "follows_a_log")))
    })?;
    log.print_ratio("follow a log that grows to 100 MB, against 10", MOST);

    let [keeping] = alternate(3, 100, [1_000], |size| {
        time_nextest_run(&binary, &TempDir::new()?, size, "always")
    })?;
    keeping.print_ratio("1,000 processes that keep a dir, against 100", MOST);

    let [fresh, used] = [TempDir::new()?, TempDir::new()?];
    time_nextest_run(&binary, &used, 1_000, "always")?;
    let [after] = alternate(ROUNDS, &fresh, [&used], |state| {
        time_nextest_run(&binary, state, 200, "failed")
    })?;
    after.print_ratio("200 green processes after those, against before", Some(1.2));
    Ok(())
}

pub fn children() -> Result<()> {
    let binary = subjects_package()?.build(&["--test", "subjects"])?;
    let state = TempDir::new()?;
    let time = |(name, size)| seconds(|| output(&mut subject(&binary, &state, size, name)));

    let [many] = alternate(
        ROUNDS,
        ("owns_children", 30),
        [("owns_children", 300)],
        time,
    )?;
    many.print_ratio("300 children, against 30", MOST);

    let against_bare =
        |subject| alternate(ROUNDS, ("kills_bare_children", 100), [(subject, 100)], time);
    let [owned] = against_bare("owns_children")?;
    owned.print_ratio("100 children, against spawn, kill and wait", Some(3.0));

    let [owned] = against_bare("owns_children_beside_a_heap")?;
    owned.print_ratio("the same, from a process with a heap of 10 MB", Some(3.0));

    // They stay in the process table until they are waited for.
    let mut bystanders = Vec::new();
    for _ in 0..2_000 {
        bystanders.push(Command::new("true").spawn()?);
    }
    let beside_others = against_bare("owns_children");
    for mut bystander in bystanders {
        bystander.wait()?;
    }
    let [owned] = beside_others?;
    owned.print_ratio("the same, beside 2,000 other processes", Some(3.0));
    Ok(())
}

pub fn subjects_package() -> Result<Package> {
    let subjects = workspace().join("tests/benches/growth.rs");
    let manifest = harness(&["tracing"])
        + &format!(
            "log = \"0.4\"\ntokio = \"1\"\n[[test]]\nname = \"subjects\"\npath = {subjects:?}\n"
        );
    Package::new("growth", &manifest)
}

fn build_queueing_tests(package: &Package, tests: usize) -> Result<PathBuf> {
    let mut source = String::new();
    for number in 0..tests {
        source += &format!(
            "#[session_test::session_test(lock = \"one\")] async fn test_{number}() {{}}\n"
        );
    }
    let target = format!("queue_{tests}");
    package.write(&format!("tests/{target}.rs"), &source)?;
    package.build(&["--test", &target])
}

/// A live run and a dead one each have `size` sessions.
fn time_sweep(binary: &Path, size: usize) -> Result<f64> {
    let state = TempDir::new()?;
    let mut live = start_holder(subject(binary, &state, size, "holds_sessions"))?;
    let mut dead = start_holder(subject(binary, &state, size, "holds_sessions"))?;
    dead.kill()?;
    dead.wait()?;

    let mut sweeper = subject(binary, &state, size, "sweeps");
    let mut said = Vec::new();
    let time = seconds(|| {
        said = sweeper.output()?.stderr;
        Ok(())
    })?;
    live.kill()?;
    live.wait()?;
    let said = String::from_utf8_lossy(&said);
    ensure!(
        said.contains(&format!("closed {size} sessions")),
        "the sweep said: {said}"
    );
    Ok(time)
}

fn start_holder(mut command: Command) -> Result<Child> {
    command
        .arg("--no-capture")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let mut holder = command.spawn()?;
    let stderr = holder.stderr.take().context("it has no stderr")?;
    BufReader::new(stderr).read_line(&mut String::new())?;
    Ok(holder)
}

fn time_run_after_kept_dirs(binary: &Path, size: usize) -> Result<f64> {
    let state = TempDir::new()?;
    output(subject(binary, &state, size, "makes_dirs").env("SESSION_TEST_KEEP", "always"))?;
    seconds(|| output(&mut subject(binary, &state, size, "has_a_dir")))
}

/// Runs one test in each of `size` processes, which count as one run of nextest.
fn time_nextest_run(binary: &Path, state: &TempDir, size: usize, keep: &str) -> Result<f64> {
    let mut test = subject(binary, state, 1, "has_a_dir");
    test.env("NEXTEST_RUN_ID", fastrand::u64(..).to_string());
    test.env("SESSION_TEST_KEEP", keep);
    seconds(|| (0..size).try_for_each(|_| output(&mut test).map(drop)))
}

fn subject(binary: &Path, state: &TempDir, size: usize, name: &str) -> Command {
    let mut command = Command::new(binary);
    command.args(["--exact", name]);
    command.env("SESSION_TEST_STATE_DIR", state.path().join("state"));
    command.env("SIZE", size.to_string());
    command
}
