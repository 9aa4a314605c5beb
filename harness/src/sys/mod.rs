//! System calls, behind safe functions.
//!
//! `not_linux` and `not_unix` have the same items as `linux` and `unix`. Each does the nearest
//! thing that its platform can, or returns an error so that the caller can.

#![allow(unsafe_code)]
#![allow(missing_docs, reason = "`cargo session-test` uses the keeper")]

mod environment;
mod exit;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod not_linux;
#[cfg(not(unix))]
mod not_unix;
mod types;
#[cfg(unix)]
mod unix;

pub(crate) use self::environment::change_variable;
pub(crate) use self::exit::{at_exit, exit_now};
#[cfg(target_os = "linux")]
pub(crate) use self::linux::*;
#[cfg(not(target_os = "linux"))]
pub(crate) use self::not_linux::*;
#[cfg(not(unix))]
pub(crate) use self::not_unix::*;
pub(crate) use self::types::Change;
pub use self::types::{Event, Placement, Request, Signal};
#[cfg(unix)]
pub use self::unix::Keeper;
#[cfg(unix)]
pub(crate) use self::unix::*;
