//! What tests and processes share: locks, slots, managers and the state directory.

#![cfg(target_os = "linux")]

#[path = "../support/files.rs"]
mod files;

mod jitter;
mod managers;
mod messages;
mod needs;
mod queueing;
mod sleeps;
mod state;
mod stress;
