//! Notices when the process's real variables or working directory change, and who may have done it.
//!
//! Such a change reaches every other test. This looks whenever a test starts or ends, so the same
//! tests have been running since the look before. The hooks of `interpose!()` know the very thread.
//!
//! Values may be secrets, so only names leave this file.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, thread};

use parking_lot::Mutex;

use super::running;
use crate::sys;
use crate::util::text;

const NAMED_CHANGES: usize = 4;
const NAMED_SUSPECTS: usize = 3;

static STATE: Mutex<State> = Mutex::new(State {
    first_dir: None,
    first_variables: None,
    changes: Vec::new(),
});

/// Each variable that a hook has seen written, and the name of the last thread to do so. std holds its
/// lock on the environment meanwhile, so this must not be part of `STATE`.
static WRITERS: Mutex<Vec<(OsString, String)>> = Mutex::new(Vec::new());

/// The process that has begun to look. In a fork of it, a lock may be held for good.
static WATCHER: AtomicU32 = AtomicU32::new(0);

type Variables = Vec<(OsString, OsString)>;

struct State {
    first_dir: Option<PathBuf>,
    first_variables: Option<Variables>,
    /// All that has ever been seen to differ.
    changes: Vec<Change>,
}

struct Change {
    /// `None` for the working directory.
    variable: Option<OsString>,
    suspects: Vec<Arc<str>>,
}

/// Looks for changes. Call it just before a test is under way, and just before it no longer is.
pub(crate) fn look() {
    STATE.lock().look();
}

/// Returns the notes for the report of a test that has failed.
pub(crate) fn notes() -> Vec<String> {
    let mut state = STATE.lock();
    state.look();
    // A variable that was changed and restored between two looks has done its harm too.
    let writers = WRITERS.lock().clone();
    for (variable, _) in &writers {
        state.add(Some(variable));
    }
    let mut notes = Vec::new();
    for change in state.changes.iter().take(NAMED_CHANGES) {
        notes.push(change.describe(&writers));
    }
    let others = state.changes.iter().skip(NAMED_CHANGES);
    let names: Vec<_> = others.map(Change::name).collect();
    if !names.is_empty() {
        notes.push(format!(
            "also changed: {}",
            text::list(&names, 8, names.len())
        ));
    }
    if !notes.is_empty() {
        let cure = "such a change reaches all tests of the process; give the test that makes it \
                    `isolate = \"process\"`, or have it use `Env`";
        notes.push(cure.to_owned());
    }
    notes
}

/// Notes that this thread is setting or removing a real variable.
#[cfg_attr(not(all(feature = "interpose", target_os = "linux")), allow(dead_code))]
pub(crate) fn note_writer(variable: &OsStr) {
    let watcher = WATCHER.load(Ordering::Relaxed);
    if watcher != 0 && watcher != std::process::id() {
        return;
    }
    let mut writers = WRITERS.lock();
    writers.retain(|(other, _)| other != variable);
    if let Some(name) = thread::current().name() {
        writers.push((variable.to_owned(), name.to_owned()));
    }
}

impl State {
    fn look(&mut self) {
        let dir = env::current_dir().ok();
        if self.first_dir.is_none() {
            WATCHER.store(std::process::id(), Ordering::Relaxed);
            self.first_dir = sys::first_working_dir().or_else(|| dir.clone());
        }
        if dir.as_deref().map(|dir| dir.as_os_str())
            != self.first_dir.as_deref().map(|dir| dir.as_os_str())
        {
            self.add(None);
        }
        if sys::are_variables_untouched() {
            return;
        }
        let variables: Variables = env::vars_os().collect();
        let first = self
            .first_variables
            .get_or_insert_with(|| sys::first_variables().unwrap_or_else(|| variables.clone()));
        for name in differences(first, &variables) {
            self.add(Some(&name));
        }
    }

    fn add(&mut self, variable: Option<&OsStr>) {
        let is_known = |change: &Change| change.variable.as_deref() == variable;
        if !self.changes.iter().any(is_known) {
            let under_way = running::under_way().into_iter();
            self.changes.push(Change {
                variable: variable.map(OsStr::to_owned),
                suspects: under_way.map(|(test, _)| test.name).collect(),
            });
        }
    }
}

/// Returns the names of the variables that differ. A change leaves the others in their order.
fn differences(first: &Variables, now: &Variables) -> Vec<OsString> {
    let same = first
        .iter()
        .zip(now)
        .take_while(|(old, new)| old == new)
        .count();
    let first = &first[same..];
    let now = &now[same..];
    let gone = first.iter().filter(|variable| !now.contains(variable));
    let new = now.iter().filter(|variable| !first.contains(variable));
    gone.chain(new).map(|(name, _)| name.clone()).collect()
}

impl Change {
    fn name(&self) -> String {
        match &self.variable {
            Some(name) => format!("the variable {}", name.display()),
            None => "the working directory".to_owned(),
        }
    }

    fn describe(&self, writers: &[(OsString, String)]) -> String {
        let mut writers = writers.iter();
        let writer = writers.find(|(variable, _)| Some(variable) == self.variable.as_ref());
        let suspects = self.suspects.iter().map(|name| format!("`{name}`"));
        let suspects = text::list(suspects, NAMED_SUSPECTS, self.suspects.len());
        let culprit = match (writer, self.suspects.len()) {
            // The threads of libtest and of the harness are named after their test.
            (Some((_, thread)), _) if !thread.starts_with("tokio-") => format!("by `{thread}`"),
            (_, 0) => "while no `#[session_test]` ran, so perhaps by a plain `#[test]`".to_owned(),
            _ => format!("while {suspects} ran"),
        };
        format!(
            "{} has been changed for the whole process, {culprit}",
            self.name()
        )
    }
}
