//! The command line.

use std::env;
use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Id, Parser, Subcommand};

use crate::commands::{bisect, clean, run, stress};
use crate::output::Format;

const EXIT_CODES: &str = "\
Exit codes:
  0  The tests passed, or bisect named the culprits
  1  A test failed, or a binary hung or crashed
  2  Bad arguments, an unknown test, or nothing to run
  3  The build failed, a program could not be run, or clean could not finish
  4  bisect: the test fails alone
  5  bisect: the test never failed
  6  bisect: the trials ran out
  130, 143  Stopped by SIGINT or SIGTERM";

/// Runs tests concurrently, shakes out flaky ones, and names the test that interferes
#[derive(Debug, Parser)]
#[command(bin_name = "cargo session-test", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    /// Print the result as one JSON object
    #[arg(long, global = true)]
    json: bool,

    #[command(flatten)]
    run: run::Args,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// What happens without a subcommand.
    #[command(skip)]
    Run(run::Args),
    /// Repeat the tests in seeded set-ups, and report how often each one fails
    Stress(stress::Args),
    /// Find a smallest set of other tests that makes a test fail
    Bisect(bisect::Args),
    /// Remove kept directories and dead runs' leftovers, and show the sessions that await a run
    Clean(clean::Args),
}

impl Cli {
    /// Reads this process's arguments, and exits with clap's message if they are wrong.
    pub fn from_env() -> Self {
        let mut args: Vec<_> = env::args_os().collect();
        // Cargo passes on the name of the subcommand that the user typed.
        if args.get(1).is_some_and(|arg| arg == "session-test") {
            args.remove(1);
        }
        match Self::from_args(args) {
            Ok(cli) => cli,
            Err(error) => error.exit(),
        }
    }

    fn from_args(args: Vec<OsString>) -> Result<Self, clap::Error> {
        let mut parser = Self::command();
        let matches = parser.try_get_matches_from_mut(args)?;
        let cli = Self::from_arg_matches(&matches)?;

        // Arguments before a subcommand would be ignored. They are rejected here because clap's
        // own `args_conflicts_with_subcommands` would read `-p x stress` as a name filter.
        if let Some(name) = matches.subcommand_name()
            && has_run_arguments(&parser, &matches)
        {
            let message = format!("put the arguments after `{name}`, not before it");
            return Err(parser.error(ErrorKind::ArgumentConflict, message));
        }
        Ok(cli)
    }

    pub fn format(&self) -> Format {
        if self.json {
            Format::Json
        } else {
            Format::Text
        }
    }

    pub fn into_command(self) -> Command {
        self.command.unwrap_or(Command::Run(self.run))
    }
}

/// Returns whether the user typed a top-level argument that only [`Command::Run`] reads.
fn has_run_arguments(parser: &clap::Command, matches: &ArgMatches) -> bool {
    parser
        .get_arguments()
        .filter(|arg| !arg.is_global_set())
        .any(|arg| was_typed(arg.get_id(), matches))
}

fn was_typed(id: &Id, matches: &ArgMatches) -> bool {
    let is_present = matches.ids().any(|present| present == id);
    is_present && matches.value_source(id.as_str()) == Some(ValueSource::CommandLine)
}
