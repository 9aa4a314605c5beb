//! The error type of the public API.

use std::fmt::{self, Write};
use std::io;
use std::path::Path;
use std::sync::Arc;

/// Any error. `?` converts into it, from `anyhow::Error` and from strings too.
pub type BoxError = Box<dyn std::error::Error + Send + Sync + 'static>;

/// Something that the harness could not do.
///
/// `Debug` prints the same text as `Display`, so it reads well through `unwrap` and `?`.
#[derive(Clone)]
pub struct Error {
    message: Arc<str>,
}

impl Error {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string().into(),
        }
    }

    /// "cannot `verb` `path`: `cause`".
    pub(crate) fn io(verb: &str, path: &Path, cause: &io::Error) -> Self {
        Self::new(format_args!("cannot {verb} {}: {cause}", path.display()))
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

/// An error and its sources on one line, less those that it already quotes.
pub(crate) fn with_sources(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for source in std::iter::successors(error.source(), |error| error.source()) {
        let source = source.to_string();
        if !text.contains(&source) {
            let _ = write!(text, ": {source}");
        }
    }
    text
}
