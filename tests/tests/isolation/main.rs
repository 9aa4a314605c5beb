//! Tests in a process of their own.

#![cfg(target_os = "linux")]

#[path = "../support/sys.rs"]
mod sys;

mod drift;
mod inheritance;
mod isolate;
mod leftovers;
mod modules;
