//! Watches the harness from outside.
//!
//! A *subject* is an ignored test that really fails, hangs or is killed. A *check* is the `#[test]`
//! that follows it in its file. The check starts a *run*, which is a subprocess of the same test
//! binary that runs only the named subjects, and asserts on what became of them.
//!
//! | Type | Is |
//! |---|---|
//! | [`Sandbox`] | The directories that one or more runs share |
//! | [`Launch`] | A run that has not started: its subjects and settings |
//! | [`Running`] | A run in progress, to wait for, resume or signal |
//! | [`Outcome`] | A run that has ended: its verdicts, report, log and what it left |
//!
//! The [`subject`] module has what a subject calls to talk to its check.
//!
//! ```no_run
//! use session_test::prelude::*;
//! use session_test_tests::Sandbox;
//! use session_test_tests::subject::{log, pause};
//!
//! #[session_test]
//! #[ignore = "a subject"]
//! async fn panics(scope: Scope) {
//!     scope.defer(async { log("undone") });
//!     pause("started").await;
//!     panic!("boom");
//! }
//!
//! #[test]
//! fn a_panic_is_cleaned_up_after() {
//!     let run = Sandbox::new().start(&["panics"]);
//!     run.wait_for("started").resume("started");
//!     run.wait().failed("boom").logged(&["undone"]);
//! }
//! ```

#![allow(clippy::test_attr_in_doctest, reason = "the example shows a check")]

mod docs;
mod launch;
mod layout;
mod outcome;
mod pipe;
mod running;
mod sandbox;
pub mod subject;
mod sys;
mod text;

use std::time::Duration;

pub use self::launch::{Launch, run_all};
pub use self::outcome::Outcome;
pub use self::running::Running;
pub use self::sandbox::{Sandbox, tree};
pub use self::sys::{become_ordinary_user, make_fifo};
pub use self::text::{assert_has, assert_has_all, panic_message};

/// How long to wait for what is certain to happen, on a machine that may be busy.
pub const WAIT_LIMIT: Duration = Duration::from_secs(30);
