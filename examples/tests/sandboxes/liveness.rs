//! Live means connected, active and not expired.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use session_test::prelude::*;
use session_test::{EventKind, inject};
use session_test_examples::sandbox::{Handle, Provider, Session};

use crate::{Sandboxes, client};

#[session_test]
async fn a_connected_client_is_live_and_runs_commands(sandboxes: Sandboxes) -> Result<()> {
    let client = client(&sandboxes);
    let session = client.connect().await?;
    assert!(client.is_live());
    assert_eq!(
        (client.run("make").await?, client.run("make test").await?),
        (1, 2)
    );
    assert_eq!(sandboxes.list().await?, [session.id]);
    Ok(())
}

#[session_test]
async fn a_client_is_not_live_while_it_connects(sandboxes: Sandboxes, scope: Scope) -> Result<()> {
    let client = client(&sandboxes);
    let last_step = inject!(sandboxes, activate).hold_after();
    let connecting = client.clone();
    let connect = scope.spawn(async move { connecting.connect().await });

    last_step.reached().await?;
    assert!(!client.is_live());
    last_step.open();
    connect.await??;
    assert!(client.is_live());
    Ok(())
}

#[session_test]
async fn a_session_that_was_never_activated_is_not_live(
    sandboxes: Sandboxes,
    clock: Clock,
) -> Result<()> {
    let mut session = Session::new(sandboxes.create().await?, clock.now());
    session.handle = Some(sandboxes.attach(&session.id).await?);
    assert!(!session.is_live(clock.now()));
    Ok(())
}

#[session_test]
async fn a_session_without_a_connection_is_not_live(
    sandboxes: Sandboxes,
    clock: Clock,
) -> Result<()> {
    let live = client(&sandboxes).connect().await?;
    assert!(
        !Session {
            handle: None,
            ..live
        }
        .is_live(clock.now())
    );
    Ok(())
}

#[session_test]
async fn liveness_ends_when_the_service_hangs_up(sandboxes: Sandboxes) -> Result<()> {
    let client = client(&sandboxes);
    let session = client.connect().await?;
    sandboxes.release(&session.id).await?;
    wait_until("the client has noticed", || !client.is_live()).await?;
    Ok(())
}

#[session_test]
async fn a_probe_that_panics_means_not_live(sandboxes: Sandboxes, clock: Clock) -> Result<()> {
    #[derive(Debug)]
    struct Broken;

    impl Handle for Broken {
        fn probe(&self) -> bool {
            panic!("the transport is gone")
        }
    }

    let live = client(&sandboxes).connect().await?;
    assert!(
        !Session {
            handle: Some(Arc::new(Broken)),
            ..live
        }
        .is_live(clock.now())
    );
    Ok(())
}

#[session_test]
async fn liveness_ends_with_the_lifetime(sandboxes: Sandboxes, clock: Clock) -> Result<()> {
    let client = client(&sandboxes);
    client.connect().await?;
    clock.advance(Session::LIFETIME - Duration::from_millis(1));
    assert!(client.is_live());
    clock.advance(Duration::from_millis(1));
    assert!(!client.is_live());
    Ok(())
}

#[session_test]
async fn an_expired_session_is_released_before_it_is_replaced(
    sandboxes: Sandboxes,
    clock: Clock,
) -> Result<()> {
    let client = client(&sandboxes);
    let (start, expiry) = (clock.now(), client.connect().await?.expires_at);
    clock.set(expiry);
    client.run("make").await?;

    let history = Proxy::history(&sandboxes);
    let timeline: Vec<_> = history
        .into_iter()
        .map(|event| (event.kind, event.time))
        .collect();
    assert_eq!(
        timeline,
        [
            (EventKind::Created, start),
            (EventKind::Closed, expiry),
            (EventKind::Created, expiry)
        ]
    );
    Ok(())
}
