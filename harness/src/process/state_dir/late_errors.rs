//! The errors in the teardown of run-wide fixtures under nextest, which come when their run has ended.
//!
//! Each fixture has at most one file, with its latest error as text. That stays until somebody has been
//! shown it.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::layout;
use crate::process::announce::announce;
use crate::process::settings;
use crate::util::error::Error;
use crate::util::files::files_with_extension;
use crate::util::text;

const DIR: &str = "late-errors";
const EXTENSION: &str = "txt";
const MOST_CHARACTERS: usize = 2_000;

pub(crate) fn keep(fixture: &str, error: &str) -> Result<(), Error> {
    let dir = layout::private_dir(&layout::root()?.join(DIR))?;
    let path = dir.join(fixture).with_extension(EXTENSION);
    let package = env::current_dir().unwrap_or_default();
    let message = format!(
        "after an earlier nextest run in {}, {error}",
        package.display()
    );
    fs::write(&path, text::line(&message, MOST_CHARACTERS))
        .map_err(|error| Error::io("write", &path, error))
}

/// Prints the fixture's error, if it has one. That is forgotten if the output `is_seen`.
pub(crate) fn show(fixture: &str, is_seen: bool) {
    let Ok(dir) = dir() else { return };
    let path = dir.join(fixture).with_extension(EXTENSION);
    let Ok(error) = read(&path) else { return };
    if is_seen {
        announce(error);
        let _ = fs::remove_file(path);
    } else {
        announce(format_args!(
            "{error}; `cargo session-test clean` forgets this"
        ));
    }
}

/// Returns those of all fixtures, and forgets them unless it is a dry run.
pub(super) fn take_all(dry_run: bool) -> Result<Vec<String>, Error> {
    let dir = dir()?;
    let cannot_read = |error| Error::io("read", &dir, error);
    let mut errors = Vec::new();
    for path in files_with_extension(&dir, EXTENSION).map_err(cannot_read)? {
        errors.push(read(&path).map_err(cannot_read)?);
        if !dry_run {
            fs::remove_file(&path).map_err(|error| Error::io("remove", &path, error))?;
        }
    }
    Ok(errors)
}

fn dir() -> Result<PathBuf, Error> {
    Ok(settings::get()?.state_dir.join(DIR))
}

fn read(path: &Path) -> io::Result<String> {
    let text = fs::read(path)?;
    Ok(text::line(
        String::from_utf8_lossy(&text).trim_end(),
        MOST_CHARACTERS,
    ))
}
