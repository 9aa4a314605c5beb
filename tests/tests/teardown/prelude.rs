//! What every module of subjects needs.

pub use std::future::pending;
pub use std::time::Duration;

pub use session_test::prelude::*;
pub use session_test_tests::Sandbox;
pub use session_test_tests::subject::{log, wait_for_log};

pub use crate::flavors::*;
pub use crate::manager::{OnDrop, OutcomeExt, block_forever};
pub use crate::sessions::{Sessions, spawn_plain_task, spawn_plain_thread, unseen};
