//! A thread that still writes into a project dir when that is removed.

use std::path::PathBuf;
use std::{fs, thread};

use session_test::prelude::*;
use session_test_tests::subject::log;
use session_test_tests::{Sandbox, WAIT_LIMIT, tree};

#[session_test]
#[ignore = "a subject"]
fn leaves_writers(project: ProjectDir) {
    log(project.display());
    for writer in 0..4 {
        let dir = project.to_path_buf();
        thread::spawn(move || {
            (0..).try_for_each(|part| fs::write(dir.join(format!("{writer}-{part}")), ""))
        });
    }
    wait_for_file(project.join("3-500"))
        .timeout(WAIT_LIMIT)
        .blocking()
        .unwrap();
}

#[test]
fn the_test_passes_and_the_dir_goes() {
    for _ in 0..5 {
        let sandbox = Sandbox::new();
        sandbox.run(&["writers::leaves_writers"]).passed();
        let dir = PathBuf::from(&sandbox.log()[0]);
        assert_eq!(tree(dir.parent().unwrap()), [] as [PathBuf; 0]);
    }
}
