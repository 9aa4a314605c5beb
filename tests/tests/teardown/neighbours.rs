//! What one test does wrong, or suffers, never fails another.

use std::panic::{AssertUnwindSafe, catch_unwind};

use session_test::{BoxError, Needs};

use crate::prelude::*;

const OWNER: &str = "neighbours::owner";

/// Keeps the owner running until the test that takes this has been torn down.
#[derive(Clone)]
pub struct BesideOwner;

impl Fixture for BesideOwner {
    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        scope.defer(async { log("done") });
        wait_for_log("owned").await;
        Ok(Self)
    }
}

#[session_test]
#[ignore = "a subject"]
async fn owner(sessions: Sessions) {
    let id = sessions.open("theirs");
    log("owned");
    wait_for_log("done").await;
    assert!(sessions.exists(&id));
}

subjects!(
    #[session_test]
    async fn closes_theirs(_owner: BesideOwner, sessions: Sessions) {
        let _ = sessions.close("theirs").await;
    }

    #[session_test]
    async fn claims_theirs(_owner: BesideOwner, sessions: Sessions) {
        sessions.claim("theirs");
    }

    #[session_test]
    async fn adopts_theirs(_owner: BesideOwner, sessions: Sessions) {
        Proxy::adopt(&sessions, "theirs".into());
    }

    #[session_test]
    async fn hides_the_refusal(_owner: BesideOwner, sessions: Sessions) {
        catch_unwind(AssertUnwindSafe(|| sessions.save("theirs"))).unwrap_err();
    }

    #[session_test]
    async fn interferes_in_a_task(_owner: BesideOwner, scope: Scope, sessions: Sessions) {
        let task = scope.spawn(async move { sessions.save("theirs") });
        wait_until("the task to end", || task.is_finished())
            .await
            .unwrap();
    }

    #[session_test]
    async fn interferes_in_teardown(_owner: BesideOwner, scope: Scope, sessions: Sessions) {
        scope.defer(async move { sessions.close("theirs").await });
    }
);

#[test]
fn the_offender_fails_and_the_owner_passes() {
    for subject in [
        "closes_theirs",
        "claims_theirs",
        "adopts_theirs",
        "hides_the_refusal",
        "interferes_in_a_task",
        "interferes_in_teardown",
    ] {
        for run in each_flavor_beside(&format!("neighbours::{subject}"), OWNER) {
            run.failed("interference")
                .says(&format!("belongs to `{OWNER}`"))
                .omits("also:");
            run.says(concat!("`open` at ", file!()));
            run.logged(&["open theirs", "owned", "done", "close theirs"])
                .test_passed(OWNER);
        }
    }
}

subjects!(
    #[session_test]
    async fn loses_a_session(sessions: Sessions) {
        let id = sessions.open("a");
        wait_for_log("close a").await;
        assert!(sessions.exists(&id), "session not found");
    }
);

#[session_test]
#[ignore = "a subject"]
async fn vandal(sessions: Sessions) {
    wait_for_log("open a").await;
    unseen(&sessions).remove("a");
}

#[test]
fn a_vanished_session_is_reported_with_the_tests_that_were_there() {
    for run in each_flavor_beside("neighbours::loses_a_session", "neighbours::vandal") {
        run.failed("session not found")
            .says("vanished")
            .says("also held by neighbours::vandal")
            .closed_its_session();
        run.test_passed("neighbours::vandal");
    }
}

/// All that tests queue for.
#[derive(Clone)]
struct Scarce(Exclusive<Sessions>);

impl Fixture for Scarce {
    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        Ok(Self(scope.fixture().await?))
    }

    fn needs(needs: &mut Needs) {
        needs.fixture::<Exclusive<Sessions>>();
        needs.lock("the printer");
    }
}

#[session_proxy(manager = (), id = Touchy)]
impl TouchyIds {
    #[shared(slots = 1)]
    fn start() {}

    #[creates]
    fn open(&self, panics: bool) -> Touchy {
        Touchy(panics)
    }

    #[closes]
    fn close(&self, _id: &Touchy) {}
}

/// An id that can panic while the harness holds the lock of its records.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Touchy(bool);

impl std::hash::Hash for Touchy {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {
        assert!(!self.0, "boom");
    }
}

subjects!(
    #[session_test]
    async fn panics_holding_everything(scope: Scope, scarce: Scarce, ids: TouchyIds) {
        scarce.0.open("a");
        scope.spawn(scope.gate("held").pass());
        scope.gate("held").reached().await.unwrap();
        ids.open(true);
    }
);

#[session_test]
#[ignore = "a subject"]
async fn successor(scarce: Scarce, ids: TouchyIds) {
    ids.close(&ids.open(false));
    scarce.0.open("b");
}

#[test]
fn a_panic_poisons_nothing() {
    let subject = "neighbours::panics_holding_everything";
    for run in each_flavor_before(subject, "neighbours::successor") {
        run.failed("boom")
            .omits("also:")
            .logged(&["open a", "close a", "open b", "close b"]);
    }
}
