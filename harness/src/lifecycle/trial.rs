//! The life of one fresh manager: its sessions are opened, looked at, and closed however the trial ends.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::task::yield_now;
use tokio::time::{self, Instant};

use super::finding::Finding;
use super::pace::{Patience, Traits};
use super::pair::{self, Action, Ending, Outcome, Reply, SIDES, State};
use super::subject::{Identifier, Manager, Subject};
use super::watch::{self, Watch};
use crate::util::error::Error;
use crate::util::{panic, text};

/// What all trials of a check have in common.
pub(super) struct Bench<'a, M, Id> {
    pub subject: &'a Subject<'a, M, Id>,
    pub watch: &'a Watch,
    pub traits: Traits,
}

pub(super) struct Trial<'a, M, Id> {
    pub bench: &'a Bench<'a, M, Id>,
    pub manager: Arc<M>,
    /// What the fresh manager lists. Those are not the check's to close.
    pub preexisting: Vec<Id>,
    /// Set if other tests may use the manager. Then only the sessions in `open` are closed.
    pub is_shared: bool,
    pub first_gauges: Vec<String>,
    /// The sessions of the set-up.
    earlier: Vec<Id>,
    /// An entry for each create that has succeeded and whose close has not. An id may be given out twice.
    pub open: Vec<Id>,
    /// The ids that clean-up has closed. One that is still listed is a tombstone, and gets no second close.
    pub closed: Vec<Id>,
    /// If so, a listed id may be a new session although it has been closed.
    has_dropped_a_call: bool,
    /// How long the laws have had to be waited for.
    pub waited: Duration,
    /// The number of the latest name. It starts above those of every set-up and pair.
    names_used: usize,
    /// When the manager will have finished what the calls so far have set going.
    at_rest: Cell<Instant>,
}

/// A call with all that it needs, for whichever thread is to make it.
pub(super) enum Request<Id> {
    Create(String),
    Close(Id),
    Operate(usize, Id),
}

impl<Id> Request<Id> {
    pub fn start<'c, M>(
        self,
        subject: &'c Subject<'_, M, Id>,
        manager: &'c M,
    ) -> LocalBoxFuture<'c, Reply<Id>> {
        let ending = |is_success| {
            Reply::Other(if is_success {
                Ending::Succeeded
            } else {
                Ending::Failed
            })
        };
        let call = async move {
            match self {
                Self::Create(name) => match subject.create.call(manager, name).await {
                    Ok(id) => Reply::Created(id),
                    Err(_) => ending(false),
                },
                Self::Close(id) => ending(subject.close.call(manager, id).await),
                Self::Operate(index, id) => {
                    ending(subject.operations[index].1.call(manager, id).await)
                }
            }
        };
        let caught = panic::catch_async(call);
        caught
            .map(|reply| {
                reply.unwrap_or_else(|caught| {
                    Reply::Other(Ending::Panicked(caught.panic.to_string()))
                })
            })
            .boxed_local()
    }
}

