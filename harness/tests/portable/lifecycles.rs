//! Stepping depends on tokio's version, and the freezing of a thread on the platform.

use std::collections::BTreeSet;

use session_test::Lifecycle;
use session_test::prelude::*;
use tokio::sync::Mutex;

type Names = Mutex<BTreeSet<String>>;

fn sound() -> Lifecycle<'static, Names, String> {
    Lifecycle::new(async || Names::default())
        .create(async |names, name| {
            let mut names = names.lock().await;
            let is_admitted = names.len() < 2 && names.insert(name.to_owned());
            is_admitted.then(|| name.to_owned()).ok_or("full or taken")
        })
        .close(async |names, id| names.lock().await.remove(&id))
        .list(async |names| names.lock().await.iter().cloned().collect())
}

#[session_test]
async fn a_sound_manager_passes() {
    let coverage = sound().check_with_coverage().await.unwrap();
    assert!(coverage.orders > coverage.pairs, "{coverage}");
}

#[session_test]
async fn stepping_finds_a_gap_between_two_locks() {
    let overbooking = sound().tries(0).create(async |names, name| {
        let has_room = names.lock().await.len() < 2;
        let is_admitted = has_room && names.lock().await.insert(name.to_owned());
        is_admitted.then(|| name.to_owned()).ok_or("full or taken")
    });
    let finding = overbooking.check().await.unwrap_err().to_string();
    assert!(
        finding.contains("came out: A succeeded, B succeeded"),
        "{finding}"
    );
}

#[session_test]
async fn a_blocked_thread_is_a_finding() {
    let lock = std::sync::Mutex::new(());
    let blocking = sound().close(async |names, id| {
        let _held = lock.lock();
        tokio::task::yield_now().await;
        names.lock().await.remove(&id)
    });
    let finding = blocking.check().await.unwrap_err().to_string();
    assert!(finding.contains("a call blocks its thread"), "{finding}");
}
