//! The list of a test's running tasks and threads.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::panic::Location;

use parking_lot::Mutex;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::Notify;
use tokio::task::AbortHandle;

use crate::report::Spawned;
use crate::util::future::until;

/// Identifies a task or thread within its test. A later one has a greater id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SpawnId(u64);

#[derive(Default)]
pub(crate) struct Tasks {
    state: Mutex<State>,
    one_ended: Notify,
}

#[derive(Default)]
struct State {
    /// The test's runtime, while it has one.
    runtime: Option<Handle>,
    next_id: u64,
    /// Random keys would cost each test a system call.
    tasks: HashMap<SpawnId, RunningTask, BuildHasherDefault<DefaultHasher>>,
    thread_count: usize,
    has_aborted_tasks: bool,
    are_threads_excused: bool,
    /// Whether the runtime had other tasks than these at the end of the body. Only its end stops those.
    has_plain_tasks: bool,
    /// How many threads the runtime has started, for its workers and for blocking tasks.
    runtime_threads: usize,
    has_runtime_ended: bool,
}

struct RunningTask {
    spawned_at: &'static Location<'static>,
    /// `None` until tokio has returned from spawning it.
    abort: Option<AbortHandle>,
}

impl Tasks {
    pub fn set_runtime(&self, runtime: Option<Handle>) {
        self.state.lock().runtime = runtime;
    }

    pub(super) fn runtime(&self) -> Option<Handle> {
        self.state.lock().runtime.clone()
    }

    /// Lists a task or thread before it starts, so that it cannot end unlisted.
    pub(super) fn add(&self, spawned: Spawned, spawned_at: &'static Location<'static>) -> SpawnId {
        let mut state = self.state.lock();
        let id = SpawnId(state.next_id);
        state.next_id += 1;
        match spawned {
            Spawned::Task => {
                state.tasks.insert(
                    id,
                    RunningTask {
                        spawned_at,
                        abort: None,
                    },
                );
            }
            Spawned::Thread => state.thread_count += 1,
        }
        id
    }

    /// Returns true if teardown has aborted the tasks already, and so has missed this one.
    pub(super) fn set_abort_handle(&self, id: SpawnId, abort: AbortHandle) -> bool {
        let mut state = self.state.lock();
        if let Some(task) = state.tasks.get_mut(&id) {
            task.abort = Some(abort);
        }
        state.has_aborted_tasks
    }

    pub(super) fn remove(&self, spawned: Spawned, id: SpawnId) {
        let mut state = self.state.lock();
        let _dropped_after_the_lock = state.tasks.remove(&id);
        if spawned == Spawned::Thread {
            state.thread_count -= 1;
        }
        drop(state);
        self.one_ended.notify_waiters();
    }

    /// Call it before [`abort_all`](Self::abort_all), with a runtime that is the test's alone.
    pub fn look_for_plain_tasks(&self, runtime: &Handle) {
        let mut state = self.state.lock();
        let metrics = runtime.metrics();
        let workers = match runtime.runtime_flavor() {
            RuntimeFlavor::CurrentThread => 0,
            _ => metrics.num_workers(),
        };
        // tokio does not count blocking tasks.
        let has_had_blocking_tasks = state.runtime_threads > workers;
        state.has_plain_tasks =
            metrics.num_alive_tasks() > state.tasks.len() || has_had_blocking_tasks;
    }

    pub fn count_runtime_thread(&self) {
        self.state.lock().runtime_threads += 1;
    }

    pub fn has_plain_tasks(&self) -> bool {
        let state = self.state.lock();
        state.has_plain_tasks && !state.has_runtime_ended
    }

    /// Whether some task or thread may live on until the runtime has been shut down.
    pub fn may_outlast_cleanups(&self) -> bool {
        let state = self.state.lock();
        !state.has_runtime_ended && (state.has_plain_tasks || state.thread_count > 0)
    }

    pub(super) fn mark_runtime_ended(&self) {
        let mut state = self.state.lock();
        state.has_runtime_ended = true;
        state.runtime = None;
    }

    pub fn abort_all(&self) {
        let mut state = self.state.lock();
        state.has_aborted_tasks = true;
        if state.tasks.is_empty() {
            return;
        }
        let handles: Vec<_> = state
            .tasks
            .values()
            .filter_map(|task| task.abort.clone())
            .collect();
        drop(state);
        for handle in handles {
            handle.abort();
        }
    }

    /// Returns where the oldest task that still runs was spawned.
    pub fn oldest_task(&self) -> Option<&'static Location<'static>> {
        let state = self.state.lock();
        if state.tasks.is_empty() {
            return None;
        }
        let (_, oldest) = state.tasks.iter().min_by_key(|(id, _)| **id)?;
        Some(oldest.spawned_at)
    }

    pub async fn tasks_ended(&self) {
        until(&self.one_ended, || self.state.lock().tasks.is_empty()).await;
    }

    pub fn has_threads(&self) -> bool {
        self.state.lock().thread_count > 0
    }

    pub async fn threads_ended(&self) {
        until(&self.one_ended, || !self.has_threads()).await;
    }

    /// From now on a thread's panic does not fail the test, because teardown may be closing what
    /// the thread uses.
    pub(super) fn excuse_threads(&self) {
        self.state.lock().are_threads_excused = true;
    }

    pub(super) fn are_threads_excused(&self) -> bool {
        self.state.lock().are_threads_excused
    }
}
