//! What all tests of the process share.

pub(crate) mod admission;
pub(crate) mod alarm;
pub(crate) mod announce;
pub(crate) mod background;
pub(crate) mod drift;
pub(crate) mod exit;
pub(crate) mod interpose;
#[cfg(feature = "tracing")]
pub(crate) mod logs;
pub(crate) mod origin;
pub(crate) mod own_binary;
pub(crate) mod readers;
pub(crate) mod real_reads;
pub(crate) mod running;
pub(crate) mod selection;
pub(crate) mod settings;
pub(crate) mod shared_panics;
pub(crate) mod shortage;
pub(crate) mod state_dir;
pub(crate) mod streams;
