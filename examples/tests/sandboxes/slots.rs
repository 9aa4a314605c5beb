//! Slots come back, however a test ends.
//!
//! The proxy's `#[shutdown]` does the checking, after teardown: it fails if a slot is still taken,
//! or if the service ever had to refuse one.

use std::time::Duration;

use anyhow::Result;
use session_test::inject;
use session_test::prelude::*;
use session_test_examples::sandbox::{Context, Error, Refusal, Service};

use crate::{Sandboxes, client};

/// A service for this test alone, so that its `#[shutdown]` is a part of this test's verdict.
fn private(scope: &Scope, service: Service) -> Result<Sandboxes> {
    Ok(Sandboxes::wrap(scope, service.spawn(scope.listener()?)?))
}

#[session_test]
async fn a_test_may_end_before_the_service_has_answered(scope: Scope) -> Result<()> {
    let booting = scope.gate("the sandbox boots");
    let sandboxes = private(&scope, Service::new(1).on_boot(booting.hook()))?;
    let outcome = client(&sandboxes).connect_within(Duration::ZERO).await;
    assert!(matches!(outcome, Err(Error::TimedOut)));

    // The slot is taken, and nobody on this side knows its id yet.
    booting.reached().await?;
    assert_eq!(sandboxes.usage().await?.taken.len(), 1);
    assert!(Proxy::owned(&sandboxes).is_empty());
    Ok(())
}

#[session_test]
async fn a_test_may_end_with_a_connect_half_done(scope: Scope) -> Result<()> {
    let sandboxes = private(&scope, Service::new(1))?;
    let attaching = inject!(sandboxes, attach).hold_before();
    let client = client(&sandboxes);
    scope.spawn(async move { client.connect().await });

    attaching.reached().await?;
    assert_eq!(sandboxes.list().await?.len(), 1);
    Ok(())
}

#[session_test]
async fn a_test_may_leave_a_connect_in_flight_on_the_shared_service(
    sandboxes: Sandboxes,
) -> Result<()> {
    let granted = inject!(sandboxes, create).hold_after();
    let outcome = client(&sandboxes).connect_within(Duration::ZERO).await;
    assert!(matches!(outcome, Err(Error::TimedOut)));
    Ok(granted.reached().await?)
}

#[session_test]
async fn a_full_service_refuses_until_a_slot_is_released(scope: Scope) -> Result<()> {
    let service = Service::new(1).spawn(scope.listener()?)?;
    let [holder, latecomer] = [service; 2].map(|service| Context::new(service, session_test::now));
    holder.connect().await?;
    assert!(matches!(
        latecomer.connect().await,
        Err(Error::Refused(Refusal::Full))
    ));
    assert_eq!(service.usage().await?.refused, 1);

    holder.clear().await?;
    latecomer.connect().await?;
    Ok(())
}
