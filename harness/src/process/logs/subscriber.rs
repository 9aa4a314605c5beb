//! The subscriber of the threads whose events may be captured.
//!
//! It is each thread's own default, so the program is free to install a global one at any time. That gets
//! whatever its own filter lets through.

use std::cell::Cell;
use std::mem;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

use tracing_core::dispatcher::{self, DefaultGuard, Dispatch};
use tracing_core::field::FieldSet;
use tracing_core::span::{Attributes, Current, Id, Record};
use tracing_core::subscriber::{Interest, NoSubscriber};
use tracing_core::{Event, Kind, LevelFilter, Metadata, Subscriber};

use super::record::LogRecord;
use super::{destination, global, spans};

/// The target with which [`logger`](super::logger) asks whether `log` leads here.
pub(super) const PROBE: &str = "session_test::probe";

pub(super) static HAS_SEEN_PROBE: AtomicBool = AtomicBool::new(false);

/// With only one subscriber in the process, tracing asks the current thread's whether an event is of
/// interest, and keeps the answer. A plain thread would thus turn events off for all. So the router has an
/// idle companion.
static SUBSCRIBERS: OnceLock<[Dispatch; 2]> = OnceLock::new();

thread_local! {
    static IS_ROUTED_FOR_GOOD: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
struct Router {
    /// How many subscribers have been made since this one, itself included.
    subscribers_made: AtomicU32,
}

/// Puts back the thread's earlier subscriber when it is dropped.
pub(crate) type Routed = DefaultGuard;

pub(crate) fn route() -> Routed {
    let [router, _companion] = SUBSCRIBERS.get_or_init(|| {
        let router = Dispatch::new(Router::default());
        [router, Dispatch::new(NoSubscriber::new())]
    });
    dispatcher::set_default(router)
}

/// Routes this thread's events for the rest of its life.
pub(crate) fn route_thread() {
    if !IS_ROUTED_FOR_GOOD.replace(true) {
        mem::forget(route());
    }
}

/// Does the same for a thread that serves all tests, if any has taken `Logs` so far.
pub(crate) fn route_shared_thread() {
    if destination::is_in_use() {
        route_thread();
    }
}

/// Returns the global subscriber, unless the span is one that only `Logs` has wanted.
fn keeper_of(span: &Id) -> Option<&'static Dispatch> {
    global::found().filter(|_| !spans::is_private(span))
}

/// tracing-log sends each record as an event of the target "log", after asking about the real one.
fn wants(global: &Dispatch, event: &Metadata<'_>, target: &str) -> bool {
    if target == event.target() {
        return global.enabled(event);
    }
    let fields = FieldSet::new(&["message"], event.callsite());
    let level = *event.level();
    let record = Metadata::new(
        "log record",
        target,
        level,
        None,
        None,
        None,
        fields,
        Kind::EVENT,
    );
    global.enabled(&record)
}

impl Subscriber for Router {
    fn register_callsite(&self, _: &'static Metadata<'static>) -> Interest {
        Interest::sometimes()
    }

    /// tracing asks this whenever a subscriber is made, and gives no other notice of that.
    fn max_level_hint(&self) -> Option<LevelFilter> {
        let is_programs = match self.subscribers_made.fetch_add(1, SeqCst) {
            // Only an earlier subscriber can have raised the level.
            0 => LevelFilter::current() != LevelFilter::OFF,
            // If this is not the companion, that is still to come.
            1 => false,
            _ => true,
        };
        if is_programs {
            global::expect();
        }
        Some(LevelFilter::TRACE)
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        if metadata.target() == PROBE {
            HAS_SEEN_PROBE.store(true, SeqCst);
            return false;
        }
        destination::current().is_some()
            || global::find().is_some_and(|global| global.enabled(metadata))
    }

    fn event(&self, event: &Event<'_>) {
        let Some(buffer) = destination::current() else {
            // It has been asked in `enabled`.
            if let Some(global) = global::found() {
                global.event(event);
            }
            return;
        };
        let record = LogRecord::of_event(event);
        if let Some(global) = global::find()
            && wants(global, event.metadata(), record.target())
        {
            global.event(event);
        }
        let span_fields = spans::fields_around(event.parent(), event.is_contextual());
        buffer.push(record.in_spans(span_fields));
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let buffer = destination::current();
        let global = global::find();
        let id = match global.filter(|global| buffer.is_none() || global.enabled(span.metadata())) {
            // Without `Logs` that parent would have been disabled, and so no parent.
            Some(global) if span.parent().is_some_and(spans::is_private) => {
                global.new_span(&Attributes::new_root(span.metadata(), span.values()))
            }
            Some(global) => global.new_span(span),
            None => spans::private_id(),
        };
        if let Some(buffer) = buffer {
            spans::open(&id, span, &buffer);
        }
        id
    }

    fn record(&self, span: &Id, values: &Record<'_>) {
        spans::record(span, values);
        if let Some(global) = keeper_of(span) {
            global.record(span, values);
        }
    }

    fn record_follows_from(&self, span: &Id, follows: &Id) {
        if let Some(global) = keeper_of(span).and(keeper_of(follows)) {
            global.record_follows_from(span, follows);
        }
    }

    fn enter(&self, span: &Id) {
        spans::enter(span);
        if let Some(global) = keeper_of(span) {
            global.enter(span);
        }
    }

    fn exit(&self, span: &Id) {
        spans::exit(span);
        if let Some(global) = keeper_of(span) {
            global.exit(span);
        }
    }

    fn clone_span(&self, span: &Id) -> Id {
        match keeper_of(span) {
            Some(global) => global.clone_span(span),
            None => spans::add_handle(span),
        }
    }

    fn try_close(&self, span: Id) -> bool {
        // tracing-subscriber closes spans of any thread through the current thread's subscriber.
        if !spans::is_private(&span)
            && !global::find().is_some_and(|global| global.try_close(span.clone()))
        {
            return false;
        }
        spans::drop_handle(&span)
    }

    fn current_span(&self) -> Current {
        match global::find().map(Dispatch::current_span) {
            Some(current) if current.id().is_some() => current,
            _ => spans::current_private(),
        }
    }
}
