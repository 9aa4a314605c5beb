//! The `log` crate's side. A process has one logger, and the first to be installed stays.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;

use log::{Level, LevelFilter, Log, Metadata, Record};
use parking_lot::Mutex;

use super::record::LogRecord;
use super::{bridge, destination, spans, subscriber};
use crate::process::announce::announce;

static INSTALLED: OnceLock<Installed> = OnceLock::new();

/// How many [`AllLevels`] there are, and the level from before the first.
static RAISED: Mutex<(usize, LevelFilter)> = Mutex::new((0, LevelFilter::Off));

/// Whose logger the process has.
#[derive(PartialEq, Eq)]
enum Installed {
    Ours,
    /// The program's, which passes its records on to `tracing`.
    TracingLog,
    Other,
}

struct Logger;

/// Lifts `log`'s limit on levels for as long as it exists.
pub(crate) struct AllLevels(());

/// Call it before the first thread is routed.
pub(crate) fn listen_to_log() {
    INSTALLED.get_or_init(|| {
        if log::set_logger(&Logger).is_ok() {
            return Installed::Ours;
        }
        let was_bridged = bridge::is_live();
        if leads_to_tracing() {
            return Installed::TracingLog;
        }
        if was_bridged && !bridge::is_live() {
            bridge::install();
        }
        announce(
            "`Logs` sees no records of the `log` crate, as the program has a logger of its own; \
             leave that out of tests, or use tracing-log's",
        );
        Installed::Other
    });
}

pub(crate) fn has_taken_logger() -> bool {
    INSTALLED.get() == Some(&Installed::Ours)
}

impl AllLevels {
    /// Returns `None` if the records would not be heard.
    pub fn new() -> Option<Self> {
        if *INSTALLED.get()? == Installed::Other {
            return None;
        }
        let (count, before) = &mut *RAISED.lock();
        if *count == 0 {
            *before = log::max_level();
        }
        *count += 1;
        log::set_max_level(LevelFilter::Trace);
        Some(Self(()))
    }
}

impl Drop for AllLevels {
    fn drop(&mut self) {
        let (count, before) = &mut *RAISED.lock();
        *count -= 1;
        // The program may have set a level meanwhile.
        if *count == 0 && log::max_level() == LevelFilter::Trace {
            log::set_max_level(*before);
        }
    }
}

fn leads_to_tracing() -> bool {
    let _routed = subscriber::route();
    let probe = Metadata::builder()
        .level(Level::Error)
        .target(subscriber::PROBE)
        .build();
    log::logger().enabled(&probe);
    subscriber::HAS_SEEN_PROBE.load(SeqCst)
}

impl Log for Logger {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        destination::current().is_some()
    }

    fn log(&self, record: &Record<'_>) {
        let Some(buffer) = destination::current() else {
            return;
        };
        let level = match record.level() {
            Level::Error => tracing_core::Level::ERROR,
            Level::Warn => tracing_core::Level::WARN,
            Level::Info => tracing_core::Level::INFO,
            Level::Debug => tracing_core::Level::DEBUG,
            Level::Trace => tracing_core::Level::TRACE,
        };
        let record = LogRecord::new(level, record.target(), record.args().to_string());
        buffer.push(record.in_spans(spans::fields_around(None, true)));
    }

    fn flush(&self) {}
}
