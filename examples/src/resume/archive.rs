use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::Saved;

/// The sessions directory. Every method blocks.
#[derive(Debug)]
pub(super) struct Archive {
    pub(super) dir: PathBuf,
}

impl Archive {
    pub(super) fn path(&self, id: &str) -> PathBuf {
        // Ids come from users, and must not lead out of the directory.
        self.dir
            .join(format!("{}.json", id.replace(std::path::is_separator, "%")))
    }

    /// Writes beside the file and then renames, so that a reader sees all of it or none.
    pub(super) fn write(&self, saved: &Saved) -> io::Result<()> {
        let path = self.path(&saved.session.id);
        let draft = path.with_extension("draft");
        fs::create_dir_all(&self.dir)?;
        fs::write(&draft, serde_json::to_vec_pretty(saved)?)?;
        fs::rename(draft, path)
    }

    pub(super) fn read(&self, id: &str) -> io::Result<Option<Saved>> {
        read_file(&self.path(id))
    }

    /// Leaves damaged files out, so that one of them does not hide all the others.
    pub(super) fn read_all(&self) -> io::Result<Vec<Saved>> {
        let mut all = Vec::new();
        for entry in if_present(fs::read_dir(&self.dir))?.into_iter().flatten() {
            let path = entry?.path();
            if path
                .extension()
                .is_some_and(|extension| extension == "json")
            {
                match read_file(&path) {
                    Err(error) if error.kind() == ErrorKind::InvalidData => {}
                    saved => all.extend(saved?),
                }
            }
        }
        Ok(all)
    }

    /// Says whether there was a file to remove.
    pub(super) fn remove(&self, id: &str) -> io::Result<bool> {
        Ok(if_present(fs::remove_file(self.path(id)))?.is_some())
    }
}

fn read_file(path: &Path) -> io::Result<Option<Saved>> {
    let parse = |json: Vec<u8>| {
        serde_json::from_slice(&json).map_err(|error| {
            io::Error::new(
                ErrorKind::InvalidData,
                format!("{}: {error}", path.display()),
            )
        })
    };
    if_present(fs::read(path))?.map(parse).transpose()
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
