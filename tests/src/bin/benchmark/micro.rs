//! Runs the measurements in `benches/`, built in release.

use std::collections::HashMap;
use std::process::Command;

use anyhow::Result;

use crate::pairs::{Pairs, print_row};
use crate::scratch::{Package, harness, output, workspace};

/// Runs each test in a process of its own, as often as is said, and collects the pairs that they print.
fn collect(target: &str, tests: &[(&str, usize)]) -> Result<HashMap<String, Pairs>> {
    let benches = workspace().join("tests/benches");
    let (micro, hooks) = (benches.join("micro/main.rs"), benches.join("hooks.rs"));
    let rest = format!(
        "libc = \"0.2\"\nfastrand = \"2\"\ntokio = \"1\"\n\
         [[test]]\nname = \"micro\"\npath = {micro:?}\n[[test]]\nname = \"hooks\"\npath = {hooks:?}\n"
    );
    let binary = Package::new("micro", &(harness(&["interpose"]) + &rest))?.build(&[
        "--release",
        "--test",
        target,
    ])?;
    let mut all = HashMap::<_, Pairs>::new();
    for (test, rounds) in tests {
        for _ in 0..*rounds {
            for line in
                output(Command::new(&binary).args(["--exact", test, "--nocapture"]))?.lines()
            {
                if let ["pair", name, measured, baseline] = line.split(' ').collect::<Vec<_>>()[..]
                {
                    all.entry(name.to_owned())
                        .or_default()
                        .0
                        .push((measured.parse()?, baseline.parse()?));
                }
            }
        }
    }
    Ok(all)
}

pub fn in_process() -> Result<()> {
    let tests = [
        ("wake_up::wake_up", 4),
        ("proxy::create_and_close", 21),
        ("proxy::many_sessions", 15),
        ("proxy::memory_kept", 1),
    ];
    let pairs = collect("micro", &tests)?;
    pairs["wake_up"].print_ratio("wake up for a file, against raw inotify", Some(1.5));
    pairs["wake_up_polled"].print_ratio("  polling every 10 ms", None);
    pairs["create_and_close"].print_ratio("create and close, against a locked HashSet", Some(4.0));
    pairs["many_sessions"].print_ratio("100,000 sessions in a test, against 10,000", Some(12.0));

    let (after, before) = pairs["memory_kept"].0[0];
    // Less than any allocation could be.
    print_row(
        "heap kept for each test, from 1,000 to 10,000",
        [after, before].map(|bytes| format!("{bytes} B")),
        (after - before) / 9_000.0,
        " B",
        Some(1.0),
    );
    Ok(())
}

pub fn tracked() -> Result<()> {
    let tests = [
        ("tracked::without_a_test", 21),
        ("tracked::beside_a_test", 21),
        ("tracked::recorded", 21),
        ("tracked::many_managers", 15),
        ("tracked::many_tests", 15),
    ];
    let pairs = collect("micro", &tests)?;
    print_added(
        "a tracked call with no test current",
        &pairs["without_a_test"],
        25.0,
    );
    print_added(
        "  while a test holds its proxy",
        &pairs["beside_a_test"],
        20.0,
    );
    pairs["recorded"].print_ratio("a recorded one, against a declared one", Some(1.0));
    pairs["recorded_against_plain"].print_ratio("  on a manager that is not tracked", Some(1.0));
    pairs["many_managers"].print_ratio("2,000 managers in a test, against 200", Some(12.0));
    pairs["many_tests"].print_ratio("200 tests at once, against 20", Some(12.0));
    Ok(())
}

pub fn hooks() -> Result<()> {
    let pairs = collect("hooks", &[("hooks", 9)])?;
    for function in ["clock_gettime", "getenv"] {
        let work = format!("{function}, hooked but not intercepted");
        print_added(&work, &pairs[function], 10.0);
    }
    Ok(())
}

fn print_added(work: &str, pairs: &Pairs, most_nanoseconds: f64) {
    let added = pairs.median(|measured, baseline| (measured - baseline) * 1e9);
    print_row(work, pairs.times(), added, " ns", Some(most_nanoseconds));
}
