//! Waits for files and conditions, and the engine that gates and child processes wait with too.

mod content;
mod engine;
mod entries;
mod error;
mod file;
mod json;
mod until;
mod watcher;

pub(crate) use self::content::read_file;
pub use self::content::{Containing, Content, Matching};
pub(crate) use self::engine::{Check, Probe};
pub use self::engine::{Condition, Wait};
pub use self::entries::{Entries, wait_for_entries};
pub use self::error::WaitError;
pub use self::file::{Exists, Removed, wait_for_file, wait_for_removal};
pub use self::json::{Json, wait_for_json};
pub use self::until::{Answer, Until, UntilAsync, wait_until, wait_until_async};
