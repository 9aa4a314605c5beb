use std::mem;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use super::{Error, Provider, Session};
use crate::support::{TimeSource, joined, lock};

/// A client that keeps one session going. Clones share it.
///
/// A caller may give up on a slow connect, which then races its own retry. So each attempt takes
/// an epoch, builds its session in private, and publishes it only if the epoch is still its own.
/// A loser releases what it built.
#[derive(Clone, Debug)]
pub struct Context<P> {
    provider: P,
    shared: Arc<Shared>,
}

#[derive(Debug)]
struct Shared {
    now: TimeSource,
    state: Mutex<State>,
    /// Held by the one action that checks the session and, if need be, rebuilds it.
    rebuilding: tokio::sync::Mutex<()>,
}

#[derive(Debug, Default)]
struct State {
    epoch: u64,
    current: Option<Session>,
    table: Vec<String>,
}

impl<P: Provider + Clone> Context<P> {
    /// A context without a session, which reads the time from `now`.
    pub fn new(provider: P, now: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        let shared = Shared {
            now: TimeSource::new(now),
            state: Mutex::default(),
            rebuilding: tokio::sync::Mutex::default(),
        };
        Self {
            provider,
            shared: Arc::new(shared),
        }
    }

    /// How many connects and clears have begun.
    pub fn epoch(&self) -> u64 {
        lock(&self.shared.state).epoch
    }

    /// The session that was last published, live or not.
    pub fn current(&self) -> Option<Session> {
        lock(&self.shared.state).current.clone()
    }

    /// The session table: the ids that the next connect or clear releases. It holds the current
    /// session, and any whose release has failed.
    pub fn table(&self) -> Vec<String> {
        lock(&self.shared.state).table.clone()
    }

    /// Whether there is a current session, and it [is live](Session::is_live).
    pub fn is_live(&self) -> bool {
        self.live().is_some()
    }

    /// Replaces the current session with a new one, and supersedes every connect in flight.
    ///
    /// If the future is dropped, the attempt carries on. Otherwise it would keep a slot that nobody knows of.
    pub async fn connect(&self) -> Result<Session, Error> {
        // Taken here: a task that starts late must not supersede the caller's retry.
        let (epoch, retired) = self.next_epoch();
        let context = self.clone();
        let attempt = tokio::spawn(async move { context.attempt(epoch, retired).await });
        joined(attempt).await
    }

    /// As [`connect`](Self::connect), but waits no longer than `limit`.
    pub async fn connect_within(&self, limit: Duration) -> Result<Session, Error> {
        let connected = tokio::time::timeout(limit, self.connect()).await;
        connected.unwrap_or(Err(Error::TimedOut))
    }

    /// As [`connect`](Self::connect), for a caller to whom the winner's session is just as good.
    pub async fn reconnect(&self) -> Result<Session, Error> {
        match self.connect().await {
            Err(Error::Superseded) => self.live().ok_or(Error::Expired),
            outcome => outcome,
        }
    }

    /// Runs a command, rebuilding the session first unless it is live. Gives the command's number.
    pub async fn run(&self, command: &str) -> Result<usize, Error> {
        let session = {
            let _rebuilding = self.shared.rebuilding.lock().await;
            match self.live() {
                Some(session) => session,
                None => self.reconnect().await?,
            }
        };
        self.provider.run(&session.id, command).await
    }

    /// Ends the current session, and supersedes every connect in flight.
    pub async fn clear(&self) -> Result<(), Error> {
        let (_, retired) = self.next_epoch();
        let context = self.clone();
        joined(tokio::spawn(async move { context.release(retired).await })).await
    }

    fn live(&self) -> Option<Session> {
        self.current()
            .filter(|session| session.is_live(self.shared.now.read()))
    }

    /// Gives the new epoch, and the ids that are now the caller's to release.
    fn next_epoch(&self) -> (u64, Vec<String>) {
        let mut state = lock(&self.shared.state);
        state.epoch += 1;
        state.current = None;
        (state.epoch, mem::take(&mut state.table))
    }

    async fn attempt(&self, epoch: u64, retired: Vec<String>) -> Result<Session, Error> {
        // Slots are few, so the old one goes back before a new one is taken.
        self.release(retired).await?;
        let id = self.provider.create().await?;
        let outcome = self
            .build(id.clone())
            .await
            .and_then(|session| self.publish(epoch, session));
        if outcome.is_err() {
            self.release(vec![id]).await?;
        }
        outcome
    }

    async fn build(&self, id: String) -> Result<Session, Error> {
        let mut session = Session::new(id, self.shared.now.read());
        session.handle = Some(self.provider.attach(&session.id).await?);
        self.provider.activate(&session.id).await?;
        session.active = true;
        Ok(session)
    }

    /// Checks and publishes under one lock, so that no epoch can begin between the two.
    fn publish(&self, epoch: u64, session: Session) -> Result<Session, Error> {
        let mut state = lock(&self.shared.state);
        if state.epoch != epoch {
            return Err(Error::Superseded);
        }
        state.table.push(session.id.clone());
        Ok(state.current.insert(session).clone())
    }

    /// After a failure, what is left goes into the table for another try.
    async fn release(&self, mut ids: Vec<String>) -> Result<(), Error> {
        while let Some(id) = ids.last() {
            if let Err(error) = self.provider.release(id).await {
                lock(&self.shared.state).table.append(&mut ids);
                return Err(error);
            }
            ids.pop();
        }
        Ok(())
    }
}
