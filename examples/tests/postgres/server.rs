//! The proxies. Each manager is a plain `tokio_postgres::Client`, so their methods have bodies.

use session_test::prelude::*;
use tokio_postgres::{Client, Error, NoTls};

use crate::cluster::{Cluster, given_url};

/// Names the outside thing, for the journal of what a killed run leaves in it.
fn external_name() -> String {
    given_url().unwrap_or_else(|| "the run's own cluster".to_owned())
}

pub async fn connect(url: &str) -> Result<Client, Error> {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

/// Every schema in the client's database, apart from those it began with.
pub async fn schema_names(client: &Client) -> Result<Vec<String>, Error> {
    let query = "SELECT nspname FROM pg_namespace
                 WHERE nspname !~ '^(pg_.*|information_schema|public)$'";
    client.query_scalar(query, &[]).await
}

#[session_proxy(manager = Client, id = String)]
pub impl Schemas {
    #[shared(external = external_name())]
    async fn start(cluster: Cluster) -> Result<Client, Error> {
        connect(&cluster).await
    }

    #[creates(claims = name)]
    pub async fn create(&self, name: &str) -> Result<(), Error> {
        self.batch_execute(&format!("CREATE SCHEMA {name}")).await
    }

    #[closes]
    async fn remove(&self, name: &str) -> Result<(), Error> {
        self.batch_execute(&format!("DROP SCHEMA IF EXISTS {name} CASCADE"))
            .await
    }

    #[lists]
    pub async fn names(&self) -> Result<Vec<String>, Error> {
        schema_names(self).await
    }
}

#[session_proxy(manager = Client, id = String)]
pub impl Databases {
    #[shared(external = external_name())]
    async fn start(cluster: Cluster) -> Result<Client, Error> {
        connect(&cluster).await
    }

    #[creates(claims = name)]
    pub async fn create(&self, name: &str) -> Result<(), Error> {
        self.batch_execute(&format!("CREATE DATABASE {name}")).await
    }

    #[closes]
    async fn remove(&self, name: &str) -> Result<(), Error> {
        self.batch_execute(&format!("DROP DATABASE IF EXISTS {name} (FORCE)"))
            .await
    }
}
