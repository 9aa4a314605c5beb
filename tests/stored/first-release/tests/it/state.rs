//! A state directory that release 0.1.0 wrote, kept in `state/`, still opens.
//!
//! The journals' key is a hash of the package's name, this file's path in the workspace, its
//! module, the name `Jobs` and the external name. Change none of them, and never edit the data or
//! write it again with a later release. A line of spaces in a journal is an erased entry.
//!
//! The data was made by building this package against commit dceabe6 and running three subjects in
//! this order, each in a new, empty working directory:
//!
//! ```text
//! export SESSION_TEST_STATE_DIR=<a new directory> NEXTEST_RUN_ID=first-release
//! <this binary> --ignored --exact state::subjects::fails
//! <this binary> --ignored --exact state::subjects::dies_with_one_job
//! <this binary> --ignored --exact state::subjects::dies_with_several_jobs
//! ```
//!
//! The third run does not find the second's job, so it counts one failed try in that journal.
//! `NEXTEST_RUN_ID` keeps a path out of the `.run` files. The directory was then copied unchanged.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use session_test::prelude::*;

use crate::support::{create_private_dir, files_below, names_below, passes, state_dir, subject};

const KEPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/state");

/// An id that JSON has to escape.
const AWKWARD: &str = "caf\u{e9} \"2\"";

/// The sessions that the kept journals name, sorted.
pub const JOURNALLED: [&str; 4] = ["adopted", AWKWARD, "open", "retried"];

// Each job is a file in the working directory.
#[session_proxy(manager = PathBuf, id = String)]
impl Jobs {
    #[shared(external = "first-release spool")]
    fn connect() -> io::Result<PathBuf> {
        std::env::current_dir()
    }

    #[creates]
    fn submit(&self, name: &str) -> io::Result<String> {
        File::create_new(self.join(name))?;
        Ok(name.to_owned())
    }

    #[closes]
    fn cancel(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.join(name))
    }
}

/// Copies the kept state into the project's state directory, with the modes that git does not keep.
pub fn restore(project: &ProjectDir) -> PathBuf {
    let state = state_dir(project);
    for file in files_below(Path::new(KEPT)) {
        let copy = state.join(file.strip_prefix(KEPT).unwrap());
        create_private_dir(copy.parent().unwrap());
        fs::copy(&file, &copy).unwrap();
        fs::set_permissions(&copy, fs::Permissions::from_mode(0o600)).unwrap();
    }
    state
}

/// A sweep forgives some edits, such as an editor's trimming of the erased entries.
#[test]
fn the_kept_journals_are_as_the_release_wrote_them() {
    let mut checksum = 0_u32;
    for file in files_below(&Path::new(KEPT).join("journals")) {
        for byte in fs::read(file).unwrap() {
            checksum = checksum.wrapping_mul(31).wrapping_add(byte.into());
        }
    }
    assert_eq!(checksum, 0x574a_d607);
}

#[session_test]
fn exactly_the_journalled_sessions_are_closed(project: ProjectDir) {
    let state = restore(&project);
    let spool = project.child("spool");
    let others = ["closed", "disowned", "foreign"];
    for job in JOURNALLED.iter().chain(&others) {
        spool.write(job, "");
    }

    let output =
        passes(subject(&project, "state::subjects::starts_the_manager").current_dir(&spool));

    assert_eq!(names_below(&spool), others, "{output}");
    let mut left = names_below(&state.join("journals"));
    left.retain(|name| name != "turn");
    assert!(left.is_empty(), "{left:?} are left\n{output}");
    // Any further notice would be of damage, of a newer format, or of a close that failed.
    assert_eq!(output.matches("session-test: ").count(), 1, "{output}");
    assert!(output.contains("closed 4 sessions of Jobs"), "{output}");
}

#[session_test]
fn a_killed_runs_dir_is_removed_and_a_kept_one_stays(project: ProjectDir) {
    let state = restore(&project);
    assert!(names_below(&state).contains(&"abandoned.txt".into()));
    let spool = project.child("spool");
    for job in JOURNALLED {
        spool.write(job, "");
    }

    passes(subject(&project, "state::subjects::starts_the_manager").current_dir(&spool));

    let names = names_below(&state);
    assert!(names.contains(&"kept.txt".into()), "{names:?}");
    assert!(!names.contains(&"abandoned.txt".into()), "{names:?}");
}

mod subjects {
    use std::process::abort;

    use super::*;

    #[session_test]
    #[ignore = "a subject"]
    fn starts_the_manager(jobs: Jobs, project: ProjectDir) {
        assert!(Proxy::owned(&jobs).is_empty());
        assert!(project.is_dir());
    }

    #[session_test]
    #[ignore = "made the kept state"]
    fn fails(project: ProjectDir) {
        project.write("kept.txt", "of a test that failed\n");
        panic!("on purpose");
    }

    #[session_test]
    #[ignore = "made the kept state"]
    fn dies_with_one_job(jobs: Jobs) {
        jobs.submit("retried").unwrap();
        abort();
    }

    #[session_test]
    #[ignore = "made the kept state"]
    fn dies_with_several_jobs(jobs: Jobs, project: ProjectDir) {
        project.write("abandoned.txt", "of a run that died\n");
        for job in ["open", "closed", AWKWARD, "disowned"] {
            jobs.submit(job).unwrap();
        }
        Proxy::adopt(&jobs, "adopted".to_owned());
        jobs.cancel("closed").unwrap();
        Proxy::disown(&jobs, "disowned");
        abort();
    }
}
