//! What differs on Unix. `windows.rs` has the same items.

pub mod job;
pub mod limits;
pub mod readiness;
mod terminal;
