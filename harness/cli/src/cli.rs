//! The command line.

use std::env;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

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
    pub fn from_env() -> (Command, Format) {
        let mut args: Vec<_> = env::args_os().collect();
        // Cargo passes on the name of the subcommand that the user typed.
        if args.get(1).is_some_and(|arg| arg == "session-test") {
            args.remove(1);
        }
        let mut parser = Self::command();
        let matches = parser.try_get_matches_from_mut(args);
        let matches = matches.unwrap_or_else(|error| error.exit());
        let cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());

        // Clap's own `args_conflicts_with_subcommands` would read `-p x stress` as a name filter.
        if let Some(name) = matches.subcommand_name()
            && parser.get_arguments().any(|arg| {
                !arg.is_global_set()
                    && matches.ids().any(|id| id == arg.get_id())
                    && matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine)
            })
        {
            let message = format!("put the arguments after `{name}`, not before it");
            parser.error(ErrorKind::ArgumentConflict, message).exit();
        }

        let format = if cli.json { Format::Json } else { Format::Text };
        (cli.command.unwrap_or(Command::Run(cli.run)), format)
    }
}
