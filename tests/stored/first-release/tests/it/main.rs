//! Opens the state that release 0.1.0 stored.

mod cli;
mod state;
mod support;
