//! Child processes, killed runs, and what tests and processes share.

#![cfg(target_os = "linux")]

mod children;
mod daemons;
mod endings;
mod exits;
mod family;
mod files;
mod jitter;
mod journal;
mod kills;
mod managers;
mod messages;
mod namespaces;
mod needs;
mod options;
mod other_runs;
mod queueing;
mod shortages;
mod signals;
mod sleeps;
mod state;
mod stress;
mod sweeping;
mod sys;
mod terminal;
