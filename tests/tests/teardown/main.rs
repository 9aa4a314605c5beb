//! Nothing leaks and no failure hides, however a test ends.
//!
//! Each subject runs in a subprocess, and its sessions are files that its check can see.

#[macro_use]
#[path = "../support/flavors.rs"]
mod flavors;

mod creates;
mod endings;
mod finish;
mod fixtures;
mod gates;
mod injection;
mod late;
mod manager;
mod neighbours;
mod ownership;
mod panics;
mod prelude;
mod report;
mod sessions;
mod settings;
mod shield;
mod should_panic;
mod tasks;
mod teardown;
