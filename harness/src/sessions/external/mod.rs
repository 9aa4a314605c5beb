//! Sessions that live outside the process, and so outlive a run that is killed.

mod name;
mod sweep;

pub use self::name::External;
pub(crate) use self::name::Secret;
pub(crate) use self::sweep::sweep;
