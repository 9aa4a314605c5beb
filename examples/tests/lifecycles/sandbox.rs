//! A service behind a socket, and its client. `teeth` plants bugs for these to find.

use std::net::TcpListener;
use std::time::SystemTime;

use session_test::Lifecycle;
use session_test::prelude::*;
use session_test_examples::sandbox::{Context, Error, Provider, Remote, Service};

fn serve(slots: usize) -> Remote {
    let service = Service::new(slots).on_boot(tokio::task::yield_now);
    service
        .spawn(TcpListener::bind("127.0.0.1:0").unwrap())
        .unwrap()
}

#[session_test]
async fn the_service_survives_races() -> Result<(), session_test::Error> {
    Lifecycle::new(async || serve(2))
        .create(async |service, _| service.create().await)
        .close(async |service, id| service.release(&id).await)
        .list(async |service| service.list().await.unwrap())
        .operation("activate", async |service, id| service.activate(&id).await)
        .tries(10)
        .check()
        .await
}

/// A context has one session, so its id is `()`.
#[session_test]
async fn the_context_survives_races() -> Result<(), session_test::Error> {
    let new = async || {
        let service = serve(4);
        (service, Context::new(service, SystemTime::now))
    };
    Lifecycle::new(new)
        .create(async |(_, context), _| match context.connect().await {
            // A connect that has lost is one that was replaced at once.
            Ok(_) | Err(Error::Superseded) => Ok(()),
            Err(error) => Err(error),
        })
        .close(async |(_, context), ()| context.clear().await)
        .list(async |(_, context)| Vec::from_iter(context.current().map(drop)))
        .gauge("slots", async |(service, _)| {
            service.list().await.unwrap().len()
        })
        .tries(10)
        .check()
        .await
}
