//! Verdicts, from the file that libtest's `--logfile` writes.
//!
//! Standard output cannot be trusted with them: a test can print `test x ... ok`, and its child
//! processes write into the middle of libtest's lines. The log is the only other channel that
//! stable Rust has, and libtest appends to it as each test ends, so it survives a crash.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Failed,
    Ignored,
}

/// The log's entry for one test.
#[derive(Debug, PartialEq, Eq)]
pub struct Record {
    pub name: String,
    pub verdict: Verdict,
}

impl Record {
    pub fn failed(&self) -> bool {
        self.verdict == Verdict::Failed
    }
}

/// The exact text that libtest logs for each ignored test.
///
/// Libtest escapes the text in a failure's message, but writes a reason as it is. So a reason can
/// hold whole records, and the log alone cannot tell where it ends.
#[derive(Debug, Default)]
pub struct IgnoreRecords {
    text_by_name: BTreeMap<String, String>,
}

impl IgnoreRecords {
    pub(super) fn insert(&mut self, name: String, text: String) {
        self.text_by_name.insert(name, text);
    }
}

/// Returns the log's records, in the order in which the tests ended.
///
/// A record is a verdict, an optional message of one or more lines, and the name. So the name is
/// the last word of the record's last line.
pub fn parse_records(log: &str, expected: &BTreeSet<&str>, ignores: &IgnoreRecords) -> Vec<Record> {
    // One text may begin with another, so the order of the candidates matters. Libtest logs
    // ignored tests in name order, and those that are not expected may have been filtered out.
    let mut unseen_ignores: Vec<_> = ignores.text_by_name.iter().collect();
    unseen_ignores.sort_by_key(|(name, _)| !expected.contains(name.as_str()));
    let mut records = Vec::new();
    let mut rest = log;
    // A last line without a newline was cut short by a crash.
    while let Some((line, after_line)) = rest.split_once('\n') {
        let verdict = leading_verdict(line);
        if verdict == Some(Verdict::Ignored)
            && let Some(index) = unseen_ignores
                .iter()
                .position(|(_, text)| rest.starts_with(*text))
        {
            let (name, text) = unseen_ignores.remove(index);
            records.push(Record {
                name: name.clone(),
                verdict: Verdict::Ignored,
            });
            rest = &rest[text.len()..];
            continue;
        }

        let name = last_word(line).to_owned();
        if let Some(verdict) = verdict {
            records.push(Record { name, verdict });
        } else if let Some(record) = records.last_mut() {
            // This line continues a message, so the previous line did not end in the name.
            record.name = name;
        }
        rest = after_line;
    }
    records
}

fn leading_verdict(line: &str) -> Option<Verdict> {
    let first_word = line.split([' ', ':']).next()?;
    match first_word {
        "ok" => Some(Verdict::Passed),
        "failed" => Some(Verdict::Failed),
        "ignored" => Some(Verdict::Ignored),
        _ => None,
    }
}

fn last_word(line: &str) -> &str {
    match line.rsplit_once(' ') {
        Some((_, last)) => last,
        None => line,
    }
}

/// Returns the names that `--list` logged, in lines such as `test a::b`.
pub fn parse_names(log: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for line in log.lines() {
        if let Some((_kind, name)) = line.split_once(' ') {
            names.insert(name.to_owned());
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Failed, Ignored, Passed};
    use super::*;

    #[test]
    fn reads_messages_that_span_lines_and_drops_a_torn_record() {
        let log = "ok a::b\n\
                   failed: panic did not contain expected string\n      \
                   panic message: \"x\\nok y\"\n expected substring: \"z\" wrong_panic\n\
                   ignored: needs a server slow\n\
                   failed ok\n\
                   ok tor";
        let expected = [
            ("a::b", Passed),
            ("wrong_panic", Failed),
            ("slow", Ignored),
            ("ok", Failed),
        ];
        let expected = expected.map(|(name, verdict)| Record {
            name: name.to_owned(),
            verdict,
        });
        let records = parse_records(log, &BTreeSet::new(), &IgnoreRecords::default());
        assert_eq!(records, expected);
    }
}
