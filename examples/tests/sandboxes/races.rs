//! Connects that overlap with each other, with a clear, or with a failure.

use std::time::Duration;

use anyhow::Result;
use futures::future::try_join_all;
use session_test::EventKind::{Closed, Created};
use session_test::inject;
use session_test::prelude::*;
use session_test_examples::sandbox::{Context, Error, Session};

use crate::{Sandboxes, client, outage, steps};

/// Holds `attempt` where it has built its sandbox but not published it, and runs `rival` meanwhile.
async fn overtake<A, R>(
    sandboxes: &Sandboxes,
    attempt: impl Future<Output = A>,
    rival: impl Future<Output = Result<R, Error>>,
) -> Result<(A, R)> {
    let built = inject!(sandboxes, activate).hold_after();
    let rival = async {
        built.reached().await?;
        let outcome = rival.await?;
        built.open();
        anyhow::Ok(outcome)
    };
    tokio::try_join!(async { Ok(attempt.await) }, rival)
}

fn current_id(client: &Context<Sandboxes>) -> Option<String> {
    client.current().map(|session| session.id)
}

#[session_test]
async fn an_overtaken_connect_loses_and_frees_its_slot(sandboxes: Sandboxes) -> Result<()> {
    let client = client(&sandboxes);
    let (first, second) = overtake(&sandboxes, client.connect(), client.connect()).await?;

    assert!(matches!(first, Err(Error::Superseded)), "{first:?}");
    assert!(client.is_live());
    assert_eq!(current_id(&client).as_ref(), Some(&second.id));
    assert_eq!(sandboxes.list().await?, [&*second.id]);

    let steps = steps(&sandboxes);
    let loser = &steps[0].1;
    assert_eq!(
        steps,
        [
            (Created, loser.clone()),
            (Created, second.id),
            (Closed, loser.clone())
        ]
    );
    Ok(())
}

#[session_test]
async fn the_later_connect_wins_even_if_it_finishes_last(
    sandboxes: Sandboxes,
    scope: Scope,
) -> Result<()> {
    let client = client(&sandboxes);
    let connect = || {
        let client = client.clone();
        scope.spawn(async move { client.connect().await })
    };
    let first_gate = inject!(sandboxes, create).hold_before();
    let second_gate = inject!(sandboxes, create).nth(2).hold_before();
    let first = connect();
    first_gate.reached().await?;
    let second = connect();
    second_gate.reached().await?;

    first_gate.open();
    assert!(matches!(first.await?, Err(Error::Superseded)));
    assert!(sandboxes.list().await?.is_empty());

    second_gate.open();
    assert_eq!(Some(second.await??.id), current_id(&client));
    Ok(())
}

#[session_test]
async fn a_connect_does_not_revive_a_cleared_context(sandboxes: Sandboxes) -> Result<()> {
    let client = client(&sandboxes);
    let (connect, ()) = overtake(&sandboxes, client.connect(), client.clear()).await?;

    assert!(matches!(connect, Err(Error::Superseded)), "{connect:?}");
    assert_eq!(current_id(&client), None);
    assert!(sandboxes.list().await?.is_empty());
    Ok(())
}

#[session_test]
async fn a_connect_that_fails_at_any_step_leaves_nothing(sandboxes: Sandboxes) -> Result<()> {
    let client = client(&sandboxes);
    let faults: [fn(&Sandboxes); 3] = [
        |sandboxes| inject!(sandboxes, create).fail(outage()),
        |sandboxes| inject!(sandboxes, attach).fail(outage()),
        |sandboxes| inject!(sandboxes, activate).fail(outage()),
    ];
    for arm in faults {
        arm(&sandboxes);
        assert!(matches!(client.connect().await, Err(Error::Io(_))));
        assert_eq!(current_id(&client), None);
        assert!(sandboxes.list().await?.is_empty());
    }
    Ok(())
}

#[session_test]
async fn a_stalled_connect_is_not_current_until_it_finishes(sandboxes: Sandboxes) -> Result<()> {
    let client = client(&sandboxes);
    let stall = inject!(sandboxes, attach).hold_before();
    assert!(matches!(
        client.connect_within(Duration::ZERO).await,
        Err(Error::TimedOut)
    ));
    stall.reached().await?;
    assert_eq!((current_id(&client), client.table()), (None, vec![]));

    stall.open();
    wait_until("the abandoned connect has published", || client.is_live()).await?;
    Ok(())
}

#[session_test]
async fn a_superseded_reconnect_gives_the_winners_session(sandboxes: Sandboxes) -> Result<()> {
    let client = client(&sandboxes);
    client.connect().await?;
    let (reconnect, winner) = overtake(&sandboxes, client.reconnect(), client.connect()).await?;

    assert_eq!(reconnect?.id, winner.id);
    assert_eq!(sandboxes.list().await?, [winner.id]);
    Ok(())
}

#[session_test]
async fn a_superseded_reconnect_expires_when_no_session_remains(
    sandboxes: Sandboxes,
) -> Result<()> {
    let client = client(&sandboxes);
    client.connect().await?;
    let (reconnect, ()) = overtake(&sandboxes, client.reconnect(), client.clear()).await?;

    assert!(matches!(reconnect, Err(Error::Expired)), "{reconnect:?}");
    assert!(sandboxes.list().await?.is_empty());
    Ok(())
}

#[session_test]
async fn concurrent_actions_share_one_rebuild(sandboxes: Sandboxes, clock: Clock) -> Result<()> {
    let client = client(&sandboxes);
    let expired = client.connect().await?.id;
    clock.advance(Session::LIFETIME);

    // All five have begun by the time that the first one's rebuild is let go.
    let actions = try_join_all((0..5).map(|_| client.run("make")));
    let (numbers, ()) = overtake(&sandboxes, actions, async { Ok(()) }).await?;

    let mut numbers = numbers?;
    numbers.sort_unstable();
    assert_eq!(numbers, [1, 2, 3, 4, 5]);
    let rebuilt = current_id(&client).expect("a rebuilt session");
    assert_eq!(
        steps(&sandboxes),
        [
            (Created, expired.clone()),
            (Closed, expired),
            (Created, rebuilt)
        ]
    );
    Ok(())
}
