//! Front page.

mod admission;
mod alarm;
mod background;
mod child;
mod clock;
mod digest;
mod duration;
#[cfg(feature = "interpose")]
mod env;
mod error;
mod exit;
mod gate;
#[allow(missing_docs, missing_debug_implementations, reason = "mostly for generated code")]
mod glue;
mod interpose;
mod json;
mod ledger;
mod panic;
mod paused;
mod project;
#[allow(missing_docs, missing_debug_implementations, reason = "mostly for generated code")]
mod proxy;
mod report;
#[allow(missing_docs, missing_debug_implementations, reason = "mostly for generated code")]
mod run;
mod scope;
mod settings;
mod state;
mod sys;
mod text;
mod timebase;
pub mod wait;
mod wakers;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use session_test_macros::{session_proxy, session_test, session_test as test};

pub use self::child::{Child, FromChild};
pub use self::clock::{Clock, now};
#[cfg(feature = "interpose")]
pub use self::env::Env;
pub use self::error::{BoxError, Error};
pub use self::gate::{Gate, Pass, Reached};
pub use self::ledger::EventKind;
pub use self::project::ProjectDir;
pub use self::proxy::{Event, Exclusive, Injection, Proxy, SharedScope};
pub use self::scope::{Fixture, Needs, Outcome, Scope, Task, Thread};
#[doc(no_inline)]
pub use self::wait::{
    Wait, WaitError, wait_for_entries, wait_for_file, wait_for_json, wait_for_removal, wait_until, wait_until_async,
};

/// What most tests need: `use session_test::prelude::*;`.
///
/// It leaves out [`test`](macro@crate::test), which would hide the built-in attribute.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::{
        Clock, Exclusive, Fixture, ProjectDir, Proxy, Scope, inject, session_proxy, session_test, wait_for_entries,
        wait_for_file, wait_for_json, wait_for_removal, wait_until, wait_until_async,
    };
}
