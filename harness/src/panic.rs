//! Catches panics along with where they happened, which the payload alone does not tell.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Poll;
use std::time::Instant;
use std::{fmt, future, thread};

pub(crate) type Payload = Box<dyn Any + Send>;

/// What is known of one panic.
#[derive(Clone, Debug)]
pub(crate) struct Panic {
    pub serial: u64,
    pub at: Instant,
    message: String,
    location: Option<String>,
}

pub(crate) struct Caught {
    pub panic: Panic,
    pub payload: Payload,
}

thread_local! {
    static LATEST: Cell<Option<Panic>> = const { Cell::new(None) };
}

/// Has `observer` told of every panic from now on. The hook that was installed still runs.
pub(crate) fn observe(observer: fn(&Panic)) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let inner = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let panic = Panic::new(info.payload(), info.location().map(ToString::to_string));
            observer(&panic);
            let _ = LATEST.try_with(|latest| latest.set(Some(panic)));
            inner(info);
        }));
    });
}

pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Caught> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(Caught::new)
}

pub(crate) async fn catch_async<T>(work: impl Future<Output = T>) -> Result<T, Caught> {
    let mut work = pin!(work);
    future::poll_fn(|cx| match catch(|| work.as_mut().poll(cx)) {
        Ok(poll) => poll.map(Ok),
        Err(caught) => Poll::Ready(Err(caught)),
    })
    .await
}

/// The message of `panic!`, where the payload is one.
pub(crate) fn message(payload: &(dyn Any + Send)) -> Option<&str> {
    let owned = || payload.downcast_ref::<String>().map(String::as_str);
    payload.downcast_ref::<&str>().copied().or_else(owned)
}

/// For a thread that may neither go on nor unwind.
pub(crate) fn park_forever() -> ! {
    loop {
        thread::park();
    }
}

impl Panic {
    fn new(payload: &(dyn Any + Send), location: Option<String>) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        Self {
            serial: SERIAL.fetch_add(1, Ordering::Relaxed),
            at: Instant::now(),
            message: message(payload)
                .unwrap_or("(a payload that is not a string)")
                .to_owned(),
            location,
        }
    }
}

impl Caught {
    fn new(payload: Payload) -> Self {
        let bare = Panic::new(&*payload, None);
        // `resume_unwind` skips the hook, so what the hook saw last may be another panic.
        let hooked = LATEST.try_with(Cell::take).ok().flatten();
        let panic = hooked
            .filter(|hooked| hooked.message == bare.message)
            .unwrap_or(bare);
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
