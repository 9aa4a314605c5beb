#![doc = include_str!("../reference/front_page.md")]

// The layers, from the top. Each imports only from those below it, and its `mod.rs` lists its files.
// A test starts in `runner/entry.rs`, and `runner/worker.rs` has what happens in each phase.

// All that generated code names.
#[doc(hidden)]
#[path = "macro_support/mod.rs"]
#[allow(
    missing_docs,
    missing_debug_implementations,
    reason = "only for generated code"
)]
pub mod __private;

// Finds a manager's races. Nothing else depends on it.
mod lifecycle;

// One test, from its place in the queue to its verdict.
#[allow(
    missing_docs,
    missing_debug_implementations,
    reason = "only for generated code"
)]
mod runner;

// A test's view of a manager that cannot be tracked, or that needs more than tracking gives.
#[allow(
    missing_docs,
    missing_debug_implementations,
    reason = "for generated code; the files with public types turn both on again"
)]
mod proxy;

// Who owns which session, and the protocol of a call.
#[allow(
    missing_docs,
    missing_debug_implementations,
    reason = "for generated code; the files with public types turn both on again"
)]
mod sessions;

// Project dirs, waits, clocks, children and gates.
mod fixtures;

// What one test owns.
mod scope;

// Deadlines, and the threads that keep them.
mod supervisor;

// Failures and their wording.
mod report;

// What all tests of the process share.
mod process;

// System calls.
mod sys;

// Errors, text, durations and JSON.
mod util;

#[doc = include_str!("../reference/session_fixture.md")]
pub use session_test_macros::session_fixture;

#[doc = include_str!("../reference/session_proxy.md")]
pub use session_test_macros::session_proxy;
#[doc = include_str!("../reference/session_test.md")]
pub use session_test_macros::session_test;
#[doc = include_str!("../reference/test.md")]
pub use session_test_macros::session_test as test;
#[doc = include_str!("../reference/track.md")]
pub use session_test_macros::track;

pub use self::fixtures::child::{Child, ChildBuilder};
pub use self::fixtures::clock::{Clock, now};
pub use self::fixtures::env::Env;
pub use self::fixtures::gate::{Gate, Pass};
#[cfg(feature = "tracing")]
pub use self::fixtures::logs::Logs;
pub use self::fixtures::project_dir::ProjectDir;
pub use self::fixtures::shared::SharedScope;
pub use self::fixtures::wait::{
    Wait, WaitError, wait_for_entries, wait_for_file, wait_for_json, wait_for_json_line,
    wait_for_line, wait_for_next, wait_for_removal, wait_until, wait_until_async,
};
pub use self::lifecycle::{Coverage, Lifecycle};
#[cfg(feature = "tracing")]
pub use self::process::logs::LogRecord;
pub use self::proxy::{Event, Exclusive, Proxy};
pub use self::report::EventKind;
pub use self::scope::{Fixture, Needs, Outcome, Scope, Task, Thread};
pub use self::sessions::Injection;
pub use self::sys::Signal;
pub use self::util::error::{BoxError, Error};

/// What a [`Wait`] can wait for. These types are its parameter, and seldom need to be named.
pub mod condition {
    pub use crate::fixtures::child::FromChild;
    pub use crate::fixtures::gate::Reached;
    #[cfg(feature = "tracing")]
    pub use crate::fixtures::logs::Logged;
    pub use crate::fixtures::wait::{
        Answer, Condition, Containing, Content, Entries, Exists, Json, Lines, Matching, Never,
        Next, Record, Removed, Until, UntilAsync, WithText,
    };
}

/// What most tests need: `use session_test::prelude::*;`.
///
/// It leaves out [`test`](macro@crate::test), which would hide the built-in attribute.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        Clock, Exclusive, Fixture, ProjectDir, Proxy, Scope, inject, session_fixture,
        session_proxy, session_test, wait_for_entries, wait_for_file, wait_for_json,
        wait_for_json_line, wait_for_line, wait_for_next, wait_for_removal, wait_until,
        wait_until_async,
    };
}
