//! Output that must take no more memory at ten times the size.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::growth::subjects_package;
use crate::pairs::print_row;

/// The shell limits the address space, and stands in for nextest.
const SCRIPT: &str = r#"ulimit -v 1500000; NEXTEST_RUN_ID=$$ "$@"; true"#;

pub fn all() -> Result<()> {
    let binary = subjects_package()?.build(&["--test", "subjects"])?;
    for (subject, work) in [
        ("is_isolated_and_prints", "an isolated test prints"),
        ("follows_a_log", "a wait follows"),
        ("logs", "a test logs"),
        ("fails_beside_a_host_that_prints", "a host prints"),
        ("has_children_that_print", "finished children print"),
    ] {
        let peaks = [peak(&binary, subject, 1_000)?, peak(&binary, subject, 100)?];
        let work = format!("peak as {work} 1,000 MB, against 100");
        let shown = peaks.map(|megabytes| format!("{megabytes:.0} MB"));
        print_row(&work, shown, peaks[0] / peaks[1], "x", Some(1.2));
    }
    Ok(())
}

/// Returns the most memory that the test process has had resident, in MB.
fn peak(binary: &Path, subject: &str, megabytes: usize) -> Result<f64> {
    let state = TempDir::new()?;
    let mut command = Command::new("sh");
    command.args(["-c", SCRIPT, "sh"]).arg(binary);
    command.args(["--test-threads=1", "--exact", subject, "tells_the_peak"]);
    command.env("SESSION_TEST_STATE_DIR", state.path().join("state"));
    let said = command.env("SIZE", megabytes.to_string()).output()?.stderr;
    let said = String::from_utf8_lossy(&said);
    let mut words = said.split_whitespace().skip_while(|word| *word != "VmHWM:");
    let kilobytes: f64 = words
        .nth(1)
        .with_context(|| format!("{subject} said: {said}"))?
        .parse()?;
    Ok(kilobytes / 1_000.0)
}
