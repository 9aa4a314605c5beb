//! A clock, environment and working directory for each test, in a binary with `interpose!()`.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod clock;
mod environment;
mod hooks;
mod monotonic;
mod reach;
mod real;
mod refusals;
mod sys;
mod view;

session_test::interpose!(monotonic);
