//! The latest events, in bounded memory.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::record::LogRecord;

pub(crate) struct LogBuffer {
    capacity: usize,
    kept: Mutex<Kept>,
    pub changed: Arc<Notify>,
}

#[derive(Default)]
struct Kept {
    /// Oldest first.
    records: VecDeque<LogRecord>,
    dropped: usize,
}

impl LogBuffer {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            kept: Mutex::default(),
            changed: Arc::default(),
        }
    }

    pub(super) fn push(&self, record: LogRecord) {
        let mut kept = self.kept.lock();
        if kept.records.len() == self.capacity {
            kept.records.pop_front();
            kept.dropped += 1;
        }
        kept.records.push_back(record);
        drop(kept);
        self.changed.notify_waiters();
    }

    /// Returns how many records there have been.
    pub fn total(&self) -> usize {
        let kept = self.kept.lock();
        kept.dropped + kept.records.len()
    }

    /// Returns those that came after the first `skipped`, as far as they are kept, and the total.
    pub fn after(&self, skipped: usize) -> (Vec<LogRecord>, usize) {
        let kept = self.kept.lock();
        let records = kept
            .records
            .iter()
            .skip(skipped.saturating_sub(kept.dropped));
        (
            records.cloned().collect(),
            kept.dropped + kept.records.len(),
        )
    }
}
