//! What Windows has in place of Unix's calls.

mod check;
mod exit;
mod files;
mod keeper;
mod locks;
mod processes;
mod signals;
mod thread;

pub(crate) use self::exit::*;
pub(crate) use self::files::*;
pub use self::keeper::Keeper;
pub(crate) use self::locks::*;
pub(crate) use self::processes::{open_terminal, parent_among, spawn_detached};
pub(crate) use self::signals::*;
pub(crate) use self::thread::*;
