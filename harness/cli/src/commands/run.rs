//! Running each binary once, with as many threads as the user asks for.

use std::num::NonZeroUsize;
use std::{fmt, io, thread};

use anstream::{AutoStream, ColorChoice};
use serde::Serialize;

use crate::cargo::{self, Binary, Target};
use crate::error::{Error, Exit, Result};
use crate::libtest::{HangTimeout, Incident, Invocation, Verdict};
use crate::output::{self, BAD, Format, GOOD};
use crate::process::limits;
use crate::suggest;
use crate::text::count;

/// Libtest's flags that would fight with the ones that this program passes, and what to do instead.
const RESERVED_FLAGS: [(&str, &str); 4] = [
    ("--test-threads", "use `--concurrent=N`"),
    (
        "--logfile",
        "use `--json` for results that a program can read",
    ),
    ("--list", "use `cargo test -- --list`"),
    ("--help", "use `cargo test -- --help`"),
];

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

pub fn execute(args: &Args, format: Format) -> Result<Report> {
    for (flag, remedy) in RESERVED_FLAGS {
        if args.passes_on(flag) {
            return Err(Error::ReservedFlag { flag, remedy });
        }
    }
    let build = cargo::build(&args.cargo)?;
    let mut binaries = Vec::new();
    for binary in &build.binaries {
        binaries.extend(run(binary, args, format)?);
    }
    if binaries.is_empty() {
        return Err(nothing_to_run(&build.binaries, args)?);
    }
    Ok(Report {
        success: binaries.iter().all(Outcome::succeeded),
        binaries,
        skipped: build.skipped,
    })
}

/// Runs one binary, unless none of its tests is selected.
fn run(binary: &Binary, args: &Args, format: Format) -> Result<Option<Outcome>> {
    let selection: Vec<_> = args.filter.iter().chain(&args.libtest).cloned().collect();
    let mut invocation = Invocation::new(binary, args.timeout, selection.clone());
    let tests = Invocation::new(binary, args.timeout, selection).list()?;
    if tests.is_empty() {
        return Ok(None);
    }

    let threads = args.threads(binary, tests.len());
    let (target, size) = (&binary.target, count(tests.len(), "test"));
    output::status("Running", format!("{target}: {size}, {threads} at once"));
    invocation.live = format == Format::Text;
    // Libtest does not read `NO_COLOR`.
    if AutoStream::choice(&io::stdout()) == ColorChoice::Never && !args.passes_on("--color") {
        invocation.args.push("--color=never".into());
    }
    let trial = invocation.run(&tests.iter().map(String::as_str).collect(), threads)?;

    let results = trial.verdicts.iter().map(|(name, verdict)| TestResult {
        name: name.clone(),
        verdict: *verdict,
        output: (*verdict == Verdict::Failed).then(|| trial.output_of(name)),
    });
    Ok(Some(Outcome {
        binary: target.clone(),
        threads,
        tests: results.collect(),
        output: trial.incident.is_some().then(|| trial.output().to_owned()),
        incident: trial.incident,
    }))
}

fn nothing_to_run(binaries: &[Binary], args: &Args) -> Result<Error> {
    let Some(filter) = args.filter.clone() else {
        return Ok(Error::NoTests);
    };
    let mut names = Vec::new();
    for binary in binaries {
        names.extend(Invocation::new(binary, args.timeout, vec![]).list()?);
    }
    let suggestions = suggest::similar_names(&filter, names.iter().map(String::as_str));
    Ok(Error::NoMatch {
        filter,
        suggestions,
    })
}

impl Args {
    fn passes_on(&self, flag: &str) -> bool {
        let is_flag = |arg: &String| arg.split('=').next() == Some(flag);
        self.libtest.iter().any(is_flag)
    }

    fn threads(&self, binary: &Binary, tests: usize) -> usize {
        let Some(requested) = self.concurrent else {
            let configured = binary.launch.var("RUST_TEST_THREADS");
            return configured
                .and_then(|threads| threads.parse().ok())
                .or_else(|| thread::available_parallelism().ok())
                .map_or(1, NonZeroUsize::get)
                .min(tests);
        };
        let wanted = requested.map_or(tests, |threads| threads.get().min(tests));
        limits::make_room_for_tests(wanted);
        let room = limits::tests_at_once();
        if requested.is_some() || wanted <= room {
            return wanted;
        }
        output::warn(format_args!(
            "the limits on descriptors and threads leave room for {room} of {tests} tests at once; \
             raise `ulimit -n`, or insist with `--concurrent={tests}`"
        ));
        room
    }
}

#[derive(Debug, Serialize)]
pub struct Report {
    success: bool,
    binaries: Vec<Outcome>,
    skipped: Vec<Target>,
}

#[derive(Debug, Serialize)]
struct Outcome {
    binary: Target,
    threads: usize,
    tests: Vec<TestResult>,
    incident: Option<Incident>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<String>,
}

#[derive(Debug, Serialize)]
struct TestResult {
    name: String,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<String>,
}

impl Outcome {
    fn tests_that(&self, verdict: Verdict) -> impl Iterator<Item = &TestResult> {
        self.tests.iter().filter(move |t| t.verdict == verdict)
    }

    fn succeeded(&self) -> bool {
        self.incident.is_none() && self.tests_that(Verdict::Failed).next().is_none()
    }
}

impl output::Report for Report {
    fn exit(&self) -> Exit {
        if self.success {
            Exit::Success
        } else {
            Exit::TestsFailed
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut unfinished = 0;
        for outcome in &self.binaries {
            let binary = &outcome.binary;
            for TestResult { name, .. } in outcome.tests_that(Verdict::Failed) {
                writeln!(f, "{BAD}FAILED{BAD:#} {name} in {binary}")?;
            }
            if let Some(incident) = &outcome.incident {
                // The binary may have stopped in the middle of a line.
                writeln!(f, "\n{BAD}FAILED{BAD:#} {binary} {incident}")?;
                unfinished += incident.running.len() + incident.not_started;
            }
        }

        let total = |verdict| {
            let tests = self.binaries.iter().flat_map(|b| b.tests_that(verdict));
            tests.count()
        };
        let style = if self.success { GOOD } else { BAD };
        write!(
            f,
            "{style}Summary{style:#}: {} passed, {} failed, {} ignored",
            total(Verdict::Passed),
            total(Verdict::Failed),
            total(Verdict::Ignored),
        )?;
        if unfinished > 0 {
            write!(f, ", {unfinished} unfinished")?;
        }
        writeln!(f)
    }
}
