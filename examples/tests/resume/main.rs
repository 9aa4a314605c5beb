//! Save and resume, with a store for each test.

mod edge_cases;
mod scenarios;

use std::path::Path;

use session_test::prelude::*;
use session_test_examples::resume::{Config, Error, Store};

#[session_proxy(manager = Store, id = String)]
impl Sessions {
    #[per_test]
    fn start(project: ProjectDir, clock: Clock) -> Store {
        Store::new(project.join("sessions"), clock.as_fn())
    }

    #[creates]
    fn create(&self, name: &str, project: &Path, config: Config) -> String;

    #[closes]
    async fn delete(&self, id: &str) -> Result<bool, Error>;
}

/// A test has all of its own store anyway.
type AllSessions = Sessions;
