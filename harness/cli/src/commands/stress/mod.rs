//! Repeating a suite in seeded set-ups, to measure how often each test fails.

mod args;
mod binary;
mod plan;
mod report;

use std::time::Instant;

pub use self::args::Args;
use self::binary::StressedBinary;
use self::report::Report;
use crate::error::{Error, Result};
use crate::output;
use crate::suite::Suite;
use crate::text::count;
use crate::{cargo, suggest};

pub fn execute(args: &Args) -> Result<Report> {
    let build = cargo::build(&args.cargo)?;
    let suites = Suite::list_all(build.binaries, args.timeout)?;
    args.selection.check(&suites)?;

    // Short enough to type, and exact in a JSON reader that has only floats.
    let seed = args.seed.unwrap_or_else(|| fastrand::u32(..).into());
    let mut stressed: Vec<_> = suites
        .iter()
        .filter_map(|suite| StressedBinary::new(suite, args, seed))
        .collect();
    if stressed.is_empty() {
        return Err(nothing_to_run(&suites, args));
    }
    let tests = count(stressed.iter().map(StressedBinary::size).sum(), "test");
    output::status("Stressing", format_args!("{tests} with --seed {seed}"));

    let mut runs = 0;
    let stopped_by = match repeat(&mut stressed, args, &mut runs) {
        Ok(()) => None,
        // What has been found by now is worth keeping.
        Err(Error::Interrupted { signal }) => Some(signal),
        Err(error) => return Err(error),
    };
    let binaries = stressed.into_iter().map(StressedBinary::finish).collect();
    Ok(Report::new(seed, runs, stopped_by, binaries, build.skipped))
}

/// Counts the completed runs in `runs`.
fn repeat(stressed: &mut [StressedBinary<'_>], args: &Args, runs: &mut usize) -> Result<()> {
    if let Some(run) = args.replay {
        for binary in stressed {
            binary.run_in_company(run.get())?;
        }
        *runs = 1;
        return Ok(());
    }

    let started = Instant::now();
    let out_of_time = || {
        args.duration
            .is_some_and(|limit| started.elapsed() >= limit)
    };
    let share_done = |runs: usize| match args.duration {
        Some(limit) => started.elapsed().div_duration_f64(limit),
        None => runs as f64 / args.runs.get() as f64,
    };
    let bar = output::progress("Stressing", "[{bar:25}] {elapsed:>3} {wide_msg}", 1000);
    while *runs == 0 || share_done(*runs) < 1.0 {
        let run = *runs + 1;
        let failing: usize = stressed.iter().map(StressedBinary::failing).sum();
        bar.set_position((share_done(*runs) * 1000.0) as u64);
        bar.set_message(format!("run {run}, {} failing", count(failing, "test")));
        for binary in &mut *stressed {
            binary.run_in_company(run)?;
            binary.run_some_alone(run, out_of_time)?;
        }
        *runs = run;
        if stressed.iter().all(|binary| binary.size() == 0) {
            break;
        }
    }
    Ok(())
}

fn nothing_to_run(suites: &[Suite], args: &Args) -> Error {
    let names = || suites.iter().flat_map(Suite::names);
    match &args.filter {
        Some(filter) if !names().any(|name| name.contains(filter)) => Error::NoMatch {
            filter: filter.clone(),
            suggestions: suggest::similar_names(filter, names()),
        },
        _ => Error::NoTests,
    }
}
