//! What every Unix has.

mod files;
mod group;
mod signals;

pub(crate) use self::files::*;
pub(crate) use self::group::*;
pub(crate) use self::signals::*;
