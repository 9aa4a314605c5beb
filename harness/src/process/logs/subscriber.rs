//! The subscriber of the threads whose events may be captured.
//!
//! It is each thread's own default, so the program is free to install a global one at any time. It
//! passes everything on to that, which also keeps the spans.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{LazyLock, OnceLock};
use std::{mem, thread};

use tracing_core::dispatcher::{self, DefaultGuard, Dispatch};
use tracing_core::span::{Attributes, Current, Id, Record};
use tracing_core::subscriber::{Interest, NoSubscriber};
use tracing_core::{Event, LevelFilter, Metadata, Subscriber};

use super::destination;
use super::record::LogRecord;

/// The target with which [`logger`](super::logger) asks whether `log` leads here.
pub(super) const PROBE: &str = "session_test::probe";

pub(super) static HAS_SEEN_PROBE: AtomicBool = AtomicBool::new(false);

/// tracing announces a new subscriber before it becomes the global one. So [`global`] looks at each of
/// the first few calls after that, and then now and again.
const EAGER_LOOKS: u32 = 16;
const CALLS_BETWEEN_LATER_LOOKS: u32 = 256;

static CALLS_SINCE_NEW_SUBSCRIBER: AtomicU32 = AtomicU32::new(0);

/// With only one subscriber in the process, tracing asks the current thread's whether an event is of
/// interest, and keeps the answer. A plain thread would thus turn events off for all. So there are two.
static ROUTERS: LazyLock<[Dispatch; 2]> =
    LazyLock::new(|| [Dispatch::new(Router), Dispatch::new(Router)]);

struct Router;

/// Puts back the thread's earlier subscriber when it is dropped.
pub(crate) type Routed = DefaultGuard;

pub(crate) fn route() -> Routed {
    dispatcher::set_default(&ROUTERS[0])
}

/// Routes this thread's events for the rest of its life.
pub(crate) fn route_thread() {
    mem::forget(route());
}

/// Returns the program's global subscriber, if it has one.
///
/// tracing shows that only to a thread that has no subscriber of its own, and so this starts one.
fn global() -> Option<&'static Dispatch> {
    static GLOBAL: OnceLock<Dispatch> = OnceLock::new();

    if GLOBAL.get().is_none() && is_time_to_look() {
        let looker = thread::Builder::new().spawn(|| dispatcher::get_default(Dispatch::clone));
        let found = looker.ok()?.join().ok()?;
        if !found.is::<NoSubscriber>() {
            GLOBAL.get_or_init(|| found);
        }
    }
    GLOBAL.get()
}

fn is_time_to_look() -> bool {
    let calls = CALLS_SINCE_NEW_SUBSCRIBER.fetch_add(1, SeqCst);
    calls < EAGER_LOOKS || calls.is_multiple_of(CALLS_BETWEEN_LATER_LOOKS)
}

impl Subscriber for Router {
    fn register_callsite(&self, _: &'static Metadata<'static>) -> Interest {
        Interest::sometimes()
    }

    /// tracing asks this whenever a subscriber is made, and gives no other notice of that.
    fn max_level_hint(&self) -> Option<LevelFilter> {
        CALLS_SINCE_NEW_SUBSCRIBER.store(0, SeqCst);
        Some(LevelFilter::TRACE)
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        if metadata.target() == PROBE {
            HAS_SEEN_PROBE.store(true, SeqCst);
            return false;
        }
        if !metadata.is_span() && destination::current().is_some() {
            return true;
        }
        global().is_some_and(|global| global.enabled(metadata))
    }

    fn event(&self, event: &Event<'_>) {
        let buffer = destination::current();
        if let Some(buffer) = &buffer {
            buffer.push(LogRecord::of_event(event));
        }
        // Without a buffer, `enabled` has asked it already.
        if let Some(global) = global()
            && (buffer.is_none() || global.enabled(event.metadata()))
        {
            global.event(event);
        }
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        global().map_or(Id::from_u64(u64::MAX), |global| global.new_span(span))
    }

    fn record(&self, span: &Id, values: &Record<'_>) {
        if let Some(global) = global() {
            global.record(span, values);
        }
    }

    fn record_follows_from(&self, span: &Id, follows: &Id) {
        if let Some(global) = global() {
            global.record_follows_from(span, follows);
        }
    }

    fn enter(&self, span: &Id) {
        if let Some(global) = global() {
            global.enter(span);
        }
    }

    fn exit(&self, span: &Id) {
        if let Some(global) = global() {
            global.exit(span);
        }
    }

    fn clone_span(&self, span: &Id) -> Id {
        global().map_or_else(|| span.clone(), |global| global.clone_span(span))
    }

    fn try_close(&self, span: Id) -> bool {
        global().is_some_and(|global| global.try_close(span))
    }

    fn current_span(&self) -> Current {
        global().map_or_else(Current::none, Dispatch::current_span)
    }
}
