//! A program that uses the whole public surface of release 0.1.0, and the state that it stored.
//!
//! Every later release must pass these tests as they are. If one fails or no longer compiles, the
//! harness has broken its users: mend the harness. Add only what also passes against 0.1.0.
//!
//! An ignored test in a `subjects` module is run by another test, in a process of its own.

mod children;
mod cli;
mod clock;
mod files;
#[cfg(feature = "interpose")]
mod interposed;
mod options;
mod proxies;
mod races;
mod scope;
mod settings;
mod sharing;
mod state;
mod store;
mod support;
mod trait_blocks;
mod types;
