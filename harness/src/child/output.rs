//! The output of a child process, in bounded memory.

use std::io::{ErrorKind, PipeReader, Read};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use crate::wakers::Wakers;
use crate::{background, text};

const RETAINED: usize = 1024 * 1024;

#[derive(Debug, Default)]
pub(super) struct Output {
    kept: Mutex<Kept>,
    ended: AtomicBool,
    pub changed: Wakers,
}

#[derive(Debug, Default)]
struct Kept {
    /// The first lines to have left `latest`. That is where a server says that it is ready.
    earliest: Option<String>,
    latest: Vec<u8>,
    searches: Vec<Weak<Search>>,
}

/// A search for a line. While it lasts, it sees every line before that is dropped.
#[derive(Debug)]
pub(super) struct Search {
    text: String,
    found: OnceLock<String>,
}

impl Output {
    /// Reads the pipe to its end, so that the child never blocks on it.
    pub fn collect(mut pipe: PipeReader) -> Arc<Self> {
        let output = Arc::new(Self::default());
        let collected = Arc::clone(&output);
        background::spawn("output", move || {
            let mut chunk = vec![0; 64 * 1024];
            loop {
                match pipe.read(&mut chunk) {
                    Err(error) if error.kind() == ErrorKind::Interrupted => {}
                    Ok(0) | Err(_) => break,
                    Ok(length) => collected.kept.lock().append(&chunk[..length]),
                }
                collected.changed.wake_all();
            }
            collected.ended.store(true, Ordering::SeqCst);
            collected.changed.wake_all();
        });
        output
    }

    pub fn has_ended(&self) -> bool {
        self.ended.load(Ordering::SeqCst)
    }

    pub fn text(&self) -> String {
        let latest = &self.kept.lock().latest;
        String::from_utf8_lossy(&latest[latest.len().saturating_sub(RETAINED)..]).into_owned()
    }

    /// The last few lines, safe to print.
    pub fn tail(&self, lines: usize) -> String {
        let text = self.text();
        let mut tail: Vec<_> = text
            .lines()
            .rev()
            .take(lines)
            .map(|line| text::line(line, 200))
            .collect();
        tail.reverse();
        tail.join("\n")
    }

    pub fn search(&self, text: String) -> Arc<Search> {
        let (search, mut kept) = (
            Arc::new(Search {
                text,
                found: OnceLock::new(),
            }),
            self.kept.lock(),
        );
        kept.earliest.iter().for_each(|lines| search.look_in(lines));
        kept.searches.retain(|search| search.strong_count() > 0);
        kept.searches.push(Arc::downgrade(&search));
        search
    }

    /// The first line that the search has found by now.
    pub fn found(&self, search: &Search) -> Option<String> {
        let (ended, kept) = (self.has_ended(), self.kept.lock());
        // The rest of an unfinished line may be the very port number that the test is after.
        let whole = if ended {
            Some(kept.latest.len())
        } else {
            whole_lines(&kept.latest)
        };
        search.look_in(&String::from_utf8_lossy(&kept.latest[..whole.unwrap_or(0)]));
        search.found.get().cloned()
    }
}

impl Kept {
    fn append(&mut self, chunk: &[u8]) {
        self.latest.extend(chunk);
        if self.latest.len() < 2 * RETAINED {
            return;
        }
        let excess = self.latest.len() - RETAINED;
        let cut = whole_lines(&self.latest[..excess]).unwrap_or(excess);
        let lines = String::from_utf8_lossy(self.latest.drain(..cut).as_slice()).into_owned();
        self.searches
            .iter()
            .filter_map(Weak::upgrade)
            .for_each(|search| search.look_in(&lines));
        self.earliest.get_or_insert(lines);
    }
}

impl Search {
    fn look_in(&self, lines: &str) {
        let Some(at) = lines.find(&self.text) else {
            return;
        };
        let start = whole_lines(&lines.as_bytes()[..at]).unwrap_or(0);
        if let Some(line) = lines[start..].lines().next() {
            self.found.get_or_init(|| line.to_owned());
        }
    }
}

/// The length up to and with the last line feed.
fn whole_lines(bytes: &[u8]) -> Option<usize> {
    Some(bytes.iter().rposition(|byte| *byte == b'\n')? + 1)
}
