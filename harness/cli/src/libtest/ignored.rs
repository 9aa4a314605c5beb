//! Asking a binary which tests it ignores, and what it logs for them.
//!
//! Stable libtest does not list the reasons. But a run that selects only ignored tests executes
//! nothing, and logs them all.

use std::collections::BTreeSet;

use super::invocation::{HangTimeout, Invocation};
use super::log::IgnoreRecords;
use crate::cargo::Binary;
use crate::error::Result;

/// The most names in one command line, to stay within the system's limit on arguments.
const MAX_NAMES: usize = 1000;

/// The tests of one binary that have `#[ignore]`.
#[derive(Debug)]
pub struct IgnoredTests {
    names: BTreeSet<String>,
    pub records: IgnoreRecords,
}

impl IgnoredTests {
    pub fn list(binary: &Binary, timeout: HangTimeout) -> Result<Self> {
        let names = Invocation::new(binary, timeout, vec!["--ignored".into()]).list()?;
        let in_order: Vec<_> = names.iter().cloned().collect();
        let mut records = IgnoreRecords::default();
        for chunk in in_order.chunks(MAX_NAMES) {
            add_records(binary, timeout, chunk, &mut records)?;
        }
        Ok(Self { names, records })
    }

    pub fn contains(&self, name: &str) -> bool {
        self.names.contains(name)
    }
}

/// Adds the record of each of `names`, which must be sorted and not empty.
///
/// A log can be split only if it has one line for each test, or is about one test. Otherwise each
/// half of the names is asked for again.
fn add_records(
    binary: &Binary,
    timeout: HangTimeout,
    names: &[String],
    records: &mut IgnoreRecords,
) -> Result<()> {
    let mut args = vec!["--test-threads=1".to_owned(), "--exact".to_owned()];
    args.extend_from_slice(names);
    let log = Invocation::new(binary, timeout, args).query()?;

    let lines: Vec<_> = log.split_inclusive('\n').collect();
    if lines.len() <= names.len() {
        for (name, line) in names.iter().zip(lines) {
            records.insert(name.clone(), line.to_owned());
        }
    } else if let [name] = names {
        records.insert(name.clone(), log);
    } else {
        let (first_half, second_half) = names.split_at(names.len() / 2);
        add_records(binary, timeout, first_half, records)?;
        add_records(binary, timeout, second_half, records)?;
    }
    Ok(())
}
