//! Nothing leaks and no failure hides, however a test ends.
//!
//! Each subject runs in a subprocess, and its sessions are files that the watching test can see.

#[macro_use]
mod flavors;

mod creates;
mod endings;
mod fixtures;
mod gates;
mod injection;
mod neighbours;
mod ownership;
mod report;
mod run;
mod sessions;
mod settings;
mod should_panic;
mod tasks;
mod teardown;

/// What every module of subjects needs.
mod prelude {
    pub use std::future::pending;
    pub use std::time::Duration;

    pub use session_test::prelude::*;

    pub use crate::flavors::EVERY;
    pub use crate::run::Run;
    pub use crate::sessions::{OnDrop, Sessions, block_forever, log, logged};
}
