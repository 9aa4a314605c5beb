//! Files whose lock proves that their owner is alive. The kernel frees it however the owner dies.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::{digest, sys};

const NAME_LENGTH: usize = 8;

/// An open file that this process has locked.
#[derive(Debug)]
pub(crate) struct LockFile {
    pub file: File,
    pub path: PathBuf,
}

impl LockFile {
    /// A new file in `dir`, with a random name.
    pub fn create(dir: &Path, extension: &str) -> io::Result<Self> {
        loop {
            let path = dir
                .join(digest::random_name(NAME_LENGTH))
                .with_extension(extension);
            let file = match sys::private_file().create_new(true).open(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => continue,
                opened => opened?,
            };
            file.lock()?;
            let held = Self { file, path };
            // Until it was locked, another run could take it for a dead run's and remove it.
            if fs::exists(&held.path)? {
                return Ok(held);
            }
        }
    }

    /// Whether [`create`](Self::create) could have given this path.
    pub fn is_named_like_one(path: &Path) -> bool {
        path.file_stem()
            .is_some_and(|stem| digest::is_random_name(stem.as_encoded_bytes(), NAME_LENGTH))
    }

    /// Waits for the turn to work in `dir`.
    pub fn take_turn(dir: &Path) -> io::Result<Self> {
        let path = dir.join("turn");
        let file = sys::private_file().create(true).open(&path)?;
        while let Err(error) = file.lock() {
            if error.kind() != ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(Self { file, path })
    }

    /// Takes over the file, if its owner is dead.
    pub fn inherit(path: &Path) -> io::Result<Option<Self>> {
        let file = match sys::private_file().open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        match file.try_lock() {
            Ok(()) => Ok(Some(Self {
                file,
                path: path.to_owned(),
            })
            .filter(|held| held.path.exists())),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Whether the file's owner still holds it. When in doubt, it does.
    pub fn is_held(path: &Path) -> bool {
        match sys::private_file().open(path) {
            Ok(file) => file
                .try_lock_shared()
                .and_then(|()| file.unlock().map_err(TryLockError::Error))
                .is_err(),
            Err(error) => error.kind() != ErrorKind::NotFound,
        }
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        // Closing would not do: another test's fork shares the lock until that child execs.
        let _ = self.file.unlock();
    }
}
