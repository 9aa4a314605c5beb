//! Clocks, in a binary without `interpose!()`.

#![cfg(target_os = "linux")]

mod clock;
mod reports;
mod without_hooks;
