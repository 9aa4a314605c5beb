//! The directory in which the processes of one nextest run meet the hosts of its run-wide fixtures.
//!
//! | File | Is |
//! |---|---|
//! | `ID.host` | The claim of a fixture's one host, locked while that lives |
//! | `ID.notice` | What the host has to tell. It is replaced in one step |
//! | `ID.log` | What the host prints |
//! | `order` | The ids, in the order of their claims |
//!
//! The directory's name ends in the runner's id and start time. Only one run reads the files, so they are no stored format. The last host to end removes them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::NamedTempFile;

use super::layout::{self, io_error};
use super::lock_file::LockFile;
use super::remove;
use crate::sys::{self, Watched};
use crate::util::error::Error;
use crate::util::files::{default_if_missing, files_with_extension, list_dir};
use once_cell::sync::OnceCell;

const PARENT: &str = "run-wide";

/// How much of the end of a log is read, and is kept when the log is cut.
const LOG_TAIL: u64 = 64 << 10;
/// The size at which a log is cut.
const LONGEST_LOG: u64 = 16 << 20;

pub(crate) struct Board {
    name: String,
    /// The run is over when this has ended.
    pub runner: Watched,
    dir: OnceCell<PathBuf>,
}

impl Board {
    pub fn new(name: &str, runner: Watched) -> Self {
        Self {
            name: format!("{name}-{}-{}", runner.id, runner.start_time),
            runner,
            dir: OnceCell::new(),
        }
    }

    fn dir(&self) -> Result<&PathBuf, Error> {
        self.dir.get_or_try_init(|| {
            let parent = layout::private_dir(&layout::root()?.join(PARENT))?;
            layout::private_dir(&parent.join(&self.name))
        })
    }

    fn file(&self, id: &str, extension: &str) -> Result<PathBuf, Error> {
        Ok(self.dir()?.join(id).with_extension(extension))
    }

    /// Waits for the turn to start a host.
    pub fn take_turn(&self) -> Result<LockFile, Error> {
        let dir = self.dir()?;
        LockFile::take_turn(dir).map_err(|error| io_error("lock a file in", dir, error))
    }

    /// Makes this process the fixture's host. Returns `None` if another is, or has been.
    pub fn claim(&self, id: &str) -> Result<Option<LockFile>, Error> {
        let dir = self.dir()?;
        let path = self.file(id, "host")?;
        let cannot_write = |error| io_error("write", &path, error);
        // The file is locked before it gets its name, or it would look like a dead host's.
        let claim = LockFile::create(dir, "lock").map_err(cannot_write)?;
        match fs::hard_link(&claim.path, &path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(None),
            linked => linked.map_err(cannot_write)?,
        }
        let mut order = append_to(&dir.join("order")).map_err(cannot_write)?;
        order
            .write_all(format!("{id}\n").as_bytes())
            .map_err(cannot_write)?;
        Ok(Some(claim))
    }

    pub fn has_had_host(&self, id: &str) -> Result<bool, Error> {
        Ok(self.file(id, "host")?.exists())
    }

    pub fn has_host(&self, id: &str) -> bool {
        self.file(id, "host")
            .is_ok_and(|path| LockFile::is_held(&path))
    }

    /// Whether a fixture that started after this one still has its host.
    pub fn has_later_host(&self, id: &str) -> bool {
        let Ok(dir) = self.dir() else { return false };
        let order = fs::read_to_string(dir.join("order")).unwrap_or_default();
        let mut later = order.lines().skip_while(|other| *other != id).skip(1);
        later.any(|other| self.has_host(other))
    }

    pub fn post(&self, id: &str, notice: &Value) -> Result<(), Error> {
        let path = self.file(id, "notice")?;
        let cannot_write = |error| io_error("write", &path, error);
        let mut draft = NamedTempFile::new_in(self.dir()?).map_err(cannot_write)?;
        draft
            .write_all(notice.to_string().as_bytes())
            .map_err(cannot_write)?;
        sys::replace_file(draft, &path).map_err(cannot_write)
    }

    /// Returns `Null` if nothing has been posted.
    pub fn notice(&self, id: &str) -> Result<Value, Error> {
        let path = self.file(id, "notice")?;
        let text = default_if_missing(sys::outlast_other_users(|| fs::read(&path)));
        let text = text.map_err(|error| io_error("read", &path, error))?;
        Ok(serde_json::from_slice(&text).unwrap_or_default())
    }

    pub fn open_log(&self, id: &str) -> Result<File, Error> {
        let path = self.file(id, "log")?;
        append_to(&path).map_err(|error| io_error("write", &path, error))
    }

    /// Returns the end of the log, and whether that is all of it.
    pub fn read_log(&self, id: &str) -> (String, bool) {
        let path = self.file(id, "log").unwrap_or_default();
        let tail = read_tail(&path).unwrap_or_default();
        let is_whole = (tail.len() as u64) < LOG_TAIL;
        (String::from_utf8_lossy(&tail).into_owned(), is_whole)
    }

    /// Drops all but the end of a log that has grown too long.
    pub fn cut_log(&self, id: &str) {
        if let Ok(path) = self.file(id, "log")
            && path.metadata().is_ok_and(|log| log.len() > LONGEST_LOG)
            && let Ok(tail) = read_tail(&path)
        {
            let _ = fs::write(path, tail);
        }
    }

    /// Gives up the claim, and removes the boards that are of no further use.
    pub fn leave(&self, claim: LockFile) {
        drop(claim);
        for dir in ended().unwrap_or_default() {
            let _ = remove::tree(&dir);
        }
    }
}

/// Returns the boards whose run is over, and whose hosts have ended or were killed.
pub(super) fn ended() -> Result<Vec<PathBuf>, Error> {
    let parent = layout::root()?.join(PARENT);
    let dirs = default_if_missing(list_dir(&parent));
    let mut dirs = dirs.map_err(|error| io_error("read", &parent, error))?;
    dirs.retain(|dir| {
        let is_running = runner_of(dir).is_some_and(|runner| runner.is_alive());
        !is_running && !LockFile::is_held(&dir.join("turn")) && !has_any_host(dir)
    });
    Ok(dirs)
}

fn runner_of(dir: &Path) -> Option<Watched> {
    let mut words = dir.file_name()?.to_str()?.split('-').skip(1);
    Some(Watched {
        id: words.next()?.parse().ok()?,
        start_time: words.next()?.parse().ok()?,
    })
}

fn read_tail(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(LOG_TAIL);
    file.seek(SeekFrom::Start(start))?;
    let mut tail = Vec::new();
    file.take(LOG_TAIL).read_to_end(&mut tail)?;
    Ok(tail)
}

fn append_to(path: &Path) -> io::Result<File> {
    sys::private_file().create(true).append(true).open(path)
}

/// When that cannot be told, it has.
fn has_any_host(dir: &Path) -> bool {
    match files_with_extension(dir, "host") {
        Ok(claims) => claims.iter().any(|claim| LockFile::is_held(claim)),
        Err(_) => true,
    }
}
