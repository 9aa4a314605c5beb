//! Child processes, killed runs, and what tests and processes share.

#![cfg(target_os = "linux")]

mod children;
mod endings;
mod family;
mod files;
mod jitter;
mod journal;
mod kills;
mod managers;
mod needs;
mod queueing;
mod signals;
mod sleeps;
mod state;
mod stress;
mod sweeping;
mod sys;
