//! Managers and declarations that cannot be checked.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use session_test::Lifecycle;
use session_test::prelude::*;
use session_test_tests::{assert_has, assert_has_all};

use crate::manager::{Created, Manager, lifecycle};
use crate::sound::Table;

#[session_test]
async fn a_missing_closure_is_named() {
    let new = || Lifecycle::<Table, String>::new(async || Table::default());
    assert_has(new().check().await.unwrap_err(), "add `.create(");
    let creates = || new().create(async |table, name| table.create(name).await);
    assert_has(creates().check().await.unwrap_err(), "add `.close(");
    let closes = creates().close(async |table, id| table.close(id).await);
    assert_has(closes.check().await.unwrap_err(), "add `.list(");
}

#[session_test]
async fn a_create_that_fails_on_a_fresh_manager_is_quoted() {
    let refusing = lifecycle::<Table>().create(async |_, _| Created::Err("no shell"));
    assert_has_all(
        refusing.check().await.unwrap_err(),
        &["cannot be checked", "the first create fails", "no shell"],
    );
}

#[session_test(start_paused = true)]
async fn a_listing_without_the_new_session_breaks_a_law() {
    let blind = lifecycle::<Table>().list(async |_| Vec::new());
    assert_has(
        blind.check().await.unwrap_err(),
        "its session is not listed",
    );
}

#[session_test]
async fn a_manager_that_disagrees_with_itself_has_no_race_reported() {
    let refusals = AtomicUsize::new(0);
    let moody = lifecycle::<Table>().close(async |table, id| {
        table.close(id).await || refusals.fetch_add(1, SeqCst).is_multiple_of(2)
    });
    let error = moody.check().await.unwrap_err().to_string();
    assert_has_all(&error, &["disagrees with itself", "one run: ", "another: "]);
    assert!(!error.contains("a race"), "{error}");
}

#[session_test]
async fn managers_that_share_their_sessions_are_checked_all_the_same() {
    let table: Table = Table::default();
    table.create("another's").await.unwrap();
    let checked = Lifecycle::new(async || &table)
        .create(async |table, name| table.create(name).await)
        .close(async |table, id| table.close(id).await)
        .list(async |table| table.list().await)
        .check();
    checked.await.unwrap();
    assert_eq!(table.list().await, ["another's"]);
}

#[session_test]
async fn a_manager_that_others_have_filled_gets_a_hint() {
    let table: Table = Table::default();
    while table.create(&fastrand::u64(..).to_string()).await.is_ok() {}
    let checked = Lifecycle::new(async || &table)
        .create(async |table, name| table.create(name).await)
        .close(async |table, id| table.close(id).await)
        .list(async |table| table.list().await)
        .check();
    assert_has(checked.await.unwrap_err(), "#[session_test(exclusive)]");
}

#[session_test]
async fn a_create_that_blocks_at_the_limit_is_refused() {
    let blocking = lifecycle::<Table>().create(async |table, name| {
        let created = table.create(name).await;
        created.inspect_err(|_| std::thread::sleep(std::time::Duration::from_secs(2)))
    });
    assert_has(
        blocking.check().await.unwrap_err(),
        "call a form of it that fails at once",
    );
}

#[session_test(start_paused = true)]
async fn a_fault_that_the_same_steps_do_not_repeat_is_no_race() {
    let (under_way, faults) = (AtomicUsize::new(0), AtomicUsize::new(1));
    let flaky = lifecycle::<Table>().close(async |table, id| {
        let has_rival = under_way.fetch_add(1, SeqCst) > 0;
        let was_open = table.close(id).await;
        under_way.fetch_sub(1, SeqCst);
        was_open != (has_rival && faults.swap(0, SeqCst) == 1)
    });
    assert_has(flaky.check().await.unwrap_err(), "disagrees with itself");
}
