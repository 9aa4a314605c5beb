//! Users, permissions and files.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Read};
use std::mem::ManuallyDrop;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};

use rustix::fs::Access;
use rustix::io::Errno;
use tempfile::NamedTempFile;

pub(crate) use std::fs::canonicalize;
pub(crate) use std::os::unix::fs::symlink;

const OWNER_ONLY: u32 = 0o700;

pub(crate) fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Returns a temporary directory on which processes agree, whatever their environments say.
pub(crate) fn common_temp_dir() -> PathBuf {
    match rustix::fs::access("/tmp", Access::WRITE_OK) {
        Ok(()) => "/tmp".into(),
        Err(_) => std::env::temp_dir(),
    }
}

pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(OWNER_ONLY).create(path)
}

/// Creates a directory whose name is `prefix` and four random characters.
pub(crate) fn create_unique_private_dir(parent: &Path, prefix: &str) -> io::Result<PathBuf> {
    let dir = tempfile::Builder::new()
        .prefix(prefix)
        .rand_bytes(4)
        .permissions(Permissions::from_mode(OWNER_ONLY))
        .tempdir_in(parent)?;
    Ok(dir.keep())
}

/// Says why others could tamper with what is in this directory, if they could.
pub(crate) fn why_not_private(dir: &Metadata) -> Option<&'static str> {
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

/// Here a file's other users keep nobody out.
pub(crate) fn outlast_other_users<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    attempt()
}

pub(crate) fn open_for_times(path: &Path) -> io::Result<File> {
    open_without_blocking(path)
}

pub(crate) fn replace_file(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.persist(path)?;
    Ok(())
}

/// Lets the owner read, change and enter or run `path`.
fn grant_owner_all(path: &Path) -> io::Result<()> {
    let mode = fs::metadata(path)?.mode();
    fs::set_permissions(path, Permissions::from_mode(mode | OWNER_ONLY))
}

/// Has another process write the file. If it were open for writing here, another test's fork would
/// hold it open until that child execs, and running it meanwhile would fail with "Text file busy".
pub(crate) fn write_executable(path: &Path, contents: &mut dyn Read) -> io::Result<()> {
    let mut writer = Command::new("/bin/sh")
        .args(["-c", r#"command -p cat > "$0""#])
        .arg(path)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()?;
    let mut input = writer.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let written = io::copy(contents, &mut input);
    drop(input);
    // The writer's own error says more than our broken pipe.
    let output = writer.wait_with_output()?;
    if !output.status.success() {
        return Err(io::Error::other(
            String::from_utf8_lossy(&output.stderr).trim(),
        ));
    }
    written?;
    grant_owner_all(path)
}

/// Gives `copy` the mode of its original, and lets the owner change it.
pub(crate) fn copy_mode(original: &Metadata, copy: &Path) -> io::Result<()> {
    let for_owner = if original.is_dir() { OWNER_ONLY } else { 0o600 };
    let mode = original.mode() & 0o777 | for_owner;
    fs::set_permissions(copy, Permissions::from_mode(mode))
}

pub(crate) fn is_executable(file: &Metadata) -> bool {
    file.mode() & 0o111 != 0
}

/// Writes to standard error without its lock, which a thread that has exited or blocked may hold.
pub(crate) fn write_to_stderr(mut bytes: &[u8]) {
    while !bytes.is_empty() {
        match rustix::io::write(io::stderr(), bytes) {
            Ok(written @ 1..) => bytes = &bytes[written..],
            Err(Errno::INTR) => {}
            Ok(0) | Err(_) => return,
        }
    }
}

pub(crate) fn device_of(path: &Path) -> io::Result<u64> {
    Ok(fs::metadata(path)?.dev())
}

/// Returns the errors that say that descriptors, threads or memory have run out.
pub(crate) fn shortage_errors() -> Vec<io::Error> {
    vec![
        Errno::MFILE.into(),
        Errno::NFILE.into(),
        Errno::AGAIN.into(),
        Errno::NOMEM.into(),
    ]
}

/// Returns a child's input whose reader has gone.
pub(crate) fn closed_stdin() -> io::Result<ChildStdin> {
    let (_reader, writer) = io::pipe()?;
    Ok(OwnedFd::from(writer).into())
}

/// A file that stays open, and notices if other code closes its descriptor.
#[derive(Debug)]
pub(crate) struct GuardedFile {
    /// It is never closed, since the number may be another file's by then.
    file: ManuallyDrop<File>,
    identity: FileIdentity,
}

impl GuardedFile {
    pub fn new(file: File) -> io::Result<Self> {
        let identity = identity(&file)?;
        let file = ManuallyDrop::new(file);
        Ok(Self { file, identity })
    }

    /// Returns `None` if its descriptor has been closed.
    pub fn get(&self) -> Option<&File> {
        if identity(&self.file).ok()? == self.identity {
            Some(&self.file)
        } else {
            None
        }
    }
}

/// No two files that are open have the same.
pub(crate) type FileIdentity = (u64, u64);

pub(crate) fn identity(file: &File) -> io::Result<FileIdentity> {
    let metadata = file.metadata()?;
    Ok((metadata.dev(), metadata.ino()))
}
