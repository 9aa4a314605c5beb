//! Tasks and threads that belong to a test.

use std::cell::Cell;
use std::panic::{Location, resume_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{fmt, thread};

use tokio::runtime::Handle;
use tokio::task::{self, JoinError, JoinHandle};

use super::current::Privilege;
use super::handle::Scope;
use super::panic_log::TaskPanics;
use super::tasks::SpawnId;
use crate::report::Spawned;
use crate::supervisor;
use crate::util::error::Error;
use crate::util::panic::{self, Caught};

thread_local! {
    static IS_SPAWNED_THREAD: Cell<bool> = const { Cell::new(false) };
    /// The task of a scope that this thread is polling or dropping.
    static SPAWNED_TASK: Cell<Option<task::Id>> = const { Cell::new(None) };
}

/// The payload with which a create through a proxy unwinds when its test has ended. It is no failure.
pub(crate) struct LateCreate;

/// A task from [`Scope::spawn`]. Await it for its output; dropping it leaves the task running.
pub struct Task<T> {
    handle: JoinHandle<T>,
    joinable: Arc<Joinable>,
}

/// A thread from [`Scope::spawn_thread`]. Dropping it leaves the thread running.
pub struct Thread<T> {
    handle: thread::JoinHandle<T>,
    joinable: Arc<Joinable>,
}

/// Keeps a task or thread on the scope's list until it ends, however it ends.
struct Listed {
    joinable: Arc<Joinable>,
    spawned: Spawned,
}

/// A task's future, whose panics are caught both when it is polled and when it is dropped.
struct Watched<F> {
    /// `None` once it has been dropped.
    future: Option<Pin<Box<F>>>,
    listed: Listed,
}

/// What a task or thread shares with its handle. Once both are gone, nobody can learn of a panic.
struct Joinable {
    scope: Scope,
    id: SpawnId,
}

impl Scope {
    /// Runs `future` as a task of this test, from any thread.
    ///
    /// At teardown it is aborted and joined before anything is closed. If it panics during the
    /// body and nobody awaits it, the test fails: at once, unless the [`Task`] is still held.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> Task<F::Output>
    where
        F: Future<Output: Send + 'static> + Send + 'static,
    {
        let runtime = runtime_of(self);
        let listed = Listed::new(self, Spawned::Task);
        let joinable = Arc::clone(&listed.joinable);
        let future = Some(Box::pin(self.bind(future)));
        let handle = runtime.spawn(Watched { future, listed });

        let missed_the_abort = self
            .parts
            .tasks
            .set_abort_handle(joinable.id, handle.abort_handle());
        if missed_the_abort && self.privilege() == Privilege::None {
            handle.abort();
        }
        Task { handle, joinable }
    }

    /// Runs `work` on a thread that has this test's scope and runtime.
    ///
    /// Teardown waits up to a second for it before closing anything. If it has panicked by then
    /// and nobody has joined it, the test fails.
    ///
    /// # Panics
    ///
    /// If the system cannot start a thread.
    #[track_caller]
    pub fn spawn_thread<F, T>(&self, work: F) -> Thread<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let runtime = runtime_of(self);
        let privilege = self.privilege();
        let listed = Listed::new(self, Spawned::Thread);
        let joinable = Arc::clone(&listed.joinable);
        let spawned = thread::Builder::new()
            .name(self.test_name().to_owned())
            .spawn(move || {
                let scope = &listed.joinable.scope;
                scope.adopt_thread();
                IS_SPAWNED_THREAD.set(true);
                let _in_runtime = runtime.enter();
                let _in_scope = scope.enter(privilege);
                panic::catch(work).unwrap_or_else(|caught| listed.resume_panic(caught))
            });
        match spawned {
            Ok(handle) => Thread { handle, joinable },
            Err(error) => panic!("{}", Error::no_thread(error)),
        }
    }
}

/// Whether the running code is a task or thread of the scope, whose panic will be caught here.
pub(super) fn has_spawned_this_code() -> bool {
    match task::try_id() {
        Some(_) => is_in_spawned_task(),
        None => IS_SPAWNED_THREAD.get(),
    }
}

pub(crate) fn is_in_spawned_task() -> bool {
    task::try_id().is_some_and(|task| SPAWNED_TASK.get() == Some(task))
}

#[track_caller]
fn runtime_of(scope: &Scope) -> Handle {
    match scope.runtime() {
        Ok(runtime) => runtime,
        Err(error) => panic!("{error}"),
    }
}

impl<F: Future> Future for Watched<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let Self { future, listed } = self.get_mut();
        match future {
            Some(future) => listed.run_in_task(|| future.as_mut().poll(cx)),
            None => Poll::Pending,
        }
    }
}

impl<F> Drop for Watched<F> {
    fn drop(&mut self) {
        // A panic that leaves a destructor during another one aborts the process.
        if !thread::panicking() {
            self.listed.run_in_task(|| self.future = None);
        }
    }
}

impl Listed {
    #[track_caller]
    fn new(scope: &Scope, spawned: Spawned) -> Self {
        let id = scope.parts.tasks.add(spawned, Location::caller());
        let scope = scope.clone();
        let joinable = Arc::new(Joinable { scope, id });
        Self { joinable, spawned }
    }

    fn run_in_task<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = SPAWNED_TASK.replace(task::try_id());
        let outcome = panic::catch(work);
        SPAWNED_TASK.set(outer);
        outcome.unwrap_or_else(|caught| self.resume_panic(caught))
    }

    /// Holds the panic against the test until somebody joins, and passes it on to them.
    fn resume_panic(&self, caught: Caught) -> ! {
        let Joinable { scope, id } = &*self.joinable;
        let parts = &scope.parts;
        let may_be_teardowns_doing = match self.spawned {
            Spawned::Task => parts.diagnostics.is_after_body(&caught.panic),
            Spawned::Thread => parts.tasks.are_threads_excused(),
        };
        let is_allowed = parts.config.task_panics == TaskPanics::Allowed;
        if !may_be_teardowns_doing && !is_allowed && !caught.payload.is::<LateCreate>() {
            parts
                .diagnostics
                .add_unjoined(*id, self.spawned, caught.panic);
        }
        resume_unwind(caught.payload)
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        let Joinable { scope, id } = &*self.joinable;
        scope.parts.tasks.remove(self.spawned, *id);
    }
}

impl Joinable {
    fn mark_joined(&self) {
        self.scope.parts.diagnostics.mark_joined(self.id);
    }
}

impl Drop for Joinable {
    fn drop(&mut self) {
        let parts = &self.scope.parts;
        // A body that is at its end gets there by itself, and its own ending belongs in the report.
        let is_unwinding = thread::panicking() && supervisor::is_in_body_or_step();
        let is_body_ending = is_unwinding || parts.diagnostics.is_dropping_locals();
        if parts.diagnostics.give_up_join(self.id) && !is_body_ending {
            (parts.config.stop_body)();
        }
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
        let result = ready!(Pin::new(&mut self.handle).poll(cx));
        if result.is_err() {
            self.joinable.mark_joined();
        }
        Poll::Ready(result)
    }
}

impl<T> Thread<T> {
    /// Blocks until the thread has ended.
    ///
    /// # Errors
    ///
    /// With its payload, if the thread panicked. That panic then no longer fails the test.
    pub fn join(self) -> thread::Result<T> {
        let result = self.handle.join();
        self.joinable.mark_joined();
        result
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
