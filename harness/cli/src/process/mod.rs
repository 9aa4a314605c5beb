//! Child processes that are stopped, with everything they started, however a run ends.
//!
//! Children stay in this process's group, as they do under cargo, so that the terminal's job
//! control reaches them. A group of their own would not contain a descendant that starts a
//! session, as every PTY child does. Instead this process adopts orphans: when a process dies, its
//! children become children of this one, which can then find them and stop them in turn.

mod child;
mod interrupt;
pub mod limits;
mod orphans;

pub use self::child::{Child, Finished, Piped};
use crate::error::{Context, Result};

/// Catches SIGINT and SIGTERM, and starts adopting orphans. Call it before spawning a [`Child`].
pub fn start_supervising() -> Result<()> {
    interrupt::catch_signals().context("handle signals")?;
    orphans::start_adopting().context("adopt the processes that tests leave behind")
}
