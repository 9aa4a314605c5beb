//! Removes a tree without leaving its mount.
//!
//! `remove_dir_all` would empty a directory that is bind-mounted inside the tree, and a bind mount
//! can have the same device number. So the kernel decides: a directory is entered only after
//! `rmdir` has called it not empty, and for a mount point `rmdir` says that it is busy instead.
//!
//! Only one directory is open at a time, so no depth outgrows a path or the descriptors.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::mem;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, Dir, Mode, OFlags, Stat};
use rustix::io::Errno;

const DIRECTORY: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

/// The directory that is being emptied.
struct Walk {
    dir: OwnedFd,
    path: PathBuf,
    entries_left: Vec<OsString>,
    above: Vec<Parent>,
}

struct Parent {
    stat: Stat,
    entries_left: Vec<OsString>,
}

pub(crate) fn remove_tree(path: &Path) -> io::Result<()> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(ErrorKind::InvalidInput.into());
    };
    let mut walk = Walk {
        dir: fs::open(parent, DIRECTORY, Mode::empty())?,
        path: parent.to_owned(),
        entries_left: vec![name.to_owned()],
        above: Vec::new(),
    };
    loop {
        if let Some(name) = walk.entries_left.pop() {
            match walk.remove_entry(&name) {
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {
                    walk.descend(&name)?
                }
                removed => removed?,
            }
        } else if let Some(parent) = walk.above.pop() {
            let emptied = walk.ascend(parent)?;
            walk.remove_entry(&emptied)?;
        } else {
            return Ok(());
        }
    }
}

impl Walk {
    /// Removes a file, a link or an empty directory.
    fn remove_entry(&self, name: &OsStr) -> io::Result<()> {
        let removed = match fs::unlinkat(&self.dir, name, AtFlags::REMOVEDIR) {
            Err(Errno::NOTDIR) => fs::unlinkat(&self.dir, name, AtFlags::empty()),
            other => other,
        };
        match removed {
            Ok(()) | Err(Errno::NOENT) => Ok(()),
            Err(Errno::BUSY) => {
                let mount_point = self.path.join(name);
                let message = format!(
                    "something is mounted at {}, and was left as it is; unmount it",
                    mount_point.display()
                );
                Err(io::Error::new(ErrorKind::ResourceBusy, message))
            }
            Err(error) => Err(error.into()),
        }
    }

    fn descend(&mut self, name: &OsStr) -> io::Result<()> {
        // The test may have taken the permissions away. If this fails, so does what needs them.
        let _ = fs::chmodat(&self.dir, name, Mode::RWXU, AtFlags::empty());
        let child = match fs::openat(&self.dir, name, DIRECTORY | OFlags::NOFOLLOW, Mode::empty()) {
            Err(Errno::NOENT) => return Ok(()),
            opened => opened?,
        };
        self.above.push(Parent {
            stat: fs::fstat(&self.dir)?,
            entries_left: mem::take(&mut self.entries_left),
        });
        self.dir = child;
        self.path.push(name);
        for entry in Dir::read_from(&self.dir)? {
            let name = OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned();
            if name != "." && name != ".." {
                self.entries_left.push(name);
            }
        }
        Ok(())
    }

    /// Returns the name of the directory that it has left.
    fn ascend(&mut self, parent: Parent) -> io::Result<OsString> {
        self.dir = fs::openat(&self.dir, "..", DIRECTORY, Mode::empty())?;
        let reached = fs::fstat(&self.dir)?;
        if reached.st_dev != parent.stat.st_dev || reached.st_ino != parent.stat.st_ino {
            return Err(io::Error::other(format!(
                "{} was moved meanwhile",
                self.path.display()
            )));
        }
        let name = self.path.file_name().unwrap_or_default().to_owned();
        self.path.pop();
        self.entries_left = parent.entries_left;
        Ok(name)
    }
}
