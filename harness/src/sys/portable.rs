//! Stand-ins for what a platform lacks. Each does the nearest thing, or fails so that its caller can.

use std::io::{self, ErrorKind::Unsupported};
use std::path::Path;

use super::{Change, Descendant};

#[derive(Debug)]
pub(crate) enum Inotify {}

impl Inotify {
    pub fn new() -> io::Result<Self> {
        Err(Unsupported.into())
    }

    pub fn watch(&self, _: &Path, _: bool) -> io::Result<i32> {
        match *self {}
    }

    pub fn unwatch(&self, _: i32) {
        match *self {}
    }

    pub fn read<'a>(&self, _: &'a mut [u8]) -> io::Result<std::iter::Empty<Change<'a>>> {
        match *self {}
    }
}

#[cfg(unix)]
pub(crate) fn knock(path: &Path) -> io::Result<()> {
    std::os::unix::net::UnixStream::connect(path).map(drop)
}

pub(crate) fn unshare_working_dir() -> io::Result<()> {
    Err(Unsupported.into())
}

pub(crate) fn restore_working_dir() {}

pub(crate) fn descendants(_: u32, _: &str, _: &[Descendant]) -> Option<Vec<Descendant>> {
    None
}

pub(crate) fn parent_among(_: &[&str]) -> Option<String> {
    None
}

#[cfg(not(unix))]
pub(crate) use without_unix::*;

#[cfg(not(unix))]
mod without_unix {
    use std::fs::{self, File, Metadata, OpenOptions};
    use std::io::{self, ErrorKind::Unsupported};
    use std::path::{Path, PathBuf};
    use std::process::{Child, ExitStatus};

    use crate::sys::Stop;

    /// The temporary directory is the user's own on these platforms.
    pub(crate) fn user() -> u32 {
        0
    }

    pub(crate) fn common_temp_dir() -> PathBuf {
        std::env::temp_dir()
    }

    pub(crate) fn create_private_dir(path: &Path) -> io::Result<()> {
        fs::create_dir(path)
    }

    pub(crate) fn exposure(_: &Metadata) -> Option<&'static str> {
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

    #[expect(
        clippy::permissions_set_readonly_false,
        reason = "harmless where it is not a Unix mode"
    )]
    pub(crate) fn grant_owner_all(path: &Path) -> io::Result<()> {
        let mut permissions = fs::metadata(path)?.permissions();
        permissions.set_readonly(false);
        fs::set_permissions(path, permissions)
    }

    pub(crate) fn write_executable(path: &Path, contents: &[u8]) -> io::Result<()> {
        fs::write(path, contents)
    }

    pub(crate) fn is_executable(_: &Metadata) -> bool {
        false
    }

    pub(crate) fn symlink(_: impl AsRef<Path>, _: impl AsRef<Path>) -> io::Result<()> {
        Err(Unsupported.into())
    }

    pub(crate) fn peek_status(child: &mut Child) -> io::Result<Option<ExitStatus>> {
        child.try_wait()
    }

    pub(crate) fn stop_group(leader: &mut Child, _: &[u32], _: Stop) {
        let _ = leader.kill();
    }

    pub(crate) fn ask_to_end(leader: &mut Child) {
        let _ = leader.kill();
    }

    pub(crate) enum Signals {}

    impl Signals {
        pub fn catch() -> io::Result<Self> {
            Err(Unsupported.into())
        }

        pub fn wait(self) -> i32 {
            match self {}
        }

        pub fn arrived() -> bool {
            false
        }
    }

    pub(crate) fn die_by(signal: i32) -> ! {
        crate::sys::exit_now(128 + signal)
    }

    pub(crate) fn signal_name(signal: i32) -> String {
        format!("signal {signal}")
    }
}
