//! Sessions that outlive the process: schemas and databases on a real PostgreSQL server.
//!
//! `.ci/postgres cargo test --test postgres` runs these on a private cluster. To use another, set
//! `EXAMPLES_POSTGRES_URL`, with a role that may create databases. Without it they are ignored.

#[cfg(unix)]
mod killed;
mod server;
mod transfers;
