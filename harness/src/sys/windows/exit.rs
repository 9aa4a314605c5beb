//! A hook for the end of the process.
//!
//! A run that passes returns from `main`, and the C runtime calls `atexit`'s hooks. One that fails calls
//! `process::exit`, which here is `ExitProcess`. That skips those hooks, and kills every other thread
//! before it notifies anything. So the binary's own entry for that function is pointed at the hook.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::thread;

use windows_sys::Win32::System::Memory::{PAGE_EXECUTE_READWRITE, VirtualProtect};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

type Exit = unsafe extern "system" fn(u32) -> !;

unsafe extern "C" {
    // It is sound for any argument of this type.
    safe fn atexit(hook: extern "C" fn()) -> c_int;

    /// The entry in the table of imports, through which std calls.
    #[cfg_attr(not(target_arch = "x86"), link_name = "__imp_ExitProcess")]
    #[cfg_attr(target_arch = "x86", link_name = "\x01__imp__ExitProcess@4")]
    static mut IMPORTED_EXIT: Exit;
}

/// The hook, and the real `ExitProcess`.
static INSTALLED: OnceLock<(extern "C" fn(), Exit)> = OnceLock::new();

/// Call it once. The hook may run twice.
pub(crate) fn at_exit(hook: extern "C" fn()) {
    atexit(hook);

    let entry = &raw mut IMPORTED_EXIT;
    let mut protection = 0;
    // SAFETY: the entry is one aligned pointer, which the loader has filled in and only this changes.
    // Its page keeps every right that it had while it is written.
    unsafe {
        INSTALLED.get_or_init(|| (hook, entry.read_volatile()));
        if VirtualProtect(
            entry.cast(),
            size_of::<Exit>(),
            PAGE_EXECUTE_READWRITE,
            &raw mut protection,
        ) != 0
        {
            entry.write_volatile(exit_after_hook);
            VirtualProtect(
                entry.cast(),
                size_of::<Exit>(),
                protection,
                &raw mut protection,
            );
        }
    }
}

unsafe extern "system" fn exit_after_hook(status: u32) -> ! {
    let (hook, exit) = INSTALLED.wait();
    hook();
    // SAFETY: it takes only a number.
    unsafe { exit(status) }
}

/// Ends the process from inside an exit hook.
pub(crate) fn exit_now(status: i32) -> ! {
    // SAFETY: it takes only this process's own handle, and a number.
    unsafe { TerminateProcess(GetCurrentProcess(), status.cast_unsigned()) };
    loop {
        thread::park();
    }
}
