//! What every Unix has.

#[cfg(not(target_os = "linux"))]
mod ancestors;
mod exit;
mod files;
mod keeper;
mod locks;
mod remove;
mod signals;
mod spawn;
mod terminal;
mod thread;

pub(crate) use self::exit::*;
pub(crate) use self::files::*;
pub use self::keeper::Keeper;
pub(crate) use self::locks::*;
pub(crate) use self::remove::*;
pub(crate) use self::signals::*;
pub(crate) use self::spawn::spawn_detached;
pub(crate) use self::terminal::open_terminal;
pub(crate) use self::thread::*;
