//! Users, permissions and files on Unix.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use std::os::unix::fs::symlink;

/// Turns the -1 of a failed call into its error.
pub(super) fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result == -1 {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}

pub(crate) fn user() -> u32 {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

/// A temporary directory on which processes agree whatever their environments say.
pub(crate) fn common_temp_dir() -> PathBuf {
    // SAFETY: the path is a C string that outlives the call.
    let writable = unsafe { libc::access(c"/tmp".as_ptr(), libc::W_OK) } == 0;
    if writable {
        "/tmp".into()
    } else {
        std::env::temp_dir()
    }
}

pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

/// Why others could tamper with what is in this directory, if they could.
pub(crate) fn exposure(dir: &Metadata) -> Option<&'static str> {
    if dir.uid() != user() {
        Some("belongs to another user")
    } else if dir.mode() & 0o022 != 0 {
        Some("can be written by other users")
    } else {
        None
    }
}

/// Options for a file that only this user can read, and that is never reached through a link.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options
        .read(true)
        .write(true)
        .mode(0o600)
        .custom_flags(libc::O_NOFOLLOW);
    options
}

/// Opens for reading, and returns at once even if the path has just become a FIFO.
pub(crate) fn open_without_blocking(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(path)
}

/// Lets the owner read, change and enter or run `path`.
pub(crate) fn grant_owner_all(path: &Path) -> io::Result<()> {
    let mode = fs::metadata(path)?.mode();
    fs::set_permissions(path, Permissions::from_mode(mode | 0o700))
}

/// Has another process write the file. Were it open for writing here, another test's fork would
/// hold it open until that child execs, and running it meanwhile fails with "Text file busy".
pub(crate) fn write_executable(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut writer = Command::new("/bin/sh")
        .args(["-c", r#"command -p cat > "$0""#])
        .arg(path)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()?;
    let written = writer
        .stdin
        .take()
        .map_or(Ok(()), |mut stdin| stdin.write_all(contents));
    let output = writer.wait_with_output()?;
    if !output.status.success() {
        return Err(io::Error::other(
            String::from_utf8_lossy(&output.stderr).trim(),
        ));
    }
    written.and_then(|()| grant_owner_all(path))
}

pub(crate) fn is_executable(file: &Metadata) -> bool {
    file.mode() & 0o111 != 0
}
