//! Removing what ended runs have left in the state directory.

use std::fmt;

use serde::Serialize;
use serde_json::Value;
use session_test::__private::leftovers::{self, Kind, Leftovers};

use crate::error::{Error, Exit, Result};
use crate::output::{self, BOLD, Report};
use crate::text::count;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// List what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Debug, Serialize)]
pub struct CleanReport {
    dry_run: bool,
    state_dir: String,
    files: Vec<File>,
    sessions: Vec<Session>,
    warnings: Vec<String>,
    errors: Vec<String>,
}

/// A directory or journal that an ended run left behind.
#[derive(Debug, Serialize)]
struct File {
    path: String,
    kind: &'static str,
    removed: bool,
}

/// A journalled session that is still open. Only its manager can close it.
#[derive(Debug, Serialize)]
struct Session {
    proxy: String,
    id: Value,
    /// The number of runs that have failed to close it.
    tries: u8,
    journal: String,
}

pub fn execute(args: &Args) -> Result<CleanReport> {
    let found = leftovers::clean(args.dry_run).map_err(Error::State)?;
    let report = CleanReport::new(found, args.dry_run);
    for warning in &report.warnings {
        output::warn(warning);
    }
    for error in &report.errors {
        output::error(error);
    }
    Ok(report)
}

impl CleanReport {
    fn new(found: Leftovers, dry_run: bool) -> Self {
        let Leftovers {
            state_dir,
            files,
            sessions,
            warnings,
            errors,
        } = found;
        let files = files.into_iter().map(|file| File {
            path: file.path.display().to_string(),
            kind: match file.kind {
                Kind::Kept => "kept",
                Kind::Abandoned => "abandoned",
                Kind::DamagedJournal => "damaged",
            },
            removed: file.removed,
        });
        let sessions = sessions.into_iter().map(|session| Session {
            proxy: session.proxy,
            id: session.id,
            tries: session.tries,
            journal: session.journal.display().to_string(),
        });
        Self {
            dry_run,
            state_dir: state_dir.display().to_string(),
            files: files.collect(),
            sessions: sessions.collect(),
            warnings,
            errors,
        }
    }
}

impl Report for CleanReport {
    fn exit(&self) -> Exit {
        if self.errors.is_empty() {
            Exit::Success
        } else {
            Exit::CouldNotRun
        }
    }
}

impl fmt::Display for CleanReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.files.is_empty() {
            writeln!(f, "Nothing to remove in {}", self.state_dir)?;
        }
        let removed: Vec<_> = self.files.iter().filter(|file| file.removed).collect();
        let remaining: Vec<_> = self.files.iter().filter(|file| !file.removed).collect();
        write_files(f, "Removed", &removed)?;
        if self.dry_run {
            write_files(f, "Would remove", &remaining)?;
        } else {
            write_files(f, "Could not remove", &remaining)?;
        }
        write_sessions(f, &self.sessions)
    }
}

fn write_files(f: &mut fmt::Formatter<'_>, heading: &str, files: &[&File]) -> fmt::Result {
    if files.is_empty() {
        return Ok(());
    }
    let how_many = count(files.len(), "leftover");
    writeln!(f, "{BOLD}{heading} {how_many}:{BOLD:#}")?;
    for file in files {
        writeln!(f, "    {:<9}  {}", file.kind, file.path)?;
    }
    Ok(())
}

fn write_sessions(f: &mut fmt::Formatter<'_>, sessions: &[Session]) -> fmt::Result {
    if sessions.is_empty() {
        return Ok(());
    }
    let how_many = count(sessions.len(), "session");
    writeln!(
        f,
        "{BOLD}The next run that starts their manager closes {how_many}:{BOLD:#}"
    )?;
    for session in sessions {
        write!(f, "    {} {}", session.proxy, session.id)?;
        if session.tries > 0 {
            write!(f, " ({} failed)", count(session.tries.into(), "attempt"))?;
        }
        writeln!(f)?;
    }
    Ok(())
}
