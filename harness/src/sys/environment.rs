//! Changes the real environment.

use std::env;
use std::ffi::OsStr;

/// Call it only for the one test of a process, which has asked for this.
#[expect(
    clippy::disallowed_methods,
    reason = "no other test is there to see it"
)]
pub(crate) fn change_variable(name: &OsStr, value: Option<&OsStr>) {
    // SAFETY: the harness's threads read the environment only through std, which takes the same lock.
    // The test answers for its own threads, as the documentation of `Env` says.
    unsafe {
        match value {
            Some(value) => env::set_var(name, value),
            None => env::remove_var(name),
        }
    }
}
