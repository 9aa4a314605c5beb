//! What a process for each test costs.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::pairs::alternate;
use crate::scratch::{Package, harness, output, seconds, time_tests};

const TESTS: usize = 200;
const ROUNDS: usize = 7;

pub fn all() -> Result<()> {
    let package = Package::new("isolation", &harness(&[]))?;
    let in_process = build(&package, "in_process", "")?;
    let process = build(&package, "process", r#"isolate = "process""#)?;
    let directories = build(&package, "directories", "isolate")?;

    let [process_alone, directories_alone] = alternate(
        ROUNDS,
        None,
        [Some(&process), Some(&directories)],
        |binary| match binary {
            Some(binary) => time_tests(binary, &["--test-threads=1"], TESTS),
            None => seconds(|| {
                for number in 0..TESTS {
                    output(Command::new(&in_process).args(["--exact", &format!("test_{number}")]))?;
                }
                Ok(())
            }),
        },
    )?;
    process_alone.print_ratio(
        r#"isolate = "process", against a run for each test"#,
        Some(1.5),
    );
    directories_alone.print_ratio("isolate, against a run for each test", Some(2.0));

    // nextest is given what it would otherwise ask cargo for, so that only its run is timed.
    let list = [
        "nextest",
        "list",
        "--test=in_process",
        "--list-type=binaries-only",
        "--message-format=json",
    ];
    package.write("binaries.json", &package.cargo(&list)?)?;
    package.write(
        "metadata.json",
        &package.cargo(&["metadata", "--format-version=1"])?,
    )?;
    let nextest = [
        "nextest",
        "run",
        "-j2",
        "--binaries-metadata=binaries.json",
        "--cargo-metadata=metadata.json",
    ];
    let [suite] = alternate(ROUNDS, None, [Some(&process)], |binary| match binary {
        Some(binary) => time_tests(binary, &["--test-threads=2"], TESTS),
        None => seconds(|| package.cargo(&nextest)),
    })?;
    suite.print_ratio("200 isolated tests, against nextest", Some(1.0));
    Ok(())
}

fn build(package: &Package, target: &str, options: &str) -> Result<PathBuf> {
    let mut source = String::new();
    for number in 0..TESTS {
        source += &format!("#[session_test::session_test({options})] fn test_{number}() {{}}\n");
    }
    package.write(&format!("tests/{target}.rs"), &source)?;
    package.build(&["--test", target])
}
