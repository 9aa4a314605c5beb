//! The cost of depending on the harness, and what a real suite gains from it.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::pairs::{alternate, print_row};
use crate::scratch::{Package, children_cpu_seconds, harness, time_tests, workspace};

/// What a suite needs for the same jobs without the harness.
const PEERS: &str = r#"
tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync", "test-util", "time"] }
rstest = "0.29"
test-context = "0.5"
serial_test = "4"
tempfile = "3"
temp-env = "0.3"
mock_instant = "0.6"
"#;

pub fn cold() -> Result<()> {
    let (ours, peers) = (
        Package::new("cold-ours", &harness(&[]))?,
        Package::new("cold-peers", PEERS)?,
    );
    let crates = |package: &Package| {
        let tree = package.cargo(&[
            "tree",
            "--edges=normal,build",
            "--prefix=none",
            "--no-dedupe",
        ])?;
        anyhow::Ok(tree.lines().skip(1).collect::<BTreeSet<_>>().len())
    };
    let counts = [crates(&ours)?, crates(&peers)?];
    let [pairs] = alternate(3, &peers, [&ours], |package| {
        package.cargo(&["clean"])?;
        let before = children_cpu_seconds()?;
        package.cargo(&["build"])?;
        Ok(children_cpu_seconds()? - before)
    })?;
    pairs.print_ratio(
        "cold build (CPU time), against the peers together",
        Some(0.8),
    );
    print_row(
        "  crates",
        counts.map(|count| count.to_string()),
        counts[0] as f64,
        "",
        Some(35.0),
    );
    Ok(())
}

pub fn store() -> Result<()> {
    const TESTS: usize = 13;
    let examples = Package(workspace());
    let build = |kind, target| examples.build(&["--workspace", "--all-features", kind, target]);
    let (ours, old_way) = (
        build("--test", "resume")?,
        build("--bench", "resume_old_way")?,
    );
    let [pairs] = alternate(
        9,
        (&old_way, "--test-threads=1"),
        [(&ours, "--test-threads=2")],
        |(binary, threads)| time_tests(binary, &[threads, "--skip=edge_cases"], TESTS),
    )?;
    pairs.print_ratio(
        "the save-and-resume suite, against polls and sleeps",
        Some(0.05),
    );
    Ok(())
}
