//! The error type of the public API.

use std::fmt;
use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::Path;
use std::sync::Arc;

use super::test::TestId;

/// Any error. `?` converts into it, from `anyhow::Error` and from strings too.
pub type BoxError = Box<dyn std::error::Error + Send + Sync + 'static>;

/// Something that the harness could not do.
///
/// The message is complete, and quotes the cause. So the error has no [`source`](std::error::Error::source),
/// which anyhow and the like would print again. To inspect the cause, call [`downcast_cause`](Self::downcast_cause).
///
/// `Debug` prints the same text as `Display`, so it reads well through `unwrap` and `?`.
#[derive(Clone)]
pub struct Error {
    parts: Arc<Parts>,
    /// The test that has recorded this error as a failure already, and must not report it twice.
    pub(crate) recorded_by: Option<TestId>,
}

struct Parts {
    message: String,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// Returns the cause, if it is a `T`. It is an [`io::Error`] if a program could not be started, a port
    /// bound or a file used, and a fixture's own error if its set-up failed in this test.
    #[must_use]
    pub fn downcast_cause<T: std::error::Error + 'static>(&self) -> Option<&T> {
        let cause = self.parts.cause.as_deref()?;
        match cause.downcast_ref::<Self>() {
            Some(own) => own.downcast_cause(),
            None => cause.downcast_ref(),
        }
    }

    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self::from_parts(Parts {
            message: message.to_string(),
            cause: None,
        })
    }

    /// Reads "`what`: `cause`".
    pub(crate) fn caused_by(what: impl fmt::Display, cause: impl Into<BoxError>) -> Self {
        let cause: BoxError = cause.into();
        Self::from_parts(Parts {
            message: format!("{what}: {}", with_sources(&*cause)),
            cause: Some(cause.into()),
        })
    }

    /// Reads "cannot `verb` `path`: `cause`".
    pub(crate) fn io(verb: &str, path: &Path, cause: io::Error) -> Self {
        Self::caused_by(format_args!("cannot {verb} {}", path.display()), cause)
    }

    pub(crate) fn no_thread(cause: io::Error) -> Self {
        Self::caused_by("cannot start a thread", cause).with_advice("run fewer tests at once")
    }

    /// Adds "; `advice`" to the message.
    pub(crate) fn with_advice(self, advice: impl fmt::Display) -> Self {
        Self::from_parts(Parts {
            message: format!("{self}; {advice}"),
            cause: self.parts.cause.clone(),
        })
    }

    fn from_parts(parts: Parts) -> Self {
        Self {
            parts: Arc::new(parts),
            recorded_by: None,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.parts.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.parts.message)
    }
}

impl std::error::Error for Error {}

// An error never changes. Without these, its cause would keep it out of `catch_unwind`.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

/// Puts an error and its sources on one line. A source that is quoted already is left out.
pub(crate) fn with_sources(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    let mut next = error.source();
    while let Some(source) = next {
        let source_text = source.to_string();
        if !text.contains(&source_text) {
            text = format!("{text}: {source_text}");
        }
        next = source.source();
    }
    text
}
