//! What every Unix has.

mod files;
mod keeper;
mod remove;
mod signals;
mod thread;

pub(crate) use self::files::*;
pub use self::keeper::Keeper;
pub(crate) use self::remove::*;
pub(crate) use self::signals::*;
pub(crate) use self::thread::*;