impl<M: Manager, Id: Identifier> Bench<'_, M, Id> {
    /// Runs `work` on a fresh manager with `open` sessions, and closes whatever is left.
    pub async fn trial<T>(
        &self,
        open: usize,
        work: impl AsyncFnOnce(&mut Trial<'_, M, Id>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.watch.go_on()?;
        let manager = self.call("`new`", self.subject.new.call(&(), ())).await;
        let mut trial = Trial {
            bench: self,
            manager: Arc::new(manager.map_err(cannot_check)?),
            preexisting: Vec::new(),
            is_shared: false,
            first_gauges: Vec::new(),
            earlier: Vec::new(),
            open: Vec::new(),
            closed: Vec::new(),
            has_dropped_a_call: false,
            waited: Duration::ZERO,
            names_used: self.subject.bounds.most_sessions + 2,
            at_rest: Cell::new(Instant::now()),
        };
        trial.preexisting = trial.list().await.map_err(cannot_check)?;
        trial.first_gauges = trial.gauges().await.map_err(cannot_check)?;

        let result = match trial.set_up(open).await {
            Ok(()) => work(&mut trial).await,
            Err(error) => Err(error),
        };
        trial.clean_up().await;
        let _ = panic::catch(|| drop(trial));
        self.watch.go_on()?;
        result
    }

    /// Makes a call that has nothing to wait for. An error says what became of it.
    pub async fn call<T>(&self, what: &str, call: impl Future<Output = T>) -> Result<T, String> {
        self.watch.beat();
        let limit = watch::longest_call();
        match watch::timeout(limit, panic::catch_async(call)).await {
            Some(Ok(output)) => Ok(output),
            Some(Err(caught)) => Err(format!("{what} {}", caught.panic)),
            None => Err(format!("{what} did not return within {limit:?}")),
        }
    }

    pub fn patience(&self) -> Patience {
        Patience::new(self.traits.patience())
    }

    pub fn describe(&self, action: Action) -> String {
        match action {
            Action::Create(session) => format!("create({:?})", pair::name(session)),
            Action::Close(session) => format!("close({})", pair::name(session)),
            Action::Operate(index) => {
                format!("{}({})", self.subject.operations[index].0, pair::name(1))
            }
        }
    }

    /// Begins a finding with the set-up and the calls.
    pub fn finding(&self, headline: &'static str, pair: &pair::Pair) -> Finding {
        let [first, second] = pair.actions.map(|action| self.describe(action));
        Finding::new(headline)
            .with("set-up", pair::describe_set_up(pair.open))
            .with(
                "calls",
                format_args!("{} = {first}, {} = {second}", SIDES[0], SIDES[1]),
            )
    }
}

pub(super) fn cannot_check(cause: String) -> Error {
    Error::new(format_args!(
        "the lifecycle cannot be checked: on a fresh manager, {cause}"
    ))
}

