//! Asking cargo which runner it would use for each test binary.
//!
//! Cargo finds a runner in a hierarchy of files, the files that those include, `--config`, `cfg()`
//! keys and variables. None of that is repeated here. `cargo test --no-run --verbose` prints the
//! result, as one line for each binary:
//!
//! ```text
//!   Executable `/path/to/runner 'an argument' /path/to/binary`
//! ```

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anstream::adapter::strip_str;

use crate::error::{Context, Error, Result};
use crate::process::{Child, Finished, Piped};
use crate::text::excerpt;

/// The runner's program and arguments, by the path of the executable. No words mean no runner.
pub type Runners = BTreeMap<PathBuf, Vec<String>>;

/// Returns the runner that `cargo_test` would use for each of `executables`. No test is started.
pub fn ask(mut cargo_test: Command, executables: &[PathBuf]) -> Result<Runners> {
    // Without colour, cargo would also strip control characters from the arguments.
    cargo_test.args(["--no-run", "--verbose", "--color=always"]);
    let child = Child::spawn(cargo_test, Piped::Both).context("run cargo")?;
    let Finished { status, output } = child.finish()?;
    let output = String::from_utf8_lossy(&output);

    let mut runners = parse(&output);
    runners.retain(|executable, _| executables.contains(executable));
    let is_complete = executables.iter().all(|path| runners.contains_key(path));
    if !status.success() || !is_complete {
        let output = excerpt(&strip_str(&output).to_string());
        return Err(Error::Probe { output });
    }
    Ok(runners)
}

/// Reads the `Executable` lines. They follow the compiler's warnings, and so replace anything in
/// those that looks like them.
fn parse(output: &str) -> Runners {
    let mut runners = Runners::new();
    let mut rest = output;
    while let Some((before, after)) = rest.split_once('`') {
        rest = after;
        if strip_str(before).to_string().ends_with("  Executable ")
            && let Some(mut words) = take_command(&mut rest)
            && let Some(executable) = words.pop()
        {
            runners.insert(executable.into(), words);
        }
    }
    runners
}

/// Takes a command and its closing backquote from the start of `text`.
fn take_command(text: &mut &str) -> Option<Vec<String>> {
    let (program, mut rest) = text.split_at(program_length(text)?);
    let mut words = vec![program.to_owned()];
    while let Some(after_space) = rest.strip_prefix(' ') {
        rest = after_space;
        // In an MSYS shell, cargo quotes as it does on Unix.
        let word = if cfg!(windows) && env::var_os("MSYSTEM").is_none() {
            take_windows_argument(&mut rest)
        } else {
            take_argument(&mut rest)
        };
        words.push(word?);
    }
    *text = rest.strip_prefix('`')?;
    Some(words)
}

/// Returns the length of the program with which `command` starts.
///
/// Cargo quotes the arguments, but not the program. That is an absolute path, which may hold
/// spaces, or else a name to look up. So it is the longest prefix that is a file, or the first
/// word.
fn program_length(command: &str) -> Option<usize> {
    let line = command.lines().next()?;
    for (end, _) in line.rmatch_indices([' ', '`']) {
        let path = Path::new(&line[..end]);
        if path.is_absolute() && path.is_file() {
            return Some(end);
        }
    }
    line.find([' ', '`'])
}

/// Takes one word, which is quoted for a POSIX shell, from the start of `text`.
fn take_argument(text: &mut &str) -> Option<String> {
    let mut word = String::new();
    let mut is_quoted = false;
    let mut characters = text.char_indices();
    loop {
        let (index, character) = characters.next()?;
        match character {
            '\'' => is_quoted = !is_quoted,
            '\\' if !is_quoted => {
                let (_, escaped) = characters.next()?;
                word.push(escaped);
            }
            ' ' | '`' if !is_quoted => {
                *text = &text[index..];
                return Some(word);
            }
            _ => word.push(character),
        }
    }
}

/// Takes one word, which is quoted for Windows, from the start of `text`.
fn take_windows_argument(text: &mut &str) -> Option<String> {
    let Some(quoted) = text.strip_prefix('"') else {
        let (word, rest) = text.split_at(text.find([' ', '`'])?);
        *text = rest;
        return Some(word.to_owned());
    };
    let mut word = String::new();
    for (index, character) in quoted.char_indices() {
        if character != '"' {
            word.push(character);
            continue;
        }
        // Backslashes before a quote are doubled, and one more makes the quote a part of the word.
        let backslashes = word.len() - word.trim_end_matches('\\').len();
        word.truncate(word.len() - backslashes.div_ceil(2));
        if backslashes.is_multiple_of(2) {
            *text = &quoted[index + 1..];
            return Some(word);
        }
        word.push('"');
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_that_are_quoted_for_windows_are_read_back() {
        for (written, word) in [
            (r"C:\target\suite.exe", r"C:\target\suite.exe"),
            (r#""C:\my project\\""#, r"C:\my project\"),
            (r#""say \"hi\"""#, r#"say "hi""#),
        ] {
            let line = format!("{written}`");
            let mut rest = line.as_str();
            assert_eq!(take_windows_argument(&mut rest).as_deref(), Some(word));
            assert_eq!(rest, "`");
        }
    }
}
