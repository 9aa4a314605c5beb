//! A test's events, in bounded memory. When that is full, the oldest of the least severe goes.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tracing_core::Level;

use super::record::LogRecord;

/// The least severe comes first.
const LEVELS: [Level; 5] = [
    Level::TRACE,
    Level::DEBUG,
    Level::INFO,
    Level::WARN,
    Level::ERROR,
];

pub(crate) struct LogBuffer {
    limits: Limits,
    spares_severe: bool,
    kept: Mutex<Kept>,
    pub changed: Arc<Notify>,
}

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub events: usize,
    /// For the text of all events together.
    pub bytes: usize,
}

#[derive(Default)]
struct Kept {
    /// In the order of `LEVELS`.
    levels: [OfLevel; LEVELS.len()],
    events: usize,
    bytes: usize,
    /// How many there have been.
    total: usize,
    searches: Vec<Weak<Search>>,
}

#[derive(Default)]
struct OfLevel {
    /// Oldest first, each with its place among all events.
    records: VecDeque<(usize, LogRecord)>,
    dropped: usize,
}

/// A search for an event. It sees each as it comes, and so also one that is dropped at once.
pub(crate) struct Search {
    pub text: String,
    least: Level,
    progress: Mutex<Progress>,
}

struct Progress {
    matches_to_skip: usize,
    found: Option<LogRecord>,
}

impl LogBuffer {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            spares_severe: true,
            kept: Mutex::default(),
            changed: Arc::default(),
        }
    }

    /// Returns one that drops the oldest event, whatever its level. It serves many tests in turn.
    pub(super) fn latest(events: usize) -> Self {
        Self {
            spares_severe: false,
            ..Self::new(Limits {
                events,
                bytes: 1 << 20,
            })
        }
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    pub(super) fn push(&self, record: LogRecord) {
        let mut kept = self.kept.lock();
        kept.add(record);
        while kept.events > self.limits.events || kept.bytes > self.limits.bytes {
            kept.drop_one(self.spares_severe);
        }
        drop(kept);
        self.changed.notify_waiters();
    }

    /// Returns how many events there have been.
    pub fn total(&self) -> usize {
        self.kept.lock().total
    }

    /// Returns how many events of at least this level have been dropped, and the level of the most severe.
    pub fn dropped(&self, least: Level) -> Option<(usize, Level)> {
        let levels = &self.kept.lock().levels;
        let most_severe = levels.iter().rposition(|level| level.dropped > 0)?;
        let count = levels[rank(least)..]
            .iter()
            .map(|level| level.dropped)
            .sum();
        if count > 0 {
            Some((count, LEVELS[most_severe]))
        } else {
            None
        }
    }

    /// Returns the events of at least this level after the first `skipped`, as far as they are kept, and
    /// the total.
    pub fn after(&self, skipped: usize, least: Level) -> (Vec<LogRecord>, usize) {
        let kept = self.kept.lock();
        (kept.after(skipped, least).cloned().collect(), kept.total)
    }

    /// It begins with the events that have been kept.
    pub fn search(&self, text: String, least: Level, matches_to_skip: usize) -> Arc<Search> {
        let progress = Progress {
            matches_to_skip,
            found: None,
        };
        let search = Arc::new(Search {
            text,
            least,
            progress: Mutex::new(progress),
        });
        let mut kept = self.kept.lock();
        for record in kept.after(0, least) {
            search.look_at(record);
        }
        kept.searches.retain(|search| search.strong_count() > 0);
        kept.searches.push(Arc::downgrade(&search));
        search
    }
}

impl Kept {
    fn add(&mut self, record: LogRecord) {
        for search in self.searches.iter().filter_map(Weak::upgrade) {
            search.look_at(&record);
        }
        self.events += 1;
        self.bytes += record.size();
        self.levels[rank(record.level())]
            .records
            .push_back((self.total, record));
        self.total += 1;
    }

    fn drop_one(&mut self, spares_severe: bool) {
        let mut levels = self
            .levels
            .iter_mut()
            .filter(|level| !level.records.is_empty());
        let level = if spares_severe {
            levels.next()
        } else {
            levels.min_by_key(|level| level.records[0].0)
        };
        let level = level.expect("an empty buffer is within its limits");
        let Some((_, record)) = level.records.pop_front() else {
            return;
        };
        level.dropped += 1;
        self.events -= 1;
        self.bytes -= record.size();
    }

    /// Returns them in their order.
    fn after(&self, skipped: usize, least: Level) -> impl Iterator<Item = &LogRecord> {
        let mut records = Vec::new();
        for level in &self.levels[rank(least)..] {
            let first = level.records.partition_point(|(place, _)| *place < skipped);
            records.extend(level.records.range(first..));
        }
        records.sort_by_key(|(place, _)| *place);
        records.into_iter().map(|(_, record)| record)
    }
}

impl Search {
    pub fn found(&self) -> Option<LogRecord> {
        self.progress.lock().found.clone()
    }

    fn look_at(&self, record: &LogRecord) {
        let mut progress = self.progress.lock();
        if progress.found.is_some()
            || rank(record.level()) < rank(self.least)
            || !format!("{record:#}").contains(&self.text)
        {
            return;
        }
        match progress.matches_to_skip.checked_sub(1) {
            Some(left) => progress.matches_to_skip = left,
            None => progress.found = Some(record.clone()),
        }
    }
}

fn rank(level: Level) -> usize {
    LEVELS.iter().take_while(|other| **other != level).count()
}
