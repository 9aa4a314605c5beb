//! Watches the harness from outside.
//!
//! A *subject* is an ignored test that really fails, hangs or is killed. The test that checks it
//! runs it in a subprocess of the same binary, inside a [`Sandbox`].

mod docs;
mod sandbox;

pub use self::sandbox::{Outcome, Sandbox, outside};
