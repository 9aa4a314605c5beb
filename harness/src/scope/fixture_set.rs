//! The instances of a test's fixtures, with their types erased.

use std::any::{Any, TypeId};
use std::fmt::Display;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::supervisor::Step;
use crate::util::error::Error;
use crate::util::future::until;
use crate::util::text::short_type_name;

pub(super) type Instance = Box<dyn Any + Send>;

/// When teardown drops a fixture's instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DropOrder {
    /// It does not matter, as that runs none of the user's code.
    Any,
    /// In its place among the scope's cleanups.
    InTurn,
    /// After all those, as it leads to a manager on which any of them may have sessions.
    Last,
}

/// Each entry comes after those that its set-up asked for, so dropping starts at the end.
#[derive(Default)]
pub(crate) struct FixtureSet(Mutex<Vec<Arc<Entry>>>);

/// Where one fixture's instance is, or will be.
pub(super) struct Entry {
    pub type_id: TypeId,
    type_name: &'static str,
    drop_order: DropOrder,
    state: Mutex<State>,
    set_up_ended: Notify,
    /// The fixtures that its set-up has asked for, directly or not.
    asked_for: Mutex<Vec<TypeId>>,
}

enum State {
    Empty,
    /// A request from the thread that is polling the set-up at this moment is the set-up's own.
    SettingUp {
        polled_on: Option<ThreadId>,
    },
    Done(Result<Instance, Error>),
}

/// The right to set a fixture up. If it is dropped unused, the next request takes over.
pub(super) struct SetUpPermit<'a>(&'a Entry);

impl FixtureSet {
    pub(super) fn entry(
        &self,
        type_id: TypeId,
        type_name: &'static str,
        drop_order: DropOrder,
    ) -> Arc<Entry> {
        let mut entries = self.0.lock();
        if let Some(entry) = entries.iter().find(|entry| entry.type_id == type_id) {
            return Arc::clone(entry);
        }
        let entry = Arc::new(Entry {
            type_id,
            type_name,
            drop_order,
            state: Mutex::new(State::Empty),
            set_up_ended: Notify::new(),
            asked_for: Mutex::default(),
        });
        entries.push(Arc::clone(&entry));
        entry
    }

    /// Adds a value that nobody can ask for.
    pub(super) fn keep<T: Send + 'static>(
        &self,
        type_name: &'static str,
        value: T,
        drop_order: DropOrder,
    ) -> Arc<Entry> {
        let entry = Arc::new(Entry {
            type_id: TypeId::of::<T>(),
            type_name,
            drop_order,
            state: Mutex::new(State::Done(Ok(Box::new(value)))),
            set_up_ended: Notify::new(),
            asked_for: Mutex::default(),
        });
        self.0.lock().push(Arc::clone(&entry));
        entry
    }

    pub(super) fn find(&self, type_id: TypeId) -> Option<Arc<Entry>> {
        let entries = self.0.lock();
        entries
            .iter()
            .find(|entry| entry.type_id == type_id)
            .cloned()
    }

    /// Notes which set-ups are asking for `wanted`, and fails if it waits for one of them in turn.
    pub(super) fn refuse_cycle(&self, wanted: &Entry) -> Result<(), Error> {
        let entries = self.0.lock();
        let mut askers = Vec::new();
        for entry in entries.iter().filter(|entry| entry.is_polled_here()) {
            entry.asked_for.lock().push(wanted.type_id);
            askers.push(entry.type_id);
        }
        if askers.is_empty() {
            return Ok(());
        }

        let mut to_visit = vec![wanted];
        let mut seen = vec![wanted.type_id];
        while let Some(entry) = to_visit.pop() {
            if askers.contains(&entry.type_id) {
                return Err(
                    wanted.error("asks for itself, through a cycle of fixtures; break the cycle")
                );
            }
            let asked_for = entry.asked_for.lock();
            for other in entries.iter() {
                let is_awaited = asked_for.contains(&other.type_id) && other.is_setting_up();
                if is_awaited && !seen.contains(&other.type_id) {
                    seen.push(other.type_id);
                    to_visit.push(other);
                }
            }
        }
        Ok(())
    }

    /// Stores the result of a set-up, and moves its entry behind those that it asked for.
    pub(super) fn complete(&self, permit: SetUpPermit<'_>, result: Result<Instance, Error>) {
        let completed = permit.0;
        *completed.state.lock() = State::Done(result);
        let mut entries = self.0.lock();
        if let Some(position) = entries
            .iter()
            .position(|entry| entry.type_id == completed.type_id)
        {
            let entry = entries.remove(position);
            entries.push(entry);
        }
    }

    /// Returns the names of the fixtures whose set-up has begun and not ended.
    pub(super) fn being_set_up(&self) -> Vec<String> {
        let entries = self.0.lock();
        let unfinished = entries.iter().filter(|entry| entry.is_setting_up());
        unfinished.map(|entry| entry.name()).collect()
    }

    /// Returns the step that drops the newest instance of those that need one.
    pub(super) fn take_newest(&self) -> Option<Step> {
        let mut entry = self.0.lock().pop()?;
        while entry.drop_order == DropOrder::Any {
            entry = self.0.lock().pop()?;
        }
        Some(Entry::drop_step(entry, |_| {}))
    }

    pub(super) fn forget(&self, entry: &Arc<Entry>) {
        self.0.lock().retain(|other| !Arc::ptr_eq(other, entry));
    }

    /// Returns how many are left whose drop may free something.
    pub fn count_values(&self) -> usize {
        let entries = self.0.lock();
        entries
            .iter()
            .filter(|entry| entry.drop_order != DropOrder::Any)
            .count()
    }

    /// Drops the test's instance of `T` now, if it is the one that `is_wanted` looks for.
    pub fn remove<T: 'static>(&self, is_wanted: impl Fn(&T) -> bool) {
        let holds_it = |entry: &mut Arc<Entry>| match &*entry.state.lock() {
            State::Done(Ok(instance)) => instance.downcast_ref().is_some_and(&is_wanted),
            _ => false,
        };
        let removed: Vec<_> = self.0.lock().extract_if(.., holds_it).collect();
        // Dropped outside the lock, because this runs the user's code.
        drop(removed);
    }
}

