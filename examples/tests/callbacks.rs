//! A manager that cannot be given an attribute, wrapped through what it tells of its sessions.

use session_test::prelude::*;
use session_test_examples::broker::{Broker, Event};

/// The code under test. It takes the concrete manager, and returns no id.
fn follow(broker: &Broker, user: &str) {
    broker.subscribe(&format!("inbox/{user}"));
    broker.subscribe(&format!("mentions/{user}"));
}

/// Tells a test's proxy of an event, if the test has one.
fn record<P: Proxy<Id = u64>>(scope: Option<Scope>, event: &Event) {
    let Some(proxy) = scope.and_then(|scope| scope.try_fixture::<P>()) else {
        return;
    };
    if event.has_begun {
        Proxy::adopt(&proxy, event.id);
    } else {
        Proxy::disown(&proxy, &event.id);
    }
}

/// A callback runs in its caller's thread, so the test is the current one.
mod by_callback {
    use super::*;

    #[session_proxy(manager = Broker, id = u64)]
    impl Subscriptions {
        #[shared]
        fn start() -> Broker {
            Broker::new(|event| record::<Self>(Scope::current(), event))
        }

        #[closes]
        fn unsubscribe(&self, id: u64);

        #[lists]
        fn ids(&self) -> Vec<u64>;

        #[audit]
        fn audit(broker: &Broker) -> Vec<u64> {
            broker.ids()
        }
    }

    #[session_test]
    fn owns_what_the_code_under_test_subscribes(subscriptions: Subscriptions) {
        follow(&subscriptions, "ada");
        assert_eq!(subscriptions.ids().len(), 2);
    }

    #[session_test(flavor = "multi_thread", worker_threads = 2)]
    async fn also_from_its_tasks(subscriptions: Subscriptions) -> anyhow::Result<()> {
        let in_task = subscriptions.clone();
        tokio::spawn(async move { follow(&in_task, "ada") }).await?;
        assert_eq!(subscriptions.ids().len(), 2);
        Ok(())
    }

    #[session_test(deny_leaks)]
    fn sees_it_unsubscribe(subscriptions: Subscriptions) {
        let broker: &Broker = &subscriptions;
        follow(broker, "ada");
        for id in Proxy::owned(&subscriptions) {
            broker.unsubscribe(id);
        }
        assert_eq!(subscriptions.ids(), [0; 0]);
    }
}

/// A stream is read elsewhere and later, so the test is known by a name in the event, and has to
/// wait for the reader.
mod by_stream {
    use std::sync::LazyLock;

    use session_test::{BoxError, Needs};
    use tokio::sync::watch;

    use super::*;

    /// The number of the latest event that has been recorded.
    static RECORDED: LazyLock<watch::Sender<u64>> = LazyLock::new(watch::Sender::default);

    #[session_proxy(manager = Broker, id = u64)]
    impl Subscriptions {
        #[shared]
        fn start() -> Broker {
            let broker = Broker::new(|_| {});
            let mut events = broker.events();
            tokio::spawn(async move {
                while let Ok(event) = events.recv().await {
                    record::<Self>(Scope::for_name(&event.topic), &event);
                    RECORDED.send_replace(event.number);
                }
            });
            broker
        }

        #[closes]
        fn unsubscribe(&self, id: u64);

        #[audit]
        fn ids(broker: &Broker) -> Vec<u64>;

        async fn catch_up(&self) -> Result<(), watch::error::RecvError> {
            let latest = self.latest_event();
            let mut recorded = RECORDED.subscribe();
            recorded.wait_for(|number| *number >= latest).await?;
            Ok(())
        }
    }

    /// A user of the test's own. Teardown waits for the reader, so that it misses no session.
    #[derive(Clone)]
    struct User(String);

    impl Fixture for User {
        async fn setup(scope: &Scope) -> Result<Self, BoxError> {
            let subscriptions = scope.fixture::<Subscriptions>().await?;
            scope.defer(async move { subscriptions.catch_up().await });
            Ok(Self(scope.unique("ada")))
        }

        fn needs(needs: &mut Needs) {
            needs.fixture::<Subscriptions>();
        }
    }

    #[session_test]
    async fn owns_what_any_thread_subscribes(
        subscriptions: Subscriptions,
        user: User,
    ) -> anyhow::Result<()> {
        std::thread::scope(|threads| {
            threads.spawn(|| follow(&subscriptions, &user.0));
        });
        subscriptions.catch_up().await?;
        assert_eq!(Proxy::owned(&subscriptions).len(), 2);
        Ok(())
    }

    /// The audit would find what teardown had missed.
    #[session_test]
    fn may_end_before_its_events_are_read(subscriptions: Subscriptions, user: User) {
        follow(&subscriptions, &user.0);
        assert!(Proxy::manager(&subscriptions).ids().len() >= 2);
    }
}
