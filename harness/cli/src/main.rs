//! `cargo session-test` runs a suite concurrently, shakes out flaky tests, and names the test that
//! interferes. It drives stock libtest binaries, so it works on any suite.
//!
//! Imports point down this list:
//!
//! | Modules | Job |
//! |---|---|
//! | `cli`, `commands` | One module for each command, with its arguments and its report |
//! | `suite`, `setup` | The tests of one binary, and the set-ups in which they can run |
//! | `libtest`, `cargo` | Talking to a test binary, and to cargo |
//! | `process` | Children that cannot outlive their run |
//! | `output`, `error`, `shell`, `suggest`, `text` | What the user reads |

mod cargo;
mod cli;
mod commands;
mod error;
mod libtest;
mod output;
mod process;
mod setup;
mod shell;
mod suggest;
mod suite;
mod text;

use std::process::ExitCode;

use crate::cli::{Cli, Command};
use crate::commands::{bisect, clean, run, stress};
use crate::error::{Exit, Result};
use crate::output::Format;

fn main() -> ExitCode {
    if let Some(code) = cargo::probe::act_as_runner() {
        return code;
    }
    let cli = Cli::from_env();
    let format = cli.format();
    match execute(cli.into_command(), format) {
        Ok(exit) => exit.into(),
        Err(error) => {
            format.print_error(&error);
            error.exit().into()
        }
    }
}

fn execute(command: Command, format: Format) -> Result<Exit> {
    // `clean` starts no process, so a signal may simply end it.
    if !matches!(command, Command::Clean(_)) {
        process::start_supervising()?;
    }
    match command {
        Command::Run(args) => format.print_report(&run::execute(&args, format)?),
        Command::Stress(args) => format.print_report(&stress::execute(&args)?),
        Command::Bisect(args) => format.print_report(&bisect::execute(&args)?),
        Command::Clean(args) => format.print_report(&clean::execute(&args)?),
    }
}
