use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// A conversation about one project.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    /// Stays the same through every close and resume.
    pub id: String,
    /// What the listing calls it.
    pub name: String,
    /// The directory that it works in.
    pub project: PathBuf,
    /// Its settings.
    pub config: Config,
    /// What has been said, oldest first.
    pub messages: Vec<String>,
    /// What has been planned.
    pub todos: Vec<Todo>,
}

/// The settings of a session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Config {
    /// The model that answers, if not the usual one.
    pub model: Option<String>,
    /// Whether files are edited without asking.
    pub auto_approve: bool,
}

/// One planned step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Todo {
    /// What to do.
    pub text: String,
    /// Whether it has been done.
    pub done: bool,
}

/// A closed session, as its file holds it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saved {
    /// The session as it was when it closed.
    #[serde(flatten)]
    pub session: Session,
    /// When it closed, in milliseconds since the Unix epoch.
    pub closed_at: u64,
}
