//! A sync manager behind std's locks, with a limit for each user.

use session_test::prelude::*;
use session_test::{Error, Lifecycle};
use session_test_examples::gateway::SessionManager;

#[session_test]
async fn one_users_sessions_survive_races() -> Result<(), Error> {
    Lifecycle::new(async || SessionManager::default())
        .create(async |manager, _| manager.create(Some("ada")))
        .close(async |manager, id| manager.close(id))
        .list(async |manager| manager.list().iter().map(|session| session.id).collect())
        .check()
        .await
}
