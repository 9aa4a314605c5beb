//! Files and directories.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::windows::fs::{self as windows_fs, OpenOptionsExt};
use std::os::windows::io::{AsHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::process::ChildStdin;
use std::time::Duration;
use std::{env, thread};

use tempfile::NamedTempFile;
use windows_sys::Win32::Foundation::{
    ERROR_NO_SYSTEM_RESOURCES, ERROR_NOT_ENOUGH_MEMORY, ERROR_SHARING_VIOLATION,
    ERROR_TOO_MANY_OPEN_FILES,
};
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_BACKUP_SEMANTICS, FILE_WRITE_ATTRIBUTES};

/// Many programs refuse the `\\?\` paths that std's gives.
pub(crate) use dunce::canonicalize;

const RETRIES: u32 = 20;
const RETRY_PAUSE: Duration = Duration::from_millis(25);

/// The temporary directory is the user's own, so any number will do.
pub(crate) fn user() -> u32 {
    0
}

pub(crate) fn common_temp_dir() -> PathBuf {
    env::temp_dir()
}

pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir(path)
}

pub(crate) fn create_unique_private_dir(parent: &Path, prefix: &str) -> io::Result<PathBuf> {
    let dir = tempfile::Builder::new()
        .prefix(prefix)
        .rand_bytes(4)
        .tempdir_in(parent)?;
    Ok(dir.keep())
}

pub(crate) fn why_not_private(_dir: &Metadata) -> Option<&'static str> {
    None
}

pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true);
    options
}

pub(crate) fn open_without_blocking(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// It opens a directory or a read-only file too.
pub(crate) fn open_for_times(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .access_mode(FILE_WRITE_ATTRIBUTES)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS)
        .open(path)
}

/// std's rename replaces a file that somebody has open, where the system can.
pub(crate) fn replace_file(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    let draft = draft.into_temp_path().keep()?;
    let renamed = outlast_other_users(|| fs::rename(&draft, path));
    if renamed.is_err() {
        let _ = fs::remove_file(&draft);
    }
    renamed
}

/// std follows no link or junction, and so enters no other volume.
pub(crate) fn remove_tree(path: &Path) -> io::Result<()> {
    let is_dir = fs::symlink_metadata(path)?.is_dir();
    // A process's working directory cannot be removed.
    if let Some(parent) = path.parent()
        && env::current_dir().is_ok_and(|current| current.starts_with(path))
    {
        env::set_current_dir(parent)?;
    }
    outlast_other_users(|| {
        let removed = if is_dir {
            fs::remove_dir_all(path)
        } else {
            fs::remove_file(path)
        };
        if removed.is_err() {
            let _ = make_writable(path);
        }
        removed
    })
}

#[expect(
    clippy::permissions_set_readonly_false,
    reason = "here that is only an attribute"
)]
fn make_writable(path: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(path)?;
    let mut permissions = metadata.permissions();
    if permissions.readonly() && !metadata.is_symlink() {
        permissions.set_readonly(false);
        fs::set_permissions(path, permissions)?;
    }
    if metadata.is_dir() {
        for entry in fs::read_dir(path)? {
            make_writable(&entry?.path())?;
        }
    }
    Ok(())
}

/// A virus scanner, or a process that has just been killed, may have a file open for a moment. And
/// access to a file is denied while it is being deleted.
pub(crate) fn outlast_other_users<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let is_in_use = |error: &io::Error| {
        error.kind() == ErrorKind::PermissionDenied
            || error.raw_os_error() == Some(ERROR_SHARING_VIOLATION.cast_signed())
    };
    for earlier_tries in 0..RETRIES {
        match attempt() {
            Err(error) if is_in_use(&error) => thread::sleep(RETRY_PAUSE * earlier_tries.min(1)),
            result => return result,
        }
    }
    attempt()
}

pub(crate) fn write_executable(path: &Path, contents: &mut dyn io::Read) -> io::Result<()> {
    io::copy(contents, &mut File::create(path)?)?;
    Ok(())
}

/// A file's name says whether it can be run, so a plain copy does.
/// A file has no mode here, and a copy is never read-only.
pub(crate) fn copy_mode(_original: &Metadata, _copy: &Path) -> io::Result<()> {
    Ok(())
}

pub(crate) fn is_executable(_file: &Metadata) -> bool {
    false
}

pub(crate) fn symlink(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    if link.as_ref().with_file_name("").join(&original).is_dir() {
        windows_fs::symlink_dir(original, link)
    } else {
        windows_fs::symlink_file(original, link)
    }
}

/// Writes to standard error without its lock, which a thread that has blocked may hold.
pub(crate) fn write_to_stderr(bytes: &[u8]) {
    if let Ok(handle) = io::stderr().as_handle().try_clone_to_owned() {
        let _ = File::from(handle).write_all(bytes);
    }
}

pub(crate) fn device_of(_path: &Path) -> io::Result<u64> {
    Ok(0)
}

/// Returns the errors that say that handles, threads or memory have run out.
pub(crate) fn shortage_errors() -> Vec<io::Error> {
    let codes = [
        ERROR_TOO_MANY_OPEN_FILES,
        ERROR_NOT_ENOUGH_MEMORY,
        ERROR_NO_SYSTEM_RESOURCES,
    ];
    codes
        .map(|code| io::Error::from_raw_os_error(code.cast_signed()))
        .into()
}

/// Returns a child's input whose reader has gone.
pub(crate) fn closed_stdin() -> io::Result<ChildStdin> {
    let (_reader, writer) = io::pipe()?;
    Ok(OwnedHandle::from(writer).into())
}

/// No code closes every handle here, so there is nothing to guard against.
#[derive(Debug)]
pub(crate) struct GuardedFile(File);

impl GuardedFile {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self(file))
    }

    pub fn get(&self) -> Option<&File> {
        Some(&self.0)
    }
}

/// No two files that are open have the same.
pub(crate) type FileIdentity = [u32; 3];

pub(crate) fn identity(file: &File) -> io::Result<FileIdentity> {
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::Storage::FileSystem::{
        BY_HANDLE_FILE_INFORMATION, GetFileInformationByHandle,
    };

    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the information outlives the call.
    super::check::check(unsafe {
        GetFileInformationByHandle(file.as_raw_handle(), &raw mut found)
    })?;
    Ok([
        found.dwVolumeSerialNumber,
        found.nFileIndexHigh,
        found.nFileIndexLow,
    ])
}
