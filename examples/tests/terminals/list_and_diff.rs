//! Why cleanup goes by ownership, and not by listing the sessions before and after a test.
//!
//! Each test here plays two tests on one manager, in the order that hurts: the neighbour opens its
//! session after the first has begun, and uses it after the first has cleaned up. That manager is
//! a private one, as the real neighbours would suffer too.

use std::path::Path;

use anyhow::Result;
use session_test::prelude::*;
use session_test_examples::pty::{Error, Manager};

/// One test can hold two of these, and so play two owners.
#[session_proxy(manager = Manager, id = String)]
impl Terminals {
    #[per_test]
    fn new() -> Manager;

    #[creates]
    async fn open(&self, cwd: &Path) -> Result<String, Error>;

    #[closes]
    async fn close(&self, id: &str) -> Result<(), Error>;
}

#[session_test]
async fn closing_the_difference_closes_a_neighbours_session(
    scope: Scope,
    project: ProjectDir,
) -> Result<()> {
    let manager = Manager::new();
    let midway = scope.gate("the first test is midway");
    let first = scope.spawn({
        let (manager, project, midway) = (manager.clone(), project.clone(), midway.clone());
        async move {
            let before = manager.ids();
            manager.open(&project).await?;
            midway.pass().await;
            for id in manager.ids().iter().filter(|id| !before.contains(id)) {
                manager.close(id).await?;
            }
            Ok::<_, Error>(())
        }
    });

    midway.reached().await?;
    let neighbours = manager.open(&project).await?;
    midway.open();
    first.await??;

    let error = manager.write(&neighbours, "true\n").unwrap_err();
    assert_eq!(
        error.to_string(),
        format!("Session not found: {neighbours}")
    );
    Ok(())
}

#[session_test]
async fn closing_what_is_owned_spares_a_neighbours_session(
    scope: Scope,
    project: ProjectDir,
) -> Result<()> {
    let manager = Manager::new();
    let first = Terminals::wrap(&scope, manager.clone());
    let neighbour = Terminals::wrap(&scope, manager.clone());

    first.open(&project).await?;
    let neighbours = neighbour.open(&project).await?;
    Proxy::finish(first).await;

    neighbour.write(&neighbours, "echo alive > out.txt\n")?;
    wait_for_file(project.join("out.txt"))
        .containing("alive")
        .await?;
    assert_eq!(manager.ids(), [neighbours]);
    Ok(())
}
