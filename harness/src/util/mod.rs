//! Small helpers that know nothing of sessions or of the system.

pub(crate) mod decode;
pub(crate) mod digest;
pub(crate) mod duration;
pub(crate) mod error;
pub(crate) mod files;
pub(crate) mod future;
pub(crate) mod json;
pub(crate) mod panic;
pub(crate) mod panic_hook;
pub(crate) mod real_time;
pub(crate) mod shell;
pub(crate) mod terminal;
pub(crate) mod test;
pub(crate) mod text;
pub(crate) mod timebase;
pub(crate) mod tokio_clock;
