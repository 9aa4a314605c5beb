//! Catches panics along with where they happened, which the payload alone does not tell.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;
use std::{fmt, thread};

use futures_util::FutureExt;

use super::real_time;
use super::test::TestId;

pub(crate) type Payload = Box<dyn Any + Send>;

/// The payload with which the harness stops code whose failure it has recorded already.
pub(crate) struct RecordedFailure {
    pub test: TestId,
    pub message: String,
}

/// Identifies a panic, which the hook and whoever catches it both see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PanicId(u64);

/// What is known of one panic.
#[derive(Clone, Debug)]
pub(crate) struct Panic {
    pub id: PanicId,
    pub at: Instant,
    /// Set if the payload was a [`RecordedFailure`].
    pub recorded_by: Option<TestId>,
    message: String,
    location: Option<String>,
}

/// A panic that was caught, with the payload that can resume it.
pub(crate) struct Caught {
    pub panic: Panic,
    pub payload: Payload,
}

thread_local! {
    /// The panic that the hook saw last on this thread.
    static LATEST: Cell<Option<Panic>> = const { Cell::new(None) };
}

pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Caught> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(Caught::new)
}

pub(crate) async fn catch_async<T>(work: impl Future<Output = T>) -> Result<T, Caught> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.map_err(Caught::new)
}

/// Returns the last panic on this thread that the hook has seen, and that [`catch`] has not caught.
pub(crate) fn take_uncaught() -> Option<Panic> {
    LATEST.take()
}

/// Returns the payload's message, or `None` if it is some other value than text.
pub(crate) fn message(payload: &(dyn Any + Send)) -> Option<&str> {
    if let Some(message) = payload.downcast_ref::<&str>() {
        return Some(message);
    }
    if let Some(failure) = payload.downcast_ref::<RecordedFailure>() {
        return Some(&failure.message);
    }
    payload.downcast_ref::<String>().map(String::as_str)
}

/// Stops a thread that may neither go on nor unwind.
pub(crate) fn park_forever() -> ! {
    loop {
        thread::park();
    }
}

impl Panic {
    pub fn message(&self) -> &str {
        &self.message
    }

    pub(super) fn of_hook(info: &PanicHookInfo<'_>) -> Self {
        Self::new(info.payload(), info.location().map(ToString::to_string))
    }

    /// Leaves it for [`catch`] on this thread, which gets only the payload from std.
    pub(super) fn keep_for_catcher(self) {
        let _ = LATEST.try_with(|latest| latest.set(Some(self)));
    }

    fn new(payload: &(dyn Any + Send), location: Option<String>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let message = message(payload).unwrap_or("(a payload that is not a string)");
        let recorded = payload.downcast_ref::<RecordedFailure>();
        Self {
            id: PanicId(NEXT.fetch_add(1, Ordering::Relaxed)),
            at: real_time::now(),
            recorded_by: recorded.map(|failure| failure.test),
            message: message.to_owned(),
            location,
        }
    }
}

impl Caught {
    fn new(payload: Payload) -> Self {
        let from_payload = Panic::new(&*payload, None);
        // `resume_unwind` skips the hook, so what the hook saw last may be another panic. std
        // gives a panic no identity, and the message is all that the two have in common.
        let panic = match LATEST.try_with(Cell::take) {
            Ok(Some(from_hook)) if from_hook.message == from_payload.message => from_hook,
            _ => from_payload,
        };
        Self { panic, payload }
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some(location) => write!(f, "panicked at {location}: {}", self.message),
            None => write!(f, "panicked: {}", self.message),
        }
    }
}
