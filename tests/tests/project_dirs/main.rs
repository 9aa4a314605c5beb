//! `ProjectDir`.

#![cfg(target_os = "linux")]

#[path = "../support/sys.rs"]
mod sys;

mod commands;
mod copies;
mod helpers;
mod life;
mod writers;
