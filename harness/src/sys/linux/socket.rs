//! Checks whether a Unix socket accepts connections.

use std::io;
use std::os::unix::net::SocketAddr;
use std::path::Path;

use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

/// Connects and hangs up. std's `connect` would block while the listener's backlog is full.
pub(crate) fn probe_unix_socket(path: &Path) -> io::Result<()> {
    // std's error for a path that is too long says what is wrong.
    SocketAddr::from_pathname(path)?;
    let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
    let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
    net::connect(socket, &SocketAddrUnix::new(path)?)?;
    Ok(())
}
