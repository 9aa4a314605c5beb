//! Threads that std knows nothing of.

use std::ffi::c_void;
use std::os::windows::io::AsRawHandle;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{io, ptr};

use windows_sys::Win32::System::Threading::{CreateThread, INFINITE, WaitForSingleObject};

use super::check::own;

/// Runs `work` on a thread whose output libtest does not capture, and waits for it.
pub(crate) fn run_uncaptured(mut work: &mut (dyn FnMut() + Send)) -> io::Result<()> {
    extern "system" fn start(work: *mut c_void) -> u32 {
        // SAFETY: it is the reference from below, which its owner leaves alone until the thread ends.
        let work = unsafe { &mut *work.cast::<&mut (dyn FnMut() + Send)>() };
        // The panic hook has printed it, and unwinding out of here would abort.
        let _ = catch_unwind(AssertUnwindSafe(work));
        0
    }

    let work = (&raw mut work).cast();
    // SAFETY: nulls and zeroes are the defaults, and `work` outlives the thread.
    unsafe {
        let thread = own(CreateThread(
            ptr::null(),
            0,
            Some(start),
            work,
            0,
            ptr::null_mut(),
        ))?;
        WaitForSingleObject(thread.as_raw_handle(), INFINITE);
    }
    Ok(())
}

/// Nothing forks here.
pub(crate) fn fork_generation() -> u32 {
    0
}

/// Stops a thread for good, wherever it is.
pub(crate) fn freeze(thread: &std::thread::JoinHandle<()>) {
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::System::Threading::SuspendThread;

    // SAFETY: the handle is open, and has the right to suspend its thread.
    unsafe { SuspendThread(thread.as_raw_handle()) };
}
