//! A run that exits, is killed or runs short leaves nothing that the next one does not close.

#![cfg(target_os = "linux")]

#[path = "../support/files.rs"]
mod files;
#[path = "../support/sys.rs"]
mod sys;

mod exits;
mod journal;
mod kills;
mod other_runs;
mod shortages;
mod sweeping;
mod sweeps;
