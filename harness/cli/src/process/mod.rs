//! Child processes that are stopped, with everything they started, however a run ends.
//!
//! A test binary runs in a process group of its own. An interruption therefore reaches only this
//! process, by however many routes, and [`Child::interrupt`] passes it on once.
//!
//! Each program runs below a keeper of the library's, which knows all of its descendants. That stops
//! them when the program has ended, and also if this process is killed.

mod child;
pub mod interrupt;
mod test_process;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use self::child::{Child, Finished, Piped};
pub use self::platform::limits;
pub use self::test_process::Identity;
#[cfg(unix)]
use self::unix as platform;
#[cfg(windows)]
use self::windows as platform;
use crate::error::{Context, Result};

/// Catches signals. Call it before spawning a [`Child`].
pub fn start_supervising() -> Result<()> {
    interrupt::catch_signals().context("handle signals")?;
    platform::job::catch_ctrl_z().context("handle signals")
}
