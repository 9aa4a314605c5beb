//! Fifty tests that all create a table named `accounts`, each in a schema of its own.

use std::time::Duration;

use anyhow::Result;
use rstest::rstest;
use session_test::prelude::*;
use tokio_postgres::error::SqlState;

use crate::cluster::Cluster;
use crate::server::{Schemas, connect};

/// Names a file that these tests wait for before they end, so that a run can be caught midway.
pub const HOLD_UNTIL: &str = "EXAMPLES_HOLD_UNTIL";

#[rstest]
#[session_test::test]
#[cfg_attr(not(postgres), ignore = "needs PostgreSQL's initdb")]
async fn a_transfer_never_overdraws(
    #[values(0, 1, 50, 99, 100)] balance: i32,
    #[values(0, 1, 2, 49, 50, 51, 98, 99, 100, 101)] amount: i32,
    #[ignore] schemas: Schemas,
    #[ignore] cluster: Cluster,
    #[ignore] scope: Scope,
) -> Result<()> {
    let schema = scope.unique("bank");
    schemas.create(&schema).await?;
    let bank = connect(&cluster).await?;
    bank.batch_execute(&format!(
        "SET search_path = {schema};
         CREATE TABLE accounts (sign int, balance int CHECK (balance >= 0));
         INSERT INTO accounts VALUES (-1, {balance}), (1, 0);"
    ))
    .await?;

    let transfer = "UPDATE accounts SET balance = balance + sign * $1";
    let outcome = bank.execute(transfer, &[&amount]).await;

    let balances = "SELECT balance FROM accounts ORDER BY sign";
    let balances: Vec<i32> = bank.query_scalar(balances, &[]).await?;
    if amount <= balance {
        assert_eq!(outcome?, 2);
        assert_eq!(balances, [balance - amount, amount]);
    } else {
        assert_eq!(
            outcome.unwrap_err().code(),
            Some(&SqlState::CHECK_VIOLATION)
        );
        assert_eq!(balances, [balance, 0]);
    }
    assert_eq!(schemas.names().await?, [schema]);

    if let Some(file) = std::env::var_os(HOLD_UNTIL) {
        wait_for_file(file).timeout(Duration::from_secs(60)).await?;
    }
    Ok(())
}
