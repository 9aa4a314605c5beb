//! Child processes that are stopped, with everything they started, however a run ends.
//!
//! A test binary runs in a process group of its own. An interruption therefore reaches only this
//! process, by however many routes, and [`Child::interrupt`] passes it on once.
//!
//! The group does not contain a descendant that starts a session, as every PTY child does. So this
//! process adopts orphans: when a process dies, its children become children of this one, which can
//! then find them and stop them in turn.

mod child;
mod group;
pub mod interrupt;
mod job;
pub mod limits;
mod orphans;
mod terminal;
mod test_process;

pub use self::child::{Child, Finished, Piped};
pub use self::test_process::Identity;
use crate::error::{Context, Result};

/// Catches signals, and starts adopting orphans. Call it before spawning a [`Child`].
pub fn start_supervising() -> Result<()> {
    interrupt::catch_signals().context("handle signals")?;
    job::catch_ctrl_z().context("handle signals")?;
    orphans::start_adopting().context("adopt the processes that tests leave behind")
}
