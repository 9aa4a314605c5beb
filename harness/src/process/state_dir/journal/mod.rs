//! The record of a run's external sessions, from which a later run closes them if this one dies.

mod dir;
mod format;
mod live;
mod orphan;

pub(crate) use self::dir::JournalDir;
pub(crate) use self::format::Entry;
pub(crate) use self::live::Journal;
pub(crate) use self::orphan::{Orphan, SweepResult};
