//! Project dirs, clocks and `isolate`, in a binary without `interpose!()`.

#![cfg(target_os = "linux")]

mod clock;
mod drift;
mod inheritance;
mod isolate;
mod modules;
mod project;
mod sys;
mod without_hooks;
