//! A message broker as another crate would have it: there is no attribute on it, but it tells a
//! listener of each subscription, and has a stream of the same events.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;

use tokio::sync::broadcast;

use crate::support::lock;

/// A subscription has begun or ended.
#[derive(Clone, Debug)]
pub struct Event {
    /// Events are numbered from 1.
    pub number: u64,
    /// The subscription.
    pub id: u64,
    /// What it is for.
    pub topic: String,
    /// False if it has ended.
    pub has_begun: bool,
}

/// Keeps subscriptions by id.
pub struct Broker {
    state: Mutex<State>,
    listener: Box<dyn Fn(&Event) + Send + Sync>,
    stream: broadcast::Sender<Event>,
}

#[derive(Default)]
struct State {
    events: u64,
    topics: BTreeMap<u64, String>,
}

impl Broker {
    /// `listener` is called in the thread that subscribes or unsubscribes, before that returns.
    pub fn new(listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        Self {
            state: Mutex::default(),
            listener: Box::new(listener),
            stream: broadcast::Sender::new(4_096),
        }
    }

    /// The events from now on, in order.
    pub fn events(&self) -> broadcast::Receiver<Event> {
        self.stream.subscribe()
    }

    /// The number of the latest event.
    pub fn latest_event(&self) -> u64 {
        lock(&self.state).events
    }

    /// Begins a subscription, and gives its id.
    pub fn subscribe(&self, topic: &str) -> u64 {
        let mut state = lock(&self.state);
        let id = state.events;
        state.topics.insert(id, topic.to_owned());
        let event = self.publish(&mut state, id, topic.to_owned(), true);
        drop(state);
        (self.listener)(&event);
        id
    }

    /// Ends a subscription, if it is there.
    pub fn unsubscribe(&self, id: u64) {
        let mut state = lock(&self.state);
        if let Some(topic) = state.topics.remove(&id) {
            let event = self.publish(&mut state, id, topic, false);
            drop(state);
            (self.listener)(&event);
        }
    }

    /// The ids of all subscriptions.
    pub fn ids(&self) -> Vec<u64> {
        lock(&self.state).topics.keys().copied().collect()
    }

    fn publish(&self, state: &mut State, id: u64, topic: String, has_begun: bool) -> Event {
        state.events += 1;
        let event = Event {
            number: state.events,
            id,
            topic,
            has_begun,
        };
        // It fails only if nobody reads the stream.
        let _ = self.stream.send(event.clone());
        event
    }
}

impl fmt::Debug for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Broker").finish_non_exhaustive()
    }
}
