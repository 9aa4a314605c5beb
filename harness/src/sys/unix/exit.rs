//! The C runtime's hooks for the end of the process.

use std::ffi::c_int;

unsafe extern "C" {
    // Both are sound for any argument of these types.
    safe fn atexit(hook: extern "C" fn()) -> c_int;
    safe fn _exit(status: c_int) -> !;
}

pub(crate) fn at_exit(hook: extern "C" fn()) {
    atexit(hook);
}

/// Ends the process from inside an exit hook, where `exit` may not be called again.
pub(crate) fn exit_now(status: i32) -> ! {
    _exit(status)
}
