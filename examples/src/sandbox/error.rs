use std::io;

use serde::{Deserialize, Serialize};

/// Why a client's request failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A later connect, or a clear, came before this connect had finished.
    #[error("the connect was superseded")]
    Superseded,
    /// The session has ended, and none took its place.
    #[error("the session has expired")]
    Expired,
    /// The caller gave up on a connect, which carries on.
    #[error("gave up waiting for the connect")]
    TimedOut,
    /// The service said no.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The service could not be reached or understood.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Why the service said no.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    /// Every slot is taken.
    #[error("every slot is taken")]
    Full,
    /// No sandbox has this id.
    #[error("there is no sandbox {0}")]
    Unknown(String),
    /// The sandbox has not been activated.
    #[error("sandbox {0} is not active")]
    Inactive(String),
}
