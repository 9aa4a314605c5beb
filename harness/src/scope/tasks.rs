//! Tasks and threads that belong to a test.

use std::collections::BTreeMap;
use std::panic::{Location, resume_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::{fmt, thread};

use tokio::task::{AbortHandle, JoinError, JoinHandle};

use super::{Late, Scope};
use crate::panic::{self, Caught};

type Caller = &'static Location<'static>;

#[derive(Default)]
pub(super) struct Live {
    tasks: BTreeMap<u64, (Caller, Option<AbortHandle>)>,
    threads: usize,
    /// Teardown has aborted the tasks, and aborts any that follow.
    aborting: bool,
    /// Teardown has stopped waiting for threads, and may be closing what they use.
    undoing: bool,
}

/// A task from [`Scope::spawn`]. Await it for its output; dropping it leaves the task running.
pub struct Task<T> {
    handle: JoinHandle<T>,
    scope: Scope,
    key: u64,
}

/// A thread from [`Scope::spawn_thread`]. Dropping it leaves the thread running.
pub struct Thread<T> {
    handle: thread::JoinHandle<T>,
    scope: Scope,
    key: u64,
}

/// Takes a task or thread off the list when it ends, however it ends.
struct Running {
    scope: Scope,
    key: u64,
    is_thread: bool,
}

impl Scope {
    /// Runs `future` as a task of this test, from any thread.
    ///
    /// At teardown it is aborted and joined before anything is closed. If it has panicked by the
    /// end of the body and nobody has awaited it, the test fails.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> Task<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let (key, privileged) = (self.next_order(), self.is_privileged());
        self.0
            .tasks
            .lock()
            .tasks
            .insert(key, (Location::caller(), None));
        let running = Running {
            scope: self.clone(),
            key,
            is_thread: false,
        };
        let bound = self.clone().bind_as(privileged, future);
        // Captures drop in the order of their use: the task is listed until `future` is gone, polled or not.
        let handle = self.runtime().spawn(async move {
            panic::catch_async(bound)
                .await
                .unwrap_or_else(|caught| running.panicked(caught))
        });
        let mut live = self.0.tasks.lock();
        let too_late = live.aborting && !privileged;
        live.tasks
            .entry(key)
            .and_modify(|(_, abort)| *abort = Some(handle.abort_handle()));
        drop(live);
        if too_late {
            handle.abort();
        }
        Task {
            handle,
            scope: self.clone(),
            key,
        }
    }

    /// Runs `work` on a thread that has this test's scope and runtime.
    ///
    /// Teardown waits up to a second for it before closing anything. If it has panicked by then
    /// and nobody has joined it, the test fails.
    ///
    /// # Panics
    ///
    /// If the system cannot start a thread.
    pub fn spawn_thread<F, T>(&self, work: F) -> Thread<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (key, privileged, runtime) = (self.next_order(), self.is_privileged(), self.runtime());
        self.0.tasks.lock().threads += 1;
        let running = Running {
            scope: self.clone(),
            key,
            is_thread: true,
        };
        let handle = thread::Builder::new()
            .name(self.test_name().to_owned())
            .spawn(move || {
                running.scope.adopt_thread();
                let _entered = (runtime.enter(), running.scope.enter(privileged));
                panic::catch(work).unwrap_or_else(|caught| running.panicked(caught))
            });
        Thread {
            handle: handle.expect("cannot start a thread"),
            scope: self.clone(),
            key,
        }
    }

    pub(crate) fn abort_tasks(&self) {
        let mut live = self.0.tasks.lock();
        live.aborting = true;
        let handles: Vec<_> = live
            .tasks
            .values()
            .filter_map(|(_, handle)| handle.clone())
            .collect();
        drop(live);
        handles.iter().for_each(AbortHandle::abort);
    }

    /// Where the oldest task that still runs was spawned.
    pub(crate) fn running_task(&self) -> Option<Caller> {
        self.0
            .tasks
            .lock()
            .tasks
            .values()
            .next()
            .map(|(caller, _)| *caller)
    }

    pub(crate) fn has_threads(&self) -> bool {
        self.0.tasks.lock().threads > 0
    }

    /// From now on a thread's panic may be teardown's doing, and is only noted.
    pub(crate) fn excuse_threads(&self) {
        self.0.tasks.lock().undoing = true;
    }

    fn joined(&self, key: u64) {
        self.0.timeline.lock().unjoined().remove(&key);
    }
}

impl Running {
    fn panicked(&self, Caught { panic, payload }: Caught) -> ! {
        let undoing = self.scope.0.tasks.lock().undoing;
        let mut timeline = self.scope.0.timeline.lock();
        let (spawner, excused) = if self.is_thread {
            ("thread from `scope.spawn_thread`", undoing)
        } else {
            ("task from `scope.spawn`", timeline.is_late(&panic))
        };
        if !excused && !payload.is::<Late>() {
            timeline.unjoined().insert(self.key, (spawner, panic));
        }
        drop(timeline);
        resume_unwind(payload)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let mut live = self.scope.0.tasks.lock();
        let _handle = live.tasks.remove(&self.key);
        live.threads -= usize::from(self.is_thread);
        drop(live);
        self.scope.0.settled.wake_all();
    }
}

impl<T> Task<T> {
    /// Cancels the task at its next `await`.
    pub fn abort(&self) {
        self.handle.abort();
    }

    /// Whether the task has ended. This does not count as joining it.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        self.handle.is_finished()
    }
}

impl<T> Future for Task<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(&mut self.handle)
            .poll(cx)
            .map(|result| result.inspect_err(|_| self.scope.joined(self.key)))
    }
}

impl<T> Thread<T> {
    /// Blocks until the thread has ended.
    ///
    /// # Errors
    ///
    /// With its payload, if the thread panicked. That panic then no longer fails the test.
    pub fn join(self) -> thread::Result<T> {
        self.handle
            .join()
            .inspect_err(|_| self.scope.joined(self.key))
    }

    /// Whether the thread has ended. This does not count as joining it.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        self.handle.is_finished()
    }
}

impl<T> fmt::Debug for Task<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task")
            .field("finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for Thread<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Thread")
            .field("finished", &self.is_finished())
            .finish_non_exhaustive()
    }
}
