//! tower-sessions reads the time itself. Its 60-second sessions, in one store, age separately.

use std::time::Duration;

use anyhow::Result;
use session_test::prelude::*;

use crate::site::Browser;
use crate::store::Store;
use crate::together::{meet, rerun};

/// Logs in, lets `seconds` pass, and asks the site who is logged in.
async fn user_after(seconds: u64, store: Store, clock: Clock) -> Result<String> {
    clock.intercept();
    let mut browser = Browser::new(store);
    browser.log_in("editor").await?;
    meet().await;

    clock.advance(Duration::from_secs(seconds));
    meet().await;

    let user = browser.whoami().await;
    meet().await;
    user
}

#[session_test]
async fn a_session_expires_at_60_seconds(store: Store, clock: Clock) -> Result<()> {
    assert_eq!(user_after(60, store, clock).await?, "anonymous");
    Ok(())
}

#[session_test]
async fn a_session_is_valid_at_59_seconds(store: Store, clock: Clock) -> Result<()> {
    assert_eq!(user_after(59, store, clock).await?, "editor");
    Ok(())
}

#[test]
fn one_session_expires_while_its_neighbour_stays_valid() -> Result<()> {
    rerun("expiry::a_session_", 2)
}
