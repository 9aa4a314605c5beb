//! How a wait learns of a change: by inotify, by its re-check, or by polling.

use std::fs;
use std::os::unix::fs::symlink;
use std::pin::Pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use rstest::rstest;
use session_test::prelude::*;
use session_test_tests::Sandbox;

use super::{AMPLE, begun};

/// Asserts that `change` makes the inotify thread wake the wait, whatever its timer does.
#[track_caller]
fn assert_woken_by<T>(wait: &mut (impl Future + Unpin), change: impl FnOnce() -> T) {
    struct ByEvent(mpsc::Sender<()>);

    impl Wake for ByEvent {
        fn wake(self: Arc<Self>) {
            if thread::current().name() == Some("session-test-watcher") {
                let _ = self.0.send(());
            }
        }
    }

    let (sender, woken) = mpsc::channel();
    let waker = Waker::from(Arc::new(ByEvent(sender)));
    let poll = Pin::new(wait).poll(&mut Context::from_waker(&waker));
    assert!(poll.is_pending());
    change();
    woken.recv_timeout(AMPLE).expect("no event woke the wait");
}

/// The number of watches in each of this process's inotify instances.
fn watches() -> Vec<usize> {
    let descriptors = fs::read_dir("/proc/self/fd").unwrap().map(Result::unwrap);
    descriptors
        .filter(|entry| {
            fs::read_link(entry.path()).is_ok_and(|target| target.ends_with("anon_inode:inotify"))
        })
        .map(|entry| {
            fs::read_to_string(format!("/proc/self/fdinfo/{}", entry.file_name().display()))
                .unwrap()
        })
        .map(|info| info.matches("inotify wd:").count())
        .collect()
}

#[session_test]
fn each_step_of_a_files_life_sends_an_event(project: ProjectDir) -> Result<()> {
    let path = project.join("dir/state");
    let mut wait = wait_for_file(&path).containing("final").timeout(AMPLE);
    assert_woken_by(&mut wait, || project.child("dir"));
    assert_woken_by(&mut wait, || project.write("dir/state", ""));
    assert_woken_by(&mut wait, || project.write("dir/state", "first"));
    assert_woken_by(&mut wait, || {
        fs::rename(project.write("draft", "second"), &path)
    });
    assert_woken_by(&mut wait, || {
        fs::rename(project.join("dir"), project.join("old"))
    });
    assert_woken_by(&mut wait, || {
        fs::rename(
            project.write("new/state", "final").parent()?,
            project.join("dir"),
        )
        .ok()
    });
    assert_eq!(wait.blocking()?, "final");

    assert_woken_by(&mut wait_for_entries(project.join("dir"), 2), || {
        project.write("dir/other", "")
    });
    assert_woken_by(&mut wait_for_removal(&path), || fs::remove_file(&path));
    Ok(())
}

#[session_test]
fn cancelling_a_wait_leaves_its_neighbour_watching(project: ProjectDir) {
    let cancelled = begun(wait_for_file(project.join("a")));
    assert_woken_by(&mut wait_for_file(project.join("b")), || {
        drop(cancelled);
        project.write("b", "")
    });
}

#[session_test]
async fn a_change_that_sends_no_event_is_still_found(project: ProjectDir) -> Result<()> {
    // Nothing watches the place that a broken link leads to.
    let link = project.child("here").join("link");
    let target = project.child("there").join("file");
    symlink(&target, &link)?;
    let (waited, written) =
        tokio::join!(biased; wait_for_file(link), async { fs::write(target, "") });
    written?;
    Ok(waited?)
}

#[session_test]
fn an_idle_wait_seldom_looks(project: ProjectDir) {
    let start = Instant::now();
    let mut looks = 0;
    let count = |_: &[u8]| {
        looks += 1;
        false
    };
    let wait = wait_for_file(project.write("idle", ""))
        .matching(count)
        .timeout(Duration::from_millis(700));
    assert!(wait.blocking().unwrap_err().is_timeout());
    assert!(
        looks <= 8 + start.elapsed().as_millis() / 500,
        "it looked {looks} times"
    );
}

#[session_test(isolate)]
async fn a_thousand_waits_share_one_instance_and_leave_no_watch(project: ProjectDir) -> Result<()> {
    assert_eq!(watches(), [0; 0]);
    let dirs: Vec<_> = (0..1_000)
        .map(|number| project.child(number.to_string()))
        .collect();
    let wait = |dir: &ProjectDir| {
        begun(
            wait_for_file(dir.join("file"))
                .containing("done")
                .timeout(AMPLE),
        )
    };
    let waits: Vec<_> = dirs.iter().map(wait).map(tokio::spawn).collect();
    assert_eq!(watches(), [1_000]);

    for (number, dir) in dirs.iter().enumerate() {
        dir.write("file", format!("{number} done"));
    }
    for (number, wait) in waits.into_iter().enumerate() {
        assert_eq!(wait.await??, format!("{number} done"));
    }
    assert_woken_by(&mut wait_for_file(project.join("last")), || {
        project.write("last", "")
    });
    wait_until("the last watch's removal", || watches() == [0])
        .timeout(AMPLE)
        .await?;
    drop(begun(wait_for_file(project.join("cancelled"))));
    assert_eq!(watches(), [0]);
    Ok(())
}

#[session_test]
#[ignore = "a subject"]
async fn waits_without_a_watch(project: ProjectDir) -> Result<()> {
    let old = project.write("old", "");
    let new = project.join("dir/new.json");
    let change = async {
        assert_eq!(watches().iter().sum::<usize>(), 0);
        project.write("dir/new.json", "[1]");
        fs::remove_file(&old)
    };
    let (value, removal, changed) =
        tokio::join!(biased; wait_for_json(new), wait_for_removal(&old), change);
    changed?;
    removal?;
    assert_eq!(value?[0], 1);
    Ok(())
}

#[rstest]
#[case::no_instance(libc::SYS_inotify_init1, libc::EMFILE)]
#[case::no_watch(libc::SYS_inotify_add_watch, libc::ENOSPC)]
fn waits_poll_when_inotify_is_refused(#[case] call: libc::c_long, #[case] errno: libc::c_int) {
    Sandbox::new()
        .launch(&["events::waits_without_a_watch"])
        .deny_syscall(call, errno)
        .run()
        .passed();
}
