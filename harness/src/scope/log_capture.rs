//! Where a test's events go, if it captures them.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::process::logs::{self, AllLevels, Limits, LogBuffer, Routed};

const KEPT: Limits = Limits {
    events: 100_000,
    bytes: 32 << 20,
};

pub(crate) struct LogCapture {
    buffer: OnceLock<Arc<LogBuffer>>,
    all_levels: Mutex<Option<AllLevels>>,
}

impl LogCapture {
    pub fn new(begins_now: bool) -> Self {
        let capture = Self {
            buffer: OnceLock::new(),
            all_levels: Mutex::new(None),
        };
        if begins_now {
            capture.begin();
        }
        capture
    }

    pub fn begin(&self) -> &Arc<LogBuffer> {
        self.buffer.get_or_init(|| {
            *self.all_levels.lock() = AllLevels::new();
            Arc::new(LogBuffer::new(KEPT))
        })
    }

    /// A scope may outlive its test for long.
    pub fn end(&self) {
        *self.all_levels.lock() = None;
        logs::forget_spans_of_ended_tests();
    }

    pub fn buffer(&self) -> Option<Arc<LogBuffer>> {
        self.buffer.get().cloned()
    }

    pub(super) fn route(&self) -> Option<Routed> {
        self.buffer.get().map(|_| logs::route())
    }

    pub(super) fn route_thread(&self) {
        if self.buffer.get().is_some() {
            logs::route_thread();
        }
    }
}
