//! What must hold at the end of every trial.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join;

use super::pace::unless_quiet;
use super::pair::{Action, Ending, Reply};
use super::subject::{Identifier, Manager};
use super::trial::{Bench, Trial};
use crate::util::{panic, text};

impl<M: Manager, Id: Identifier> Trial<'_, M, Id> {
    /// Closes all sessions. An error says which law is broken. `actions` are the calls that have been made.
    pub async fn check_laws(&mut self, actions: &[Action]) -> Result<(), String> {
        let kept = self.check_limit_and_restoration(actions).await;
        match panic::take_uncaught() {
            Some(panic) => Err(format!("a task of the manager {panic}")),
            None => kept,
        }
    }

    async fn check_limit_and_restoration(&mut self, actions: &[Action]) -> Result<(), String> {
        let capacity = self.bench.traits.capacity;
        if let Some(capacity) = capacity
            && actions
                .iter()
                .all(|action| !matches!(action, Action::Create(_)))
        {
            self.check_limit(capacity, &self.targets(actions)).await?;
        }
        self.close_all().await?;
        self.await_gauges().await?;
        match capacity {
            Some(capacity) => self.check_capacity(capacity).await,
            None => Ok(()),
        }
    }

    /// A count that stops at zero hides a slot that was freed twice, once all sessions are closed.
    async fn check_limit(&mut self, capacity: usize, targets: &[Id]) -> Result<(), String> {
        self.rest().await;
        let mut open = self.open.iter().filter(|id| !targets.contains(id)).count();
        if open == 0 {
            return Ok(());
        }
        while self.try_create(self.bench.traits.quiet()).await? {
            open += 1;
            if open > capacity {
                return Err(format!(
                    "{open} sessions can then be open at once, where a fresh manager allows {capacity}"
                ));
            }
        }
        Ok(())
    }

    pub async fn await_gauges(&mut self) -> Result<(), String> {
        let mut patience = self.bench.patience();
        loop {
            let gauges = self.gauges().await?;
            let mut readings = gauges.iter().zip(&self.first_gauges);
            let Some((now, first)) = readings.find(|(now, first)| now != first) else {
                self.waited += patience.waited();
                return Ok(());
            };
            if !patience.wait(self.bench.watch).await {
                return Err(format!(
                    "once all sessions are closed, {now}, where it began as {first}"
                ));
            }
            self.close_unknown().await?;
        }
    }

    /// Returns once as many creates have succeeded as on a fresh manager.
    pub async fn await_capacity(&mut self, capacity: usize) -> Result<(), String> {
        let mut patience = self.bench.patience();
        while self.open.len() < capacity {
            let open = self.open.len();
            if self.try_create(self.bench.traits.patience()).await? {
                continue;
            }
            if !patience.wait(self.bench.watch).await {
                return Err(format!(
                    "once all sessions are closed, there is room for {}, where a fresh manager has room for {capacity}",
                    text::count(open, "session")
                ));
            }
            self.close_unknown().await?;
        }
        self.waited += patience.waited();
        Ok(())
    }

    async fn check_capacity(&mut self, capacity: usize) -> Result<(), String> {
        self.await_capacity(capacity).await?;
        self.rest().await;
        if self.try_create(self.bench.traits.quiet()).await? {
            return Err(format!(
                "once all sessions are closed, there is room for {} or more, where a fresh manager has room for {capacity}",
                text::count(self.open.len(), "session")
            ));
        }
        Ok(())
    }

    /// Returns false if the create fails, or is still waiting after `quiet`.
    async fn try_create(&mut self, mut quiet: Duration) -> Result<bool, String> {
        let Bench {
            subject,
            watch,
            traits,
        } = self.bench;
        if !traits.waits {
            quiet = traits.patience();
        }
        let create = self.create_another();
        let manager = Arc::clone(&self.manager);
        let mut call = self.request(create).start(subject, &manager);
        match unless_quiet(watch, quiet, &mut call).await {
            Some(Reply::Created(id)) => {
                self.open.push(id);
                Ok(true)
            }
            Some(Reply::Other(Ending::Panicked(panic))) => Err(format!("a later create {panic}")),
            Some(Reply::Other(_)) => Ok(false),
            None => {
                let id_of = |reply| match reply {
                    Reply::Created(id) => Some(id),
                    Reply::Other(_) => None,
                };
                self.make_room_for(call.map(id_of)).await;
                Ok(false)
            }
        }
    }

    /// Lets a create finish that waits for a slot. To drop it would be a cancellation.
    pub async fn make_room_for(&mut self, create: impl Future<Output = Option<Id>>) {
        let Bench { watch, traits, .. } = self.bench;
        let Some(newest) = self.open.pop() else {
            return;
        };
        let both = join(create, self.close(newest));
        let ended = unless_quiet(watch, traits.patience(), pin!(both)).await;
        if let Some((id, _)) = ended {
            self.open.extend(id);
        }
    }
}
