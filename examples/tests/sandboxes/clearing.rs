//! A context's own state, and what clearing does to it.

use std::sync::Arc;

use anyhow::{Context, Result};
use session_test::inject;
use session_test::prelude::*;

use crate::{Sandboxes, client, outage, steps};

#[session_test]
async fn each_context_has_its_own_epoch_and_table(sandboxes: Sandboxes) -> Result<()> {
    let (busy, idle) = (client(&sandboxes), client(&sandboxes));
    assert_eq!((busy.epoch(), busy.table()), (0, vec![]));
    let session = busy.connect().await?;
    assert_eq!((busy.epoch(), busy.table()), (1, vec![session.id]));
    assert_eq!((idle.epoch(), idle.table()), (0, vec![]));
    Ok(())
}

#[session_test]
async fn clearing_ends_the_session(sandboxes: Sandboxes) -> Result<()> {
    let client = client(&sandboxes);
    let handle = Arc::downgrade(&client.connect().await?.handle.context("no handle")?);
    let epoch = client.epoch();

    client.clear().await?;
    assert!(!client.is_live());
    assert!(client.current().is_none());
    assert!(handle.upgrade().is_none());
    assert!(client.epoch() > epoch);
    assert!(sandboxes.list().await?.is_empty());
    Ok(())
}

#[session_test]
async fn clearing_without_a_session_only_raises_the_epoch(sandboxes: Sandboxes) -> Result<()> {
    let client = client(&sandboxes);
    client.clear().await?;
    assert_eq!(client.epoch(), 1);
    assert_eq!(steps(&sandboxes), []);
    Ok(())
}

#[session_test]
async fn a_failed_release_is_tried_again(sandboxes: Sandboxes) -> Result<()> {
    let client = client(&sandboxes);
    let session = client.connect().await?;
    inject!(sandboxes, release).fail(outage());

    assert!(client.clear().await.is_err());
    assert!(!client.is_live());
    assert_eq!(sandboxes.list().await?, [session.id]);

    client.clear().await?;
    assert!(sandboxes.list().await?.is_empty());
    Ok(())
}
