//! Small real systems for the suites in `tests/` to test. None of them knows about the harness.
//!
//! | System | Suites |
//! |---|---|
//! | [`pty`] | `terminals` |
//! | [`resume`] | `resume`, `resume_shared`, `resume_unmodified` |
//! | [`sandbox`] | `sandboxes` |
//!
//! The `teeth` suite plants bugs in copies of these sources, and checks that the others notice.

pub mod pty;
pub mod resume;
pub mod sandbox;
mod support;
