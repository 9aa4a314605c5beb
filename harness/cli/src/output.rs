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
    pub fn emit(self, report: &impl Report) -> Result<Exit> {
        let text = match self {
            Self::Text => report.to_string(),
            Self::Json => serde_json::to_string(report).context("encode the result")? + "\n",
        };
        match anstream::stdout().write_all(text.as_bytes()) {
            // A reader such as `head` has seen all that it wants.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            written => written.context("write the result")?,
        }
        Ok(report.exit())
    }

    pub fn fail(self, error: &Error) -> Exit {
        self::error(error);
        if self == Self::Json {
            let error = serde_json::json!({ "kind": error.kind(), "message": error.to_string() });
            println!("{}", serde_json::json!({ "error": error }));
        }
        error.exit()
    }
}

/// A line that lines up with cargo's own.
pub fn status(verb: &str, message: impl Display) {
    eprintln!("{GOOD}{verb:>12}{GOOD:#} {message}");
}

pub fn warn(message: impl Display) {
    eprintln!("{CAUTION}warning{CAUTION:#}: {message}");
}

pub fn error(message: impl Display) {
    eprintln!("{BAD}error{BAD:#}: {message}");
}

/// A live line that is drawn only on a terminal, and goes away when dropped.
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

/// "1 test", "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// The first few names, and how many more there are.
pub fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 8;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|n| format!("`{n}`")).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A program's output, indented, and without its middle if it is long.
pub fn excerpt(output: &str) -> String {
    const KEPT_AT_EACH_END: usize = 30;
    let mut lines: Vec<_> = output
        .trim_matches('\n')
        .lines()
        .map(|line| format!("    {line}").trim_end().to_owned())
        .collect();
    if lines.len() > 2 * KEPT_AT_EACH_END + 1 {
        let middle = KEPT_AT_EACH_END..lines.len() - KEPT_AT_EACH_END;
        let notice = format!("    ... {} lines left out ...", middle.len());
        lines.splice(middle, [notice]);
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_excerpt_keeps_both_ends() {
        let output: String = (1..=100).map(|n| format!("{n}\n")).collect();
        let excerpt = excerpt(&output);
        assert!(excerpt.starts_with("    1\n") && excerpt.ends_with("    100"));
        assert!(excerpt.contains("    30\n    ... 40 lines left out ...\n    71\n"));
    }
}
