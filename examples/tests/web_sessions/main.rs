//! tower-sessions under an axum site: sessions that middleware creates, renames and deletes.

mod site;
mod store;

use anyhow::Result;
use session_test::inject;
use session_test::prelude::*;
use time::{Duration, OffsetDateTime};
use tower_sessions::session::{Id, Record};
use tower_sessions::{SessionStore, session_store};

use site::Browser;
use store::Store;

fn record(id: Id) -> Record {
    Record {
        id,
        data: Default::default(),
        expiry_date: OffsetDateTime::now_utc() + Duration::DAY,
    }
}

#[session_test]
async fn an_anonymous_visit_creates_no_session(store: Store) -> Result<()> {
    let mut browser = Browser::new(store.clone());

    assert_eq!(browser.whoami().await?, "anonymous");
    assert_eq!(Proxy::owned(&store), []);
    Ok(())
}

#[session_test]
async fn logging_in_creates_the_session_in_the_cookie(store: Store) -> Result<()> {
    let mut browser = Browser::new(store.clone());
    let id = browser.log_in("editor").await?;

    assert_eq!(browser.whoami().await?, "editor");
    assert_eq!(Proxy::owned(&store), [id]);
    Ok(())
}

#[session_test]
async fn logging_in_again_updates_the_same_session(store: Store) -> Result<()> {
    let mut browser = Browser::new(store.clone());
    let id = browser.log_in("editor").await?;
    browser.log_in("admin").await?;

    assert_eq!(browser.whoami().await?, "admin");
    assert_eq!(Proxy::owned(&store), [id]);
    Ok(())
}

#[session_test]
async fn cycling_the_id_keeps_the_user_and_voids_the_old_cookie(store: Store) -> Result<()> {
    let mut browser = Browser::new(store.clone());
    let old = browser.log_in("editor").await?;
    let mut stale = browser.clone();

    browser.post("/cycle", "").await?;

    let new = browser.cookie.expect("cycling sets a cookie");
    assert_ne!(new, old);
    assert_eq!(browser.whoami().await?, "editor");
    assert_eq!(stale.whoami().await?, "anonymous");
    assert_eq!(Proxy::owned(&store), [new]);
    Ok(())
}

#[session_test]
async fn logging_out_ends_only_that_browsers_session(store: Store) -> Result<()> {
    let mut leaving = Browser::new(store.clone());
    let mut staying = leaving.clone();
    let gone = leaving.log_in("editor").await?;
    let kept = staying.log_in("admin").await?;

    leaving.post("/logout", "").await?;

    assert_eq!(leaving.cookie, None);
    assert_eq!(store.load(&gone).await?, None);
    assert_eq!(staying.whoami().await?, "admin");
    assert_eq!(Proxy::owned(&store), [kept]);
    Ok(())
}

#[session_test]
async fn two_tabs_may_both_log_out_of_one_session(store: Store) -> Result<()> {
    let mut tab = Browser::new(store.clone());
    tab.log_in("editor").await?;
    let mut other_tab = tab.clone();

    tab.post("/logout", "").await?;
    other_tab.post("/logout", "").await?;

    assert_eq!(other_tab.cookie, None);
    assert_eq!(Proxy::owned(&store), []);
    Ok(())
}

#[session_test]
async fn a_failing_store_fails_the_login(store: Store) {
    inject!(store, create).fail(session_store::Error::Backend("disk full".into()));
    let mut browser = Browser::new(store.clone());

    let error = browser.log_in("editor").await.unwrap_err();

    assert_eq!(error.to_string(), "500 Internal Server Error");
    assert_eq!(Proxy::owned(&store), []);
}

#[session_test]
async fn a_save_that_races_a_logout_revives_the_session(store: Store, scope: Scope) -> Result<()> {
    let mut tab = Browser::new(store.clone());
    let id = tab.log_in("editor").await?;
    let mut slow_tab = tab.clone();
    let saving = inject!(store, save).hold_before();

    let slow_request = scope.spawn(async move { slow_tab.log_in("admin").await });
    saving.reached().await?;
    tab.post("/logout", "").await?;
    saving.open();
    slow_request.await??;

    assert!(store.load(&id).await?.is_some());
    assert_eq!(Proxy::owned(&store), [id]);
    Ok(())
}

#[session_test]
async fn saving_an_unknown_id_creates_it(store: Store) -> Result<()> {
    let record = record(Id::default());
    store.save(&record).await?;

    assert_eq!(Proxy::owned(&store), [record.id]);
    assert_eq!(store.load(&record.id).await?, Some(record));
    Ok(())
}

#[session_test]
async fn a_colliding_create_owns_the_new_id_and_not_the_taken_one(store: Store) -> Result<()> {
    let memory = Proxy::manager(&store).clone();
    let theirs = record(Id::default());
    memory.save(&theirs).await?;

    let mut ours = record(theirs.id);
    store.create(&mut ours).await?;
    assert_eq!(Proxy::owned(&store), [ours.id]);

    Proxy::finish(store).await;
    assert_eq!(memory.load(&ours.id).await?, None);
    assert_eq!(memory.load(&theirs.id).await?, Some(theirs));
    Ok(())
}
