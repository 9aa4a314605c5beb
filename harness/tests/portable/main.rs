//! The everyday features, on every platform. The suite in `tests/` goes deeper, and needs Linux.
//!
//! A *subject* is an ignored test that a check runs in a subprocess. No shell is assumed, so subjects
//! also stand in for child programs.

mod api;
mod applications;
mod children;
mod endings;
mod files;
mod lifecycles;
mod processes;
mod run;
