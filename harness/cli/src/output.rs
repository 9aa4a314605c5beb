//! Results go to standard output, as text or JSON; everything else goes to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use anstream::{eprintln, println};
use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::error::{Context, Error, Exit, Result};

pub const BOLD: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
const CAUTION: Style = AnsiColor::Yellow.on_default().bold();

/// The result of a command: `Display` is its text, and `Serialize` its JSON.
pub trait Report: Display + Serialize {
    fn exit(&self) -> Exit;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    /// Prints a command's result, and returns the status to exit with.
    pub fn print_report(self, report: &impl Report) -> Result<Exit> {
        let text = match self {
            Self::Text => report.to_string(),
            Self::Json => serde_json::to_string(report).context("encode the result")? + "\n",
        };
        match anstream::stdout().write_all(text.as_bytes()) {
            // A closed pipe is no error: a reader such as `head` has seen all that it wants.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            written => written.context("write the result")?,
        }
        Ok(report.exit())
    }

    /// Prints why a command has no result. Standard error gets the text in either format.
    pub fn print_error(self, cause: &Error) {
        error(cause);
        if self == Self::Json {
            let json = serde_json::json!({ "error": cause.to_json() });
            println!("{json}");
        }
    }
}

/// Prints a status line that lines up with cargo's own.
pub fn status(verb: &str, message: impl Display) {
    eprintln!("{GOOD}{verb:>12}{GOOD:#} {message}");
}

pub fn warn(message: impl Display) {
    eprintln!("{CAUTION}warning{CAUTION:#}: {message}");
}

pub fn error(message: impl Display) {
    eprintln!("{BAD}error{BAD:#}: {message}");
}

/// Starts a progress line. It is drawn only on a terminal, and is cleared when dropped.
///
/// `layout` is an indicatif template for what follows the verb.
pub fn progress(verb: &'static str, layout: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{prefix:>12}} {layout}"))
        .expect("the layouts are constants")
        .progress_chars("=> ");
    let bar = ProgressBar::new(length)
        .with_style(style)
        .with_prefix(verb)
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}
