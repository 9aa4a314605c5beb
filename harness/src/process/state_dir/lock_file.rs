//! Files whose lock proves that their owner is alive. The kernel frees it however the owner dies.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::sys;
use crate::util::digest;

const NAME_LENGTH: usize = 8;

/// An open file that this process has locked.
#[derive(Debug)]
pub(crate) struct LockFile {
    pub file: File,
    pub path: PathBuf,
}

impl LockFile {
    /// Creates a file with a random name in `dir`, and locks it.
    ///
    /// The name is not tempfile's, because its alphabet is part of the stored format: that is how
    /// every release tells a run's record from a file that it did not create.
    pub fn create(dir: &Path, extension: &str) -> io::Result<Self> {
        loop {
            let path = dir
                .join(digest::random_name(NAME_LENGTH))
                .with_extension(extension);
            let held = match Self::create_at(path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                created => created?,
            };
            // Until it was locked, another run could take it for a dead run's and remove it.
            if fs::exists(&held.path)? {
                return Ok(held);
            }
        }
    }

    pub fn create_at(path: PathBuf) -> io::Result<Self> {
        let file = sys::private_file().create_new(true).open(&path)?;
        sys::lock(&file)?;
        Ok(Self { file, path })
    }

    /// Whether [`create`](Self::create) could have chosen this path.
    pub fn is_named_like_one(path: &Path) -> bool {
        path.file_stem()
            .is_some_and(|stem| digest::is_random_name(stem.as_encoded_bytes(), NAME_LENGTH))
    }

    /// Waits for the turn to work in `dir`.
    pub fn take_turn(dir: &Path) -> io::Result<Self> {
        let path = dir.join("turn");
        let file = sys::private_file().create(true).open(&path)?;
        while let Err(error) = sys::lock(&file) {
            if error.kind() != ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(Self { file, path })
    }

    /// Locks a file whose owner is dead. Returns `None` if the owner lives, or the file has gone.
    pub fn take_over(path: &Path) -> io::Result<Option<Self>> {
        let file = match sys::outlast_other_users(|| sys::private_file().open(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        match sys::try_lock(&file) {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(error),
        }
        let held = Self {
            file,
            path: path.to_owned(),
        };
        // Another sweeper may have removed it between the open and the lock.
        Ok(if held.path.exists() { Some(held) } else { None })
    }

    /// Whether the file's owner still holds it. When that cannot be told, it does.
    pub fn is_held(path: &Path) -> bool {
        let file = match sys::private_file().open(path) {
            Ok(file) => file,
            Err(error) => return error.kind() != ErrorKind::NotFound,
        };
        if sys::try_lock_shared(&file).is_err() {
            return true;
        }
        sys::unlock(&file).is_err()
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut file = &self.file;
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(bytes)
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        // Closing would not do: another test's fork shares the lock until that child execs.
        let _ = sys::unlock(&self.file);
    }
}
