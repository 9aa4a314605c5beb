//! A manager whose sessions are files, declared by `track` alone.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use session_test::track;
use session_test_tests::subject::{log, sessions_dir};

pub static ROOMS: Rooms = Rooms::new();

pub struct Rooms(OnceLock<PathBuf>);

#[track(
    id = String,
    shared = &ROOMS,
    creates(open, owner = name),
    creates(connect),
    creates(claim, claims = name),
    closes(close),
    exists(has),
    lists(names),
    exclusive(close_all),
)]
impl Rooms {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// The manager starts in every process, and only a subject's has a directory.
    fn dir(&self) -> &Path {
        self.0.get_or_init(|| {
            fs::create_dir_all(sessions_dir()).unwrap();
            sessions_dir()
        })
    }

    pub fn open(&self, name: &str) -> String {
        self.plant(name);
        log(format!("open {name}"));
        name.to_owned()
    }

    pub async fn connect(&self, name: &str) -> String {
        let name = self.open(name);
        tokio::task::yield_now().await;
        name
    }

    /// It may be there already.
    pub fn claim(&self, name: &str) {
        self.plant(name);
    }

    pub fn close(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.dir().join(name))?;
        log(format!("close {name}"));
        Ok(())
    }

    pub fn has(&self, name: &str) -> bool {
        self.dir().join(name).exists()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.dir()).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub fn close_all(&self) {
        for name in self.names() {
            self.expire(&name);
        }
    }

    /// Opens a session that nothing records.
    pub fn plant(&self, name: &str) {
        File::create(self.dir().join(name)).unwrap();
    }

    pub fn expire(&self, name: &str) {
        fs::remove_file(self.dir().join(name)).unwrap();
    }
}

pub fn on_a_plain_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|threads| threads.spawn(work).join().unwrap())
}
