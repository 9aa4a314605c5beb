//! Running each binary once, with as many threads as the user asks for.

mod report;

use std::num::NonZeroUsize;
use std::{io, thread};

use anstream::{AutoStream, ColorChoice};

use self::report::{BinaryReport, RunReport};
use crate::cargo::{self, Binary};
use crate::error::{Error, Result};
use crate::libtest::{HangTimeout, IgnoredTests, Invocation};
use crate::output::{self, Format};
use crate::process::limits;
use crate::suggest;
use crate::text::count;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Run only the tests whose names contain this
    filter: Option<String>,

    /// Run all of a binary's tests at once, or N at once, instead of one for each core
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true)]
    concurrent: Option<Option<NonZeroUsize>>,

    /// Arguments for the test binaries, such as --no-capture or --skip
    #[arg(last = true, value_name = "LIBTEST ARGS")]
    libtest: Vec<String>,

    #[command(flatten)]
    timeout: HangTimeout,

    #[command(flatten)]
    cargo: cargo::Options,
}

impl Args {
    /// Returns whether libtest would read `flag` or `flag=value` among its arguments.
    fn has_libtest_flag(&self, flag: &str) -> bool {
        let mut args = self.libtest.iter();
        while let Some(arg) = args.next() {
            if arg == "--" {
                // The remaining arguments are filters.
                return false;
            }
            if arg.split('=').next() == Some(flag) {
                return true;
            }
            if arg == "--skip" {
                // Its value may look like a flag.
                args.next();
            }
        }
        false
    }

    /// Rejects the flags of libtest's that would conflict with those that this program passes.
    fn check_libtest_flags(&self) -> Result<()> {
        let use_cargo = |flag| format!("use `{}`", self.cargo.shell_command(flag));
        let remedies = [
            ("--test-threads", "use `--concurrent=N`".to_owned()),
            (
                "--logfile",
                "use `--json` for results that a program can read".to_owned(),
            ),
            ("--list", use_cargo("--list")),
            ("--help", use_cargo("--help")),
            ("-h", use_cargo("--help")),
        ];
        for (flag, remedy) in remedies {
            if self.has_libtest_flag(flag) {
                return Err(Error::ReservedFlag { flag, remedy });
            }
        }
        Ok(())
    }

    /// Returns the filter and the arguments after `--`.
    fn binary_args(&self) -> Vec<String> {
        self.filter.iter().chain(&self.libtest).cloned().collect()
    }
}

pub fn execute(args: &Args, format: Format) -> Result<RunReport> {
    args.check_libtest_flags()?;
    let build = cargo::build(&args.cargo)?;
    let mut reports = Vec::new();
    for binary in &build.binaries {
        if let Some(report) = run_binary(binary, args, format)? {
            reports.push(report);
        }
    }
    if reports.is_empty() {
        let error = explain_empty_selection(&build.binaries, args)?;
        return Err(error);
    }
    Ok(RunReport::new(reports, build.skipped))
}

/// Runs one binary. Returns `None` if none of its tests is selected.
fn run_binary(binary: &Binary, args: &Args, format: Format) -> Result<Option<BinaryReport>> {
    let tests = Invocation::new(binary, args.timeout, args.binary_args()).list()?;
    if tests.is_empty() {
        return Ok(None);
    }
    let ignored = IgnoredTests::list(binary, args.timeout)?;

    let threads = match args.concurrent {
        None => default_threads(binary).min(tests.len()),
        Some(requested) => make_room_for_threads(requested, tests.len()),
    };
    let target = &binary.target;
    let size = count(tests.len(), "test");
    output::status("Running", format!("{target}: {size}, {threads} at once"));

    let mut invocation = Invocation::new(binary, args.timeout, args.binary_args());
    // Libtest needs the flag because it does not read `NO_COLOR`.
    let is_colourless = AutoStream::choice(&io::stdout()) == ColorChoice::Never;
    if is_colourless && !args.has_libtest_flag("--color") {
        invocation.add_flag("--color=never".into());
    }
    invocation.show_output = format == Format::Text;
    let expected = tests.iter().map(String::as_str).collect();
    let trial = invocation.run(&expected, threads, &ignored.records)?;
    Ok(Some(BinaryReport::new(target.clone(), threads, trial)))
}

/// Returns the number of threads that libtest would choose by itself.
fn default_threads(binary: &Binary) -> usize {
    if let Some(value) = binary.launch.var("RUST_TEST_THREADS")
        && let Ok(threads) = value.parse::<NonZeroUsize>()
    {
        return threads.get();
    }
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// Raises the descriptor limit for `--concurrent[=requested]`, and returns the threads to use.
fn make_room_for_threads(requested: Option<NonZeroUsize>, tests: usize) -> usize {
    if let Some(requested) = requested {
        // A number from the user holds even if the limit cannot be raised that far.
        let threads = requested.get().min(tests);
        limits::make_room_for_tests(threads);
        return threads;
    }
    limits::make_room_for_tests(tests);
    let room = limits::tests_at_once();
    if room < tests {
        output::warn(format_args!(
            "the limits on descriptors and threads leave room for {room} of {tests} tests at once; \
             raise `ulimit -n`, or insist with `--concurrent={tests}`"
        ));
    }
    room.min(tests)
}

/// Returns the error that says why no test was selected. Fails if the tests cannot be listed.
fn explain_empty_selection(binaries: &[Binary], args: &Args) -> Result<Error> {
    let Some(filter) = args.filter.clone() else {
        return Ok(Error::NoTests);
    };
    let mut names = Vec::new();
    for binary in binaries {
        let listed = Invocation::new(binary, args.timeout, vec![]).list()?;
        names.extend(listed);
    }
    let is_match = if args.has_libtest_flag("--exact") {
        names.contains(&filter)
    } else {
        names.iter().any(|name| name.contains(&filter))
    };
    if is_match {
        return Ok(Error::AllLeftOut { filter });
    }
    let suggestions = suggest::similar_names(&filter, names.iter().map(String::as_str));
    Ok(Error::NoMatch {
        filter,
        suggestions,
        list_command: args.cargo.shell_command("--list"),
    })
}
