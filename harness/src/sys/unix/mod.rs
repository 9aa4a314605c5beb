//! What every Unix has.

mod files;
mod group;
mod remove;
mod signals;
mod thread;

pub(crate) use self::files::*;
pub(crate) use self::group::*;
pub(crate) use self::remove::*;
pub(crate) use self::signals::*;
pub(crate) use self::thread::*;
