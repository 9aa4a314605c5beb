//! The program, run as a user runs it, on small suites with planted faults.

#![cfg(unix)]

mod advice;
mod bisect;
mod clean;
mod environment;
mod errors;
mod faults;
mod filters;
#[cfg(target_os = "linux")]
mod interrupts;
#[cfg(target_os = "linux")]
mod processes;
mod project;
mod run;
mod runners;
mod stress;
#[cfg(target_os = "linux")]
mod temp_dir;
mod verdicts;
