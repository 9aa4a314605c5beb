//! Each command has `Args`, and an `execute` that returns a [`Report`](crate::output::Report).

pub mod bisect;
pub mod clean;
mod failure_count;
pub mod run;
pub mod stress;