impl<M: Manager, Id: Identifier> Trial<'_, M, Id> {
    async fn set_up(&mut self, open: usize) -> Result<(), Error> {
        for session in 1..=open {
            self.bench.watch.go_on()?;
            let create = self
                .bench
                .subject
                .create
                .call(&self.manager, pair::name(session));
            let Ok(Ok(id)) = self.bench.call("a create", create).await else {
                let usual = format!("{} succeed on a fresh manager", text::count(open, "create"));
                return Err(Finding::of_disagreement(
                    usual,
                    format_args!("number {session} does not"),
                )
                .into());
            };
            self.earlier.push(id.clone());
            self.open.push(id);
        }
        // A task of the last trial's manager may panic because that is gone.
        yield_now().await;
        panic::take_uncaught();
        Ok(())
    }

    pub fn request(&self, action: Action) -> Request<Id> {
        match action {
            Action::Create(session) => Request::Create(pair::name(session)),
            Action::Close(session) => Request::Close(self.earlier[session - 1].clone()),
            Action::Operate(index) => Request::Operate(index, self.earlier[0].clone()),
        }
    }

    pub fn start(&self, action: Action) -> LocalBoxFuture<'_, Reply<Id>> {
        self.request(action)
            .start(self.bench.subject, &self.manager)
    }

    /// Returns a create of a name that this manager has not had.
    pub fn create_another(&mut self) -> Action {
        self.names_used += 1;
        Action::Create(self.names_used)
    }

    /// Notes that a call has ended, which may have left work to the background.
    pub fn note_end(&self, reply: Option<&Reply<Id>>) {
        let lag = match reply {
            Some(Reply::Created(_)) => self.bench.traits.create_lag,
            _ => self.bench.traits.lag,
        };
        let at_rest = Instant::now() + lag * 5 / 4;
        self.at_rest.set(at_rest.max(self.at_rest.get()));
    }

    /// Waits until the manager has had the time for that work.
    pub async fn rest(&self) {
        yield_now().await;
        if Instant::now() < self.at_rest.get() {
            time::sleep_until(self.at_rest.get()).await;
        }
    }

    /// Keeps account of the sessions that the calls have opened and closed.
    pub fn note(&mut self, actions: &[Action], replies: &[Reply<Id>]) {
        for index in 0..actions.len() {
            self.note_end(replies.get(index));
        }
        self.has_dropped_a_call |= replies.len() < actions.len()
            || replies.iter().any(|reply| reply.ending().is_unfinished());
        for (action, reply) in actions.iter().zip(replies) {
            if let (Action::Close(session), Reply::Other(Ending::Succeeded)) = (action, reply) {
                self.open.retain(|id| *id != self.earlier[session - 1]);
            }
        }
        for reply in replies {
            if let Reply::Created(id) = reply {
                self.open.push(id.clone());
            }
        }
    }

    /// Returns the sessions of the set-up that one of the calls is aimed at.
    pub fn targets(&self, actions: &[Action]) -> Vec<Id> {
        let mut targets = Vec::new();
        for action in actions {
            if let Request::Close(id) | Request::Operate(_, id) = self.request(*action) {
                targets.push(id);
            }
        }
        targets
    }

    pub async fn list(&self) -> Result<Vec<Id>, String> {
        let listing = self.bench.subject.list.call(&self.manager, ());
        let mut ids = self.bench.call("`list`", listing).await?;
        ids.retain(|id| !self.preexisting.contains(id));
        Ok(ids)
    }

    pub async fn gauges(&self) -> Result<Vec<String>, String> {
        let mut readings = Vec::new();
        for (name, gauge) in &self.bench.subject.gauges {
            let value = self
                .bench
                .call("a gauge", gauge.call(&self.manager, ()))
                .await?;
            readings.push(format!("{name} = {value}"));
        }
        Ok(readings)
    }

    /// Returns what has come of a pair so far, in words that do not depend on the ids.
    pub async fn outcome(&self, replies: &[Reply<Id>; 2]) -> Outcome {
        let mut outcome = Outcome {
            endings: replies.each_ref().map(Reply::ending),
            has_one_id: matches!(replies, [Reply::Created(one), Reply::Created(other)] if one == other),
            state: None,
        };
        if !outcome.has(Ending::is_panic)
            && let Ok(ids) = self.list().await
            && let Ok(gauges) = self.gauges().await
        {
            let mut listed: Vec<_> = ids.iter().map(|id| self.label(id, replies)).collect();
            listed.sort();
            outcome.state = Some(State { listed, gauges });
        }
        outcome
    }

    /// An id that has been given out again stands for its latest session.
    fn label(&self, id: &Id, replies: &[Reply<Id>; 2]) -> String {
        for (side, reply) in SIDES.iter().zip(replies) {
            if matches!(reply, Reply::Created(created) if created == id) {
                return format!("{side}'s session");
            }
        }
        match self.earlier.iter().position(|earlier| earlier == id) {
            Some(_) if self.bench.traits.evicts_at.is_some() => "an earlier session".to_owned(),
            Some(index) => pair::name(index + 1),
            None => "a session that no call has returned".to_owned(),
        }
    }

    /// Closes all that the check has opened, and all that is listed.
    pub async fn close_all(&mut self) -> Result<(), String> {
        while let Some(id) = self.open.pop() {
            self.close(id).await?;
        }
        self.close_unknown().await
    }

    /// Closes what is listed, and is neither known to be open nor has been closed in this way before. A
    /// create that was dropped may have left such a session, and an operation may have revived one.
    pub async fn close_unknown(&mut self) -> Result<(), String> {
        for id in self.list().await? {
            let is_tombstone = self.closed.contains(&id) && !self.has_dropped_a_call;
            if !self.open.contains(&id) && !is_tombstone {
                self.close(id).await?;
            }
        }
        Ok(())
    }

    pub async fn close(&mut self, id: Id) -> Result<(), String> {
        self.closed.push(id.clone());
        let close = self.bench.subject.close.call(&self.manager, id);
        self.bench.call("a close", close).await?;
        self.note_end(None);
        Ok(())
    }

    /// The gauges may count for other managers too, so the next trial waits for them.
    async fn clean_up(&mut self) {
        // One close that panics must not keep the others from being tried.
        let mut is_sound = true;
        while let Some(id) = self.open.pop() {
            let started = Instant::now();
            is_sound &= self.close(id).await.is_ok();
            if started.elapsed() >= watch::longest_call() {
                return;
            }
        }
        if self.is_shared {
            return;
        }
        let mut patience = Patience::new(self.bench.traits.quiet() + self.bench.traits.lag * 4);
        while self.close_unknown().await.is_ok() && is_sound {
            let is_back = self
                .gauges()
                .await
                .is_ok_and(|gauges| gauges == self.first_gauges);
            if is_back || !patience.wait(self.bench.watch).await {
                return;
            }
        }
    }
}
