//! System calls for the baselines.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::fs::File;
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// A file whose `read` returns when something is created in `dir`.
pub fn inotify(dir: &Path) -> File {
    let dir = CString::new(dir.as_os_str().as_bytes()).unwrap();
    // SAFETY: the path is a C string that outlives the call, and nothing else owns the descriptor.
    unsafe {
        let descriptor = libc::inotify_init1(libc::IN_CLOEXEC);
        assert!(
            descriptor >= 0
                && libc::inotify_add_watch(descriptor, dir.as_ptr(), libc::IN_CREATE) >= 0
        );
        File::from_raw_fd(descriptor)
    }
}

/// What the allocator has handed out and not got back.
pub fn bytes_in_use() -> usize {
    // SAFETY: it takes nothing and cannot fail.
    let heap = unsafe { libc::mallinfo2() };
    heap.uordblks + heap.hblkhd
}
