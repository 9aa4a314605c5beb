//! The record of a run's external sessions, from which a later run closes them if this one dies.
//!
//! Live runs read each other's too, to learn who has been given an id.

mod dir;
mod format;
mod live;
mod marks;
mod orphan;
mod reader;

pub(crate) use self::dir::JournalDir;
pub(crate) use self::format::Entry;
pub(crate) use self::live::Journal;
pub(crate) use self::marks::{CreateMark, ForeignCreates};
pub(crate) use self::orphan::{Orphan, SweepResult};
pub(crate) use self::reader::{JournalReader, may_have_untried};
