//! Sessions that outlive the process: schemas and databases on a real PostgreSQL server.
//!
//! Each run starts a cluster of its own. To use another, set `EXAMPLES_POSTGRES_URL`, with a role that
//! may create databases. Without either, the tests are ignored.

#![cfg(unix)]

mod cluster;
mod killed;
mod server;
mod transfers;
