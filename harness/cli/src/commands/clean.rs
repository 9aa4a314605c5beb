//! Removing what ended runs have left in the state directory.

use std::fmt;

use serde::Serialize;
use serde_json::Value;
use session_test::__private::leftovers::{self, Kind, Leftovers};

use crate::error::{Error, Exit, Result};
use crate::output::{self, BOLD};
use crate::text::count;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// List what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Debug, Serialize)]
pub struct Report {
    dry_run: bool,
    state_dir: String,
    files: Vec<File>,
    sessions: Vec<Session>,
    warnings: Vec<String>,
    errors: Vec<String>,
}

#[derive(Debug, Serialize)]
struct File {
    path: String,
    kind: &'static str,
    removed: bool,
}

#[derive(Debug, Serialize)]
struct Session {
    proxy: String,
    id: Value,
    tries: u8,
    journal: String,
}

pub fn execute(args: &Args) -> Result<Report> {
    let Leftovers {
        state_dir,
        files,
        sessions,
        warnings,
        errors,
    } = leftovers::clean(args.dry_run).map_err(Error::State)?;
    warnings.iter().for_each(output::warn);
    errors.iter().for_each(output::error);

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
    let (state_dir, files, sessions) = (
        state_dir.display().to_string(),
        files.collect(),
        sessions.collect(),
    );
    Ok(Report {
        dry_run: args.dry_run,
        state_dir,
        files,
        sessions,
        warnings,
        errors,
    })
}

impl output::Report for Report {
    fn exit(&self) -> Exit {
        if self.errors.is_empty() {
            Exit::Success
        } else {
            Exit::CouldNotRun
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.files.is_empty() {
            writeln!(f, "Nothing to remove in {}", self.state_dir)?;
        }
        let unremoved = if self.dry_run {
            "Would remove"
        } else {
            "Could not remove"
        };
        for (heading, removed) in [("Removed", true), (unremoved, false)] {
            let files: Vec<_> = self
                .files
                .iter()
                .filter(|file| file.removed == removed)
                .collect();
            if !files.is_empty() {
                writeln!(
                    f,
                    "{BOLD}{heading} {}:{BOLD:#}",
                    count(files.len(), "leftover")
                )?;
            }
            files
                .iter()
                .try_for_each(|File { kind, path, .. }| writeln!(f, "    {kind:<9}  {path}"))?;
        }

        if !self.sessions.is_empty() {
            let sessions = count(self.sessions.len(), "session");
            writeln!(
                f,
                "{BOLD}The next run that starts their manager closes {sessions}:{BOLD:#}"
            )?;
        }
        for Session {
            proxy, id, tries, ..
        } in &self.sessions
        {
            match usize::from(*tries) {
                0 => writeln!(f, "    {proxy} {id}")?,
                tries => writeln!(f, "    {proxy} {id} ({} failed)", count(tries, "attempt"))?,
            }
        }
        Ok(())
    }
}
