//! The helpers that read and write inside a project dir.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;
use std::{fmt, fs};

use serde_core::Serialize;
use serde_core::de::DeserializeOwned;

use super::ProjectDir;
use crate::{json, sys, wait};

impl ProjectDir {
    /// Another project dir: the subdirectory `name`, created if need be.
    #[track_caller]
    pub fn child(&self, name: impl AsRef<Path>) -> Self {
        let path = self.resolve(name.as_ref());
        let created = check(
            "create",
            &path,
            create_dirs(&path).and_then(|()| fs::canonicalize(&path)),
        );
        Self {
            path: created.into(),
            scope: self.scope.clone(),
        }
    }

    /// Writes a file, making its parents, and gives its path.
    #[track_caller]
    pub fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        self.put(relative.as_ref(), |path| fs::write(path, contents))
    }

    /// Writes `value` as indented JSON, and gives the file's path.
    #[track_caller]
    pub fn write_json<T: Serialize + ?Sized>(
        &self,
        relative: impl AsRef<Path>,
        value: &T,
    ) -> PathBuf {
        self.put(relative.as_ref(), |path| {
            fs::write(path, serde_json::to_string_pretty(value)? + "\n")
        })
    }

    /// Writes a program that can be run at once, whatever other tests are spawning meanwhile.
    #[track_caller]
    pub fn write_executable(
        &self,
        relative: impl AsRef<Path>,
        contents: impl AsRef<[u8]>,
    ) -> PathBuf {
        self.put(relative.as_ref(), |path| {
            // A program that is running can be replaced, but not written to.
            let _ = fs::remove_file(path);
            sys::write_executable(path, contents.as_ref())
        })
    }

    /// Copies the file or tree at `source` to `relative`, which may be `"."`, and gives that path.
    /// Links are copied as links.
    #[track_caller]
    pub fn copy_from(&self, source: impl AsRef<Path>, relative: impl AsRef<Path>) -> PathBuf {
        let (source, target) = (source.as_ref(), self.resolve(relative.as_ref()));
        let source = check("copy", source, fs::canonicalize(source));
        assert!(
            !target.starts_with(&source),
            "cannot copy {} into itself",
            source.display()
        );
        self.copy(&source, &target);
        target
    }

    /// Reads a file as UTF-8.
    #[must_use]
    #[track_caller]
    pub fn read(&self, relative: impl AsRef<Path>) -> String {
        let path = self.resolve(relative.as_ref());
        check("read", &path, String::from_utf8(read(&path)))
    }

    /// Reads a file as JSON, into a `serde_json::Value` or a type of your own.
    #[must_use]
    #[track_caller]
    pub fn read_json<T: DeserializeOwned>(&self, relative: impl AsRef<Path>) -> T {
        let path = self.resolve(relative.as_ref());
        check("read JSON from", &path, json::parse(&read(&path)))
    }

    /// Sets one field of a JSON file, named by a JSON pointer such as `/config/model` or `/todos/0`.
    ///
    /// The last key is added if it is missing, and the rest of the text stays as it is. The file is
    /// replaced in one step, so that no reader finds it half written.
    #[track_caller]
    pub fn edit_json(&self, relative: impl AsRef<Path>, pointer: &str, value: impl Serialize) {
        let path = self.resolve(relative.as_ref());
        // Renaming over a link would replace the link, and leave the file as it was.
        let path = check("edit", &path, path.canonicalize());
        let value = check("edit", &path, serde_json::to_string(&value));
        let edited = check(
            "edit",
            &path,
            json::with_field(&read(&path), pointer, &value),
        );
        let draft = self.write(path.with_file_name(self.scope.unique(".edit")), edited);
        let permissions = fs::metadata(&path)
            .and_then(|metadata| fs::set_permissions(&draft, metadata.permissions()));
        check(
            "replace",
            &path,
            permissions.and_then(|()| fs::rename(draft, &path)),
        );
    }

    /// Sets the time at which a file or directory was last modified.
    #[track_caller]
    pub fn set_mtime(&self, relative: impl AsRef<Path>, time: impl Into<SystemTime>) {
        let path = self.resolve(relative.as_ref());
        check(
            "set the time of",
            &path,
            sys::open_without_blocking(&path).and_then(|file| file.set_modified(time.into())),
        );
    }

    #[track_caller]
    fn put(&self, relative: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> PathBuf {
        let path = self.resolve(relative);
        check(
            "write",
            &path,
            create_dirs(path.parent().unwrap_or(self)).and_then(|()| write(&path)),
        );
        path
    }

    #[track_caller]
    fn copy(&self, source: &Path, target: &Path) {
        let metadata = check("copy", source, fs::symlink_metadata(source));
        if metadata.is_dir() {
            let dir = self.child(target);
            for entry in check("copy", source, fs::read_dir(source)) {
                let name = check("copy", source, entry).file_name();
                self.copy(&source.join(&name), &dir.join(name));
            }
        } else if metadata.is_symlink() {
            // It replaces whatever an earlier copy left there, which is not to be followed.
            let _ = fs::remove_file(target);
            check(
                "write",
                target,
                fs::read_link(source).and_then(|link| sys::symlink(link, target)),
            );
        } else {
            assert!(
                metadata.is_file(),
                "cannot copy {}: it is a FIFO, socket or device",
                source.display()
            );
            let contents = check("copy", source, fs::read(source));
            // Not `fs::copy`: a read-only checkout would give files that the test cannot edit.
            if sys::is_executable(&metadata) {
                self.write_executable(target, contents)
            } else {
                self.write(target, contents)
            };
        }
    }

    /// The full path, which is inside this directory even when links are followed.
    #[track_caller]
    fn resolve(&self, relative: &Path) -> PathBuf {
        let mut path = self.to_path_buf();
        let inside = relative
            .strip_prefix(self)
            .unwrap_or(relative)
            .components()
            .all(|component| {
                match component {
                    Component::Normal(name) => path.push(name),
                    Component::ParentDir => drop(path.pop()),
                    Component::CurDir => {}
                    Component::RootDir | Component::Prefix(_) => return false,
                }
                path.starts_with(self)
                    && (!path.is_symlink()
                        || path.canonicalize().is_ok_and(|real| real.starts_with(self)))
            });
        assert!(
            inside,
            "the path {relative:?} escapes the project dir {}, or has a broken link in it; give one that stays inside it",
            self.display()
        );
        path
    }
}

#[track_caller]
fn read(path: &Path) -> Vec<u8> {
    check("read", path, wait::read_file(path, u64::MAX))
}

fn create_dirs(path: &Path) -> io::Result<()> {
    match sys::create_private_dir(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            create_dirs(path.parent().ok_or(error)?).and_then(|()| create_dirs(path))
        }
        Err(_) if path.is_dir() => Ok(()),
        result => result,
    }
}

#[track_caller]
fn check<T>(verb: &str, path: &Path, result: Result<T, impl fmt::Display>) -> T {
    match result {
        Ok(value) => value,
        Err(cause) => panic!("cannot {verb} {}: {cause}", path.display()),
    }
}
