//! Runs a test in a process of its own.
//!
//! The child runs the real test, with its own queueing and its own watchdog, and writes its verdict to
//! a file. Without that file the test fails, whatever the exit status says. The parent only waits, on
//! libtest's thread, and prints what the child prints.
//!
//! | File | Job |
//! |---|---|
//! | `parent`, `child` | The two sides |
//! | `command` | What the child inherits, and what it does not |
//! | `protocol`, `relay` | Its verdict, and its output |

mod child;
mod command;
mod parent;
mod protocol;
mod relay;

pub(super) use self::child::OwnProcess;
pub(super) use self::parent::run_in_own_process;
