//! The error type of the public API.

use std::fmt;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::test::TestId;

/// Any error. `?` converts into it, from `anyhow::Error` and from strings too.
pub type BoxError = Box<dyn std::error::Error + Send + Sync + 'static>;

/// Something that the harness could not do.
///
/// `Debug` prints the same text as `Display`, so it reads well through `unwrap` and `?`.
#[derive(Clone)]
pub struct Error {
    message: Arc<str>,
    /// The test that has recorded this error as a failure already, and must not report it twice.
    pub(crate) recorded_by: Option<TestId>,
}

impl Error {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string().into(),
            recorded_by: None,
        }
    }

    /// Reads "cannot `verb` `path`: `cause`".
    pub(crate) fn io(verb: &str, path: &Path, cause: &io::Error) -> Self {
        Self::new(format_args!("cannot {verb} {}: {cause}", path.display()))
    }

    pub(crate) fn no_thread(cause: &io::Error) -> Self {
        Self::new(format_args!(
            "cannot start a thread: {cause}; run fewer tests at once"
        ))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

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
