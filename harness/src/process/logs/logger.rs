//! The `log` crate's side. A process has one logger, and the first to be installed stays.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;

use log::{Level, LevelFilter, Log, Metadata, Record};

use super::record::LogRecord;
use super::{destination, subscriber};

struct Logger;

/// Returns false if the program has a logger that does not pass its records on to `tracing`.
pub(crate) fn listen_to_log() -> bool {
    static IS_HEARD: OnceLock<bool> = OnceLock::new();

    let is_heard = *IS_HEARD.get_or_init(|| log::set_logger(&Logger).is_ok() || leads_to_tracing());
    if is_heard {
        log::set_max_level(LevelFilter::Trace);
    }
    is_heard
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
        buffer.push(LogRecord::new(
            level,
            record.target(),
            record.args().to_string(),
        ));
    }

    fn flush(&self) {}
}
