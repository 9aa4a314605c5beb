//! The sandbox client's races, each forced, on one service that has fewer slots than there are tests.

mod clearing;
mod liveness;
mod races;
mod slots;

use std::sync::Arc;

use session_test::prelude::*;
use session_test::{EventKind, SharedScope};
use session_test_examples::sandbox::{Context, Error, Handle, Provider, Remote, Service};

const SERVICE_SLOTS: usize = 6;

/// A race takes one slot for the winner and one for the loser.
const SLOTS_PER_TEST: usize = 2;

#[session_proxy(manager = Remote, id = String)]
impl Sandboxes {
    #[shared(slots = SERVICE_SLOTS / SLOTS_PER_TEST)]
    async fn start(shared: SharedScope) -> anyhow::Result<Remote> {
        Ok(Service::new(SERVICE_SLOTS).spawn(shared.listener()?)?)
    }

    #[lists]
    async fn list(&self) -> Result<Vec<String>, Error>;

    #[cleanup]
    async fn cleanup(&self, id: &String) -> Result<(), Error> {
        self.release(id).await
    }

    /// The service's own account of the whole run.
    #[shutdown]
    async fn stayed_within_its_slots(service: &Remote) -> anyhow::Result<()> {
        let usage = service.usage().await?;
        anyhow::ensure!(
            usage.refused == 0 && usage.taken.is_empty(),
            "the run ended with {usage:?}"
        );
        Ok(())
    }
}

#[session_proxy]
impl Provider for Sandboxes {
    #[creates]
    async fn create(&self) -> Result<String, Error>;

    #[closes]
    async fn release(&self, id: &str) -> Result<(), Error>;

    async fn attach(&self, id: &str) -> Result<Arc<dyn Handle>, Error>;
    async fn activate(&self, id: &str) -> Result<(), Error>;
    async fn run(&self, id: &str, command: &str) -> Result<usize, Error>;
}

/// A client that goes through the proxy, on the test's clock.
fn client(sandboxes: &Sandboxes) -> Context<Sandboxes> {
    Context::new(sandboxes.clone(), session_test::now)
}

/// What this test has created and closed, in order.
fn steps(sandboxes: &Sandboxes) -> Vec<(EventKind, String)> {
    Proxy::history(sandboxes)
        .into_iter()
        .map(|event| (event.kind, event.id))
        .collect()
}

/// An error for injection.
fn outage() -> Error {
    std::io::Error::from(std::io::ErrorKind::ConnectionReset).into()
}
