//! Checks whether a Unix socket accepts connections.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::SocketAddr;
use std::path::Path;
use std::{io, mem};

/// Connects and hangs up. std's `connect` would block while the listener's backlog is full.
pub(crate) fn probe_unix_socket(path: &Path) -> io::Result<()> {
    // This makes sure that the path fits, with a NUL after it.
    SocketAddr::from_pathname(path)?;
    // SAFETY: all zeroes is a valid `sockaddr_un`.
    let mut address: libc::sockaddr_un = unsafe { mem::zeroed() };
    address.sun_family = libc::AF_UNIX as libc::sa_family_t;
    for (target, byte) in address.sun_path.iter_mut().zip(path.as_os_str().as_bytes()) {
        *target = *byte as libc::c_char;
    }

    let kind = libc::SOCK_STREAM | libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
    // SAFETY: it takes only numbers, and nobody else has the descriptor that it returns.
    let socket = match unsafe { libc::socket(libc::AF_UNIX, kind, 0) } {
        -1 => return Err(io::Error::last_os_error()),
        // SAFETY: as above.
        descriptor => unsafe { OwnedFd::from_raw_fd(descriptor) },
    };
    let length = size_of_val(&address) as libc::socklen_t;
    // SAFETY: the address has that length, and outlives the call.
    match unsafe { libc::connect(socket.as_raw_fd(), (&raw const address).cast(), length) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
