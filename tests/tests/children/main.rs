//! Child processes end with their test, with all that they have started.

#![cfg(target_os = "linux")]

#[path = "../support/files.rs"]
mod files;
#[path = "../support/sys.rs"]
mod sys;

mod children;
mod crashes;
mod daemons;
mod endings;
mod family;
mod keepers;
mod namespaces;
mod options;
mod signals;
mod terminal;
