//! What a killed run leaves on the server, and what the next run does about it.

use std::collections::BTreeSet;
use std::env;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use session_test::Child;
use session_test::prelude::*;
use tokio_postgres::Client;

use crate::cluster::{Cluster, URL_VARIABLE};
use crate::server::{Databases, connect, schema_names};
use crate::transfers::HOLD_UNTIL;

const PATIENCE: Duration = Duration::from_secs(50);
const FIFTY_TESTS: &str = "transfers::";
const TEN_TESTS: &str = "balance_5_100";

/// A database and a state directory in which to watch runs of the transfer tests.
struct Stage {
    scope: Scope,
    dir: ProjectDir,
    url: String,
    database: Client,
}

impl Stage {
    /// Starts a run with a thread for each test. They end once the file `cue` exists.
    fn start(&self, filter: &str, cue: &str) -> Result<Child> {
        let mut command = Command::new(env::current_exe()?);
        command
            .args([filter, "--test-threads=50"])
            .env(URL_VARIABLE, &self.url)
            .env(HOLD_UNTIL, self.dir.join(cue))
            .env("SESSION_TEST_STATE_DIR", self.dir.join("state"));
        Ok(self.scope.spawn_child(command)?)
    }

    async fn finish(&self, run: Child, cue: &str) -> Result<()> {
        self.dir.write(cue, "");
        assert!(run.wait_for_exit().timeout(PATIENCE).await?.success());
        Ok(())
    }

    /// A test makes its table after its create has returned, and so after that was journalled.
    async fn wait_for_tables(&self, count: i64) -> Result<()> {
        let query = "SELECT count(*) FROM pg_tables WHERE tablename = 'accounts'";
        let all_there = || async {
            self.database
                .query_one_scalar::<i64, _>(query, &[])
                .await
                .unwrap()
                == count
        };
        wait_until_async("a table for each test", all_there)
            .timeout(PATIENCE)
            .await?;
        Ok(())
    }

    async fn schemas(&self) -> Result<BTreeSet<String>> {
        Ok(schema_names(&self.database).await?.into_iter().collect())
    }
}

async fn kill(run: Child) -> Result<()> {
    run.kill()?;
    assert_eq!(run.wait_for_exit().await?.signal(), Some(9));
    Ok(())
}

#[session_test]
#[cfg_attr(not(postgres), ignore = "needs PostgreSQL's initdb")]
async fn the_next_run_drops_a_killed_runs_schemas_and_no_others(
    databases: Databases,
    cluster: Cluster,
    dir: ProjectDir,
    scope: Scope,
) -> Result<()> {
    let name = scope.unique("stage");
    databases.create(&name).await?;
    let separator = if cluster.contains('?') { '&' } else { '?' };
    let url = format!("{}{separator}dbname={name}", *cluster);
    let database = connect(&url).await?;
    let stage = Stage {
        scope,
        dir,
        url,
        database,
    };

    // Not to be touched: a schema that only looks like ours, and those of a run that is alive.
    let lookalike = stage.scope.unique("bank");
    stage
        .database
        .batch_execute(&format!("CREATE SCHEMA {lookalike}"))
        .await?;
    let alive = stage.start(TEN_TESTS, "alive")?;
    stage.wait_for_tables(10).await?;
    let others = stage.schemas().await?;

    let doomed = stage.start(FIFTY_TESTS, "never")?;
    stage.wait_for_tables(10 + 50).await?;
    kill(doomed).await?;
    assert_eq!(stage.schemas().await?.len(), others.len() + 50);

    let next = stage.start(FIFTY_TESTS, "next")?;
    stage.finish(next, "next").await?;
    assert_eq!(stage.schemas().await?, others);

    stage.finish(alive, "alive").await?;
    assert_eq!(stage.schemas().await?, [lookalike].into());
    Ok(())
}
