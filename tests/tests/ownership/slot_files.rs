//! A manager that always gives out its lowest free id, and whose sessions are files outside.

use std::fs::{self, File};
use std::path::PathBuf;

use session_test_tests::subject::sessions_dir;

pub struct Manager;

fn path(id: u32) -> PathBuf {
    sessions_dir().join(id.to_string())
}

impl Manager {
    pub fn start() -> Self {
        fs::create_dir_all(sessions_dir()).unwrap();
        Self
    }

    pub fn open(&self) -> u32 {
        (0..)
            .find(|id| File::create_new(path(*id)).is_ok())
            .unwrap()
    }

    pub fn close(&self, id: u32) {
        fs::remove_file(path(id)).unwrap();
    }

    pub fn is_open(&self, id: u32) -> bool {
        path(id).exists()
    }

    pub fn ids(&self) -> Vec<u32> {
        (0..10).filter(|id| self.is_open(*id)).collect()
    }
}
