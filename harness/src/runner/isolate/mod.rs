//! Runs a test in a process of its own.
//!
//! The parent runs an ordinary test whose body starts the child and waits for it, so the child is
//! torn down like any owned process. The child runs the real test, with its own watchdog, and
//! writes its verdict to a file. Without that file the test fails, whatever the exit status says.

mod child;
mod parent;
mod protocol;

pub(super) use self::child::{begin_child, exit_child, handover_for, report_project_dir};
pub(super) use self::parent::{child_has_said_it_all, parent_plan};
