//! The harness changes nothing for a test, or a program, that has asked for nothing.

#![cfg(target_os = "linux")]

mod copies;
mod keepers;
mod logging;
mod output;
mod sweeps;
mod sys;
