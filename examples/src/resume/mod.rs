//! Chat sessions that are saved when they close, and can be resumed later.
//!
//! A [`Store`] keeps active [`Session`]s in memory and closed ones as `<id>.json` in a directory.

mod archive;
mod error;
mod reaper;
mod session;
mod store;

pub use error::Error;
pub use reaper::Reaper;
pub use session::{Config, Saved, Session, Todo};
pub use store::{Pruned, Store};
