//! Keeps `tracing`'s events going to the program's own logger.
//!
//! With its feature `log`, tracing sends them there until a subscriber is set on any thread. The router is
//! such a subscriber, so a global one has to take over that job.

use std::fmt::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use tracing_core::dispatcher::{self, Dispatch};
use tracing_core::field::{Field, Visit};
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::subscriber::{Interest, NoSubscriber};
use tracing_core::{Event, Level, Metadata, Subscriber};

struct Bridge;

/// The fields of an event or span, as tracing writes them.
struct Line(String);

/// Whether tracing itself is sending events to `log`.
#[allow(
    unreachable_code,
    clippy::diverging_sub_expression,
    reason = "no span is to be made"
)]
pub(super) fn is_live() -> bool {
    if !dispatcher::get_default(Dispatch::is::<NoSubscriber>) {
        return false;
    }
    // Only then does it evaluate the fields of a span that no subscriber wants.
    tracing::error_span!("probe", field = { return true } as u8);
    false
}

pub(super) fn install() {
    let _ = dispatcher::set_global_default(Dispatch::new(Bridge));
}

fn to_log<'a>(metadata: &Metadata<'a>) -> log::Metadata<'a> {
    let level = match *metadata.level() {
        Level::ERROR => log::Level::Error,
        Level::WARN => log::Level::Warn,
        Level::INFO => log::Level::Info,
        Level::DEBUG => log::Level::Debug,
        Level::TRACE => log::Level::Trace,
    };
    log::Metadata::builder()
        .level(level)
        .target(metadata.target())
        .build()
}

fn send(metadata: &Metadata<'_>, line: &Line) {
    log::logger().log(
        &log::Record::builder()
            .metadata(to_log(metadata))
            .module_path(metadata.module_path())
            .file(metadata.file())
            .line(metadata.line())
            .args(format_args!("{}", line.0))
            .build(),
    );
}

impl Subscriber for Bridge {
    fn register_callsite(&self, _: &'static Metadata<'static>) -> Interest {
        Interest::sometimes()
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        let metadata = to_log(metadata);
        metadata.level() <= log::max_level() && log::logger().enabled(&metadata)
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = Line(String::new());
        event.record(&mut line);
        send(event.metadata(), &line);
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        static NEXT: AtomicU64 = AtomicU64::new(1);

        if !span.is_empty() {
            let mut line = Line(format!("{};", span.metadata().name()));
            span.record(&mut line);
            send(span.metadata(), &line);
        }
        Id::from_u64(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "message" {
            self.record_debug(field, &format_args!("{value}"));
        } else {
            self.record_debug(field, &value);
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let line = &mut self.0;
        let _ = match (line.is_empty(), field.name()) {
            (true, "message") => write!(line, "{value:?}"),
            (true, name) => write!(line, "{name}={value:?}"),
            (false, name) => write!(line, " {name}={value:?}"),
        };
    }
}
