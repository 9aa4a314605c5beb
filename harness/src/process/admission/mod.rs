//! Decides when a test may run, given the locks, slots and exclusivity that it needs.

mod extension;
mod holders;
mod local;
mod machine;
mod need;
mod request;

pub(crate) use self::extension::Extension;
pub(crate) use self::need::{Key, Need};
pub(crate) use self::request::Admission;
