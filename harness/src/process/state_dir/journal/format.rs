//! The bytes of a journal; `docs/formats.md` is their specification.
//!
//! An entry is erased by blanking its line, and never by a later record. With an append-only log,
//! a lost "closed" record would bring the session back, and someone else may have its id by then.

use serde_json::{Value, json};

use crate::util::digest;

pub(super) const EXTENSION: &str = "journal";
/// That of a damaged journal, once it has been set aside.
pub(super) const DAMAGED_EXTENSION: &str = "damaged";

/// A journal that has grown longer is never emptied, so that its readers need only follow its end.
pub(super) const LONGEST_TO_EMPTY: u64 = 4096;

const MAGIC: &str = "session-test journal ";
const VERSION: u32 = 1;

/// A session that was open when the line was last written.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub id: Value,
    /// How many later runs have failed to close it. One digit, so that a line keeps its length.
    pub tries: u8,
}

/// Where a line is, without its line feed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Place {
    pub offset: u64,
    pub length: usize,
}

impl Place {
    /// Fills `line` up with spaces, so that it can replace the one that is here.
    pub fn pad(self, line: &str) -> Vec<u8> {
        let mut bytes = line.as_bytes().to_vec();
        bytes.resize(self.length, b' ');
        bytes
    }
}

#[derive(Debug, Default)]
pub(super) struct Contents {
    pub proxy: Option<String>,
    pub entries: Vec<(Entry, Place)>,
    /// How many lines are neither blank nor intact.
    pub unreadable: usize,
    /// The version, if a later release wrote the journal.
    pub newer: Option<u32>,
}

pub(super) fn header(proxy: &str) -> String {
    format!("{MAGIC}{VERSION} {proxy}\n")
}

/// The checksum covers the journal's `key`, so a line means nothing to any other manager.
pub(super) fn line(key: &str, entry: &Entry) -> String {
    let body = json!([entry.tries, entry.id]).to_string();
    format!("{} {body}", digest::digest(&[key, &body]))
}

pub(super) fn read(key: &str, bytes: &[u8]) -> Contents {
    let mut contents = Contents::default();
    let mut offset = 0;
    for line in bytes.split(|byte| *byte == b'\n') {
        let text = str::from_utf8(line).unwrap_or("?").trim_end();
        if offset == 0
            && let Some((version, proxy)) = read_header(text)
        {
            contents.proxy = Some(proxy.to_owned());
            if version > VERSION {
                contents.newer = Some(version);
            }
        } else if let Some(entry) = read_entry(key, text) {
            contents.entries.push((
                entry,
                Place {
                    offset,
                    length: line.len(),
                },
            ));
        } else if !text.is_empty() {
            contents.unreadable += 1;
        }
        offset += line.len() as u64 + 1;
    }
    contents
}

fn read_header(line: &str) -> Option<(u32, &str)> {
    let (version, proxy) = line.strip_prefix(MAGIC)?.split_once(' ')?;
    Some((version.parse().ok()?, proxy))
}

fn read_entry(key: &str, line: &str) -> Option<Entry> {
    let (checksum, body) = line.split_once(' ')?;
    if checksum != digest::digest(&[key, body]) {
        return None;
    }
    let (tries, id) = serde_json::from_slice(body.as_bytes()).ok()?;
    Some(Entry { id, tries })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_reads_as_it_was_written() {
        let stored = "session-test journal 1 Schemas\n         \n9e44f251dc6bac1a [2,\"s_1\"]\n";
        let contents = read("key", stored.as_bytes());
        let entry = Entry {
            id: json!("s_1"),
            tries: 2,
        };
        assert_eq!(
            format!("{}         \n{}\n", header("Schemas"), line("key", &entry)),
            stored
        );
        assert_eq!(
            contents.entries,
            [(
                entry,
                Place {
                    offset: 41,
                    length: 26
                }
            )]
        );
        assert_eq!((contents.unreadable, contents.newer), (0, None));
        assert_eq!(read("another key", stored.as_bytes()).entries, []);
    }

    #[test]
    fn a_newer_journal_gives_the_entries_that_still_read() {
        let known = line(
            "key",
            &Entry {
                id: json!(7),
                tries: 0,
            },
        );
        let contents = read(
            "key",
            format!("session-test journal 2 Schemas\nsomething new\n{known}\n").as_bytes(),
        );
        assert_eq!(
            (contents.newer, contents.unreadable, contents.entries.len()),
            (Some(2), 1, 1)
        );
    }

    #[test]
    fn damage_loses_only_the_lines_it_touches_and_invents_none() {
        for seed in 0..3_000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut bytes = header("Schemas").into_bytes();
            let mut open = Vec::new();
            for number in 0..rng.usize(0..12) {
                let id = if rng.bool() {
                    json!(number)
                } else {
                    json!({ "name": format!("s\n{number}é") })
                };
                let entry = Entry {
                    id,
                    tries: rng.u8(0..3),
                };
                let mut text = line("key", &entry);
                if rng.bool() {
                    open.push((entry, format!("\n{text}\n")));
                } else {
                    text = " ".repeat(text.len());
                }
                bytes.extend(text.bytes().chain([b'\n']));
            }
            for _ in 0..rng.usize(0..4) {
                let at = rng.usize(0..=bytes.len());
                let end = bytes.len().min(at + rng.usize(1..40));
                match rng.u8(0..5) {
                    0 => bytes.truncate(at),
                    1 => bytes[at..end].fill(0),
                    2 if at < end => bytes[at] ^= 1 << rng.u8(0..8),
                    3 => drop(bytes.drain(at..end)),
                    _ => bytes.insert(at, rng.u8(..)),
                }
            }

            let found: Vec<_> = read("key", &bytes)
                .entries
                .into_iter()
                .map(|(entry, _)| entry)
                .collect();
            assert!(
                found
                    .iter()
                    .all(|entry| open.iter().any(|(written, _)| written == entry)),
                "seed {seed}"
            );
            for (entry, text) in &open {
                let untouched = bytes
                    .windows(text.len())
                    .any(|window| window == text.as_bytes());
                assert!(!untouched || found.contains(entry), "seed {seed}");
            }
        }
    }
}
