//! Nothing leaks and no failure hides, however a test ends.
//!
//! Each subject runs in a subprocess, and its sessions are files that its check can see.

#[macro_use]
mod flavors;

mod creates;
mod endings;
mod finish;
mod fixtures;
mod gates;
mod injection;
mod neighbours;
mod ownership;
mod panics;
mod report;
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
    pub use session_test_tests::subject::{log, wait_for_log};
    pub use session_test_tests::{Outcome, Sandbox, run_all};

    pub use crate::flavors::*;
    pub use crate::sessions::{OnDrop, OutcomeExt, Sessions, block_forever};
}
