//! Stand-ins for what only Unix has.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};

use super::exit::exit_now;
use super::types::Stop;

/// The temporary directory is the user's own on these platforms, so any number will do.
pub(crate) fn user() -> u32 {
    0
}

pub(crate) fn common_temp_dir() -> PathBuf {
    std::env::temp_dir()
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

pub(crate) fn remove_tree(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path)?.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    }
}

pub(crate) fn write_to_stderr(bytes: &[u8]) {
    let _ = io::stderr().write_all(bytes);
}

pub(crate) fn device_of(_path: &Path) -> io::Result<u64> {
    Ok(0)
}

pub(crate) fn fork_generation() -> u32 {
    0
}

pub(crate) fn shortage_errors() -> Vec<io::Error> {
    Vec::new()
}

pub(crate) fn run_uncaptured(work: &mut (dyn FnMut() + Send)) -> io::Result<()> {
    work();
    Ok(())
}

pub(crate) fn write_executable(path: &Path, contents: &[u8]) -> io::Result<()> {
    fs::write(path, contents)
}

pub(crate) fn is_executable(_file: &Metadata) -> bool {
    false
}

pub(crate) fn symlink(_original: impl AsRef<Path>, _link: impl AsRef<Path>) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

#[derive(Debug)]
pub(crate) struct ChildRef;

impl ChildRef {
    pub fn new(_child: &Child) -> Self {
        Self
    }
}

pub(crate) fn peek_status(child: &mut Child, _: &ChildRef) -> io::Result<Option<ExitStatus>> {
    child.try_wait()
}

pub(crate) fn stop_group(leader: &mut Child, _how: Stop) {
    let _ = leader.kill();
}

pub(crate) fn stop_child(child: &mut Child, _how: Stop) {
    let _ = child.kill();
}

pub(crate) fn stop_process(_pid: u32, _how: Stop) {}

pub(crate) enum Signals {}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn wait(self) -> i32 {
        match self {}
    }

    pub fn take_the_next_as_urgent() {}

    pub fn arrived() -> bool {
        false
    }
}

pub(crate) fn die_by(signal: i32) -> ! {
    exit_now(128 + signal)
}

pub(crate) fn signal_name(signal: i32) -> String {
    format!("signal {signal}")
}
