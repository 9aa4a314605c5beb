//! System calls, behind safe functions.
//!
//! `windows` has the same items as `unix`, and `not_linux` the same as `linux`. Each does the nearest
//! thing that its platform can, or returns an error so that the caller can.

#![allow(unsafe_code)]
#![allow(missing_docs, reason = "`cargo session-test` uses the keeper")]

mod calls;
mod environment;
#[cfg(target_os = "linux")]
mod linux;
mod loan;
#[cfg(not(target_os = "linux"))]
mod not_linux;
mod types;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use self::calls::{Calls, calls_of};
pub(crate) use self::environment::change_variable;
#[cfg(target_os = "linux")]
pub(crate) use self::linux::*;
pub(crate) use self::loan::{Lent, Loan};
#[cfg(not(target_os = "linux"))]
pub(crate) use self::not_linux::*;
pub(crate) use self::types::{Change, Watched};
pub use self::types::{Event, Placement, Request, Signal};
#[cfg(unix)]
pub use self::unix::Keeper;
#[cfg(unix)]
pub(crate) use self::unix::*;
#[cfg(windows)]
pub use self::windows::Keeper;
#[cfg(windows)]
pub(crate) use self::windows::*;
