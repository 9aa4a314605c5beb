//! `Logs`, and the program's own logging beside it.

#![cfg(target_os = "linux")]

mod capture;
mod logging;
