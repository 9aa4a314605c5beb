//! Small real systems for the suites in `tests/` to test.
//!
//! They do not depend on the harness, except that the `track` feature puts one attribute on the
//! managers of [`pty`] and `gateway`.
//!
//! | System | Suites |
//! |---|---|
//! | [`broker`] | `callbacks` |
//! | `gateway` | `gateway` |
//! | [`pty`] | `terminals` |
//! | [`resume`] | `resume`, `resume_shared`, `resume_unmodified` |
//! | [`sandbox`] | `sandboxes` |
//!
//! The `teeth` suite plants bugs in copies of these sources, and checks that the others notice.

pub mod broker;
#[cfg(feature = "gateway")]
pub mod gateway;
pub mod pty;
pub mod resume;
pub mod sandbox;
mod support;
