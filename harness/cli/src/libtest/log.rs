//! Verdicts, from the file that libtest's `--logfile` writes.
//!
//! Standard output cannot be trusted with them: a test can print `test x ... ok`, and its child
//! processes write into the middle of libtest's lines. The log is the only other channel that
//! stable Rust has, and libtest appends to it as each test ends, so it survives a crash.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Failed,
    Ignored,
}

/// Each test's name and verdict, in the order in which they ended.
///
/// A record is a verdict, an optional message of one or more lines, and the name.
pub fn verdicts(log: &str) -> Vec<(String, Verdict)> {
    let mut records: Vec<(String, Verdict)> = Vec::new();
    // A line without its newline was cut short by a crash.
    let lines = log.split_inclusive('\n');
    for line in lines.filter_map(|line| line.strip_suffix('\n')) {
        let name = line.rsplit(' ').next().unwrap_or(line).to_owned();
        match line.split([' ', ':']).next() {
            Some("ok") => records.push((name, Verdict::Passed)),
            Some("failed") => records.push((name, Verdict::Failed)),
            Some("ignored") => records.push((name, Verdict::Ignored)),
            _ => {
                if let Some(unfinished) = records.last_mut() {
                    unfinished.0 = name;
                }
            }
        }
    }
    records
}

/// The names that `--list` logged.
pub fn names(log: &str) -> impl Iterator<Item = String> {
    log.lines()
        .filter_map(|line| Some(line.split_once(' ')?.1.to_owned()))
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
        assert_eq!(verdicts(log), expected.map(|(n, v)| (n.to_owned(), v)));
    }
}
