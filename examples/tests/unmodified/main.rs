//! A wall clock and a home directory for each test, in published crates that take neither.

#![cfg(target_os = "linux")]

mod clocks;
mod expiry;
mod homes;
#[path = "../web_sessions/site.rs"]
mod site;
#[path = "../web_sessions/store.rs"]
mod store;
mod together;

session_test::interpose!();