impl Entry {
    /// Dropping an instance runs the user's code, so it is a step like any other.
    pub fn drop_step(this: Arc<Self>, before: impl FnOnce(&Arc<Self>) + Send + 'static) -> Step {
        let type_name = this.type_name;
        Step::new(
            move || format!("dropping the fixture {}", short_type_name(type_name)),
            async move || {
                before(&this);
                drop(this);
                Ok(())
            },
        )
    }

    /// Returns the right to set the fixture up, or `None` once somebody else has done so.
    pub async fn permit(&self) -> Option<SetUpPermit<'_>> {
        loop {
            match &mut *self.state.lock() {
                State::Done(_) => return None,
                State::SettingUp { .. } => {}
                state @ State::Empty => {
                    *state = State::SettingUp { polled_on: None };
                    return Some(SetUpPermit(self));
                }
            }
            until(&self.set_up_ended, || !self.is_setting_up()).await;
        }
    }

    /// Returns a clone of the instance, or the error of its set-up.
    pub fn get<T: Clone + 'static>(&self) -> Result<T, Error> {
        let state = self.state.lock();
        let instance = match &*state {
            State::Done(Ok(instance)) => instance.downcast_ref::<T>(),
            State::Done(Err(error)) => return Err(error.clone()),
            State::Empty | State::SettingUp { .. } => None,
        };
        Ok(instance
            .expect("an entry that grants no permit holds its own type")
            .clone())
    }

    /// Returns a clone of the instance, if its set-up has succeeded.
    pub fn instance<T: Clone + 'static>(&self) -> Option<T> {
        match &*self.state.lock() {
            State::Done(Ok(instance)) => instance.downcast_ref().cloned(),
            _ => None,
        }
    }

    pub fn name(&self) -> String {
        short_type_name(self.type_name)
    }

    /// `problem` completes "the fixture …".
    pub fn error(&self, problem: impl Display) -> Error {
        Error::new(format_args!("the fixture {} {problem}", self.name()))
    }

    fn is_setting_up(&self) -> bool {
        matches!(*self.state.lock(), State::SettingUp { .. })
    }

    fn is_polled_here(&self) -> bool {
        match *self.state.lock() {
            State::SettingUp {
                polled_on: Some(thread),
            } => thread == thread::current().id(),
            _ => false,
        }
    }
}

impl SetUpPermit<'_> {
    /// Requests that are made during `poll` count as this set-up's own.
    pub fn while_polling<T>(&self, poll: impl FnOnce() -> T) -> T {
        let polled_on = Some(thread::current().id());
        *self.0.state.lock() = State::SettingUp { polled_on };
        let output = poll();
        *self.0.state.lock() = State::SettingUp { polled_on: None };
        output
    }
}

impl Drop for SetUpPermit<'_> {
    fn drop(&mut self) {
        if let state @ State::SettingUp { .. } = &mut *self.0.state.lock() {
            *state = State::Empty;
        }
        self.0.set_up_ended.notify_waiters();
    }
}
