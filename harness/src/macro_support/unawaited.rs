//! Refuses a result that is a future which the macro has not recognised, such as an alias.
//!
//! Nobody would await it at teardown, and a close would count as done before it had begun.

use std::marker::PhantomData;

use tokio::sync::oneshot::Receiver;
use tokio::task::JoinHandle;

use crate::scope::Task;

pub struct Unawaited<T>(NoFuture, PhantomData<fn() -> T>);
pub struct NoFuture;

falls_back!([T] Unawaited<T> => NoFuture);

/// A future that only tells of work that goes on without it.
#[diagnostic::on_unimplemented(
    message = "this returns a future that the proxy would not await: `{Self}`",
    label = "its work would count as done before it had begun",
    note = "declare it as an `async fn`, or return `impl Future`, `Pin<Box<dyn Future>>` or `BoxFuture` by that name"
)]
pub trait RunsUnawaited {}

#[diagnostic::do_not_recommend]
impl<T> RunsUnawaited for JoinHandle<T> {}
#[diagnostic::do_not_recommend]
impl<T> RunsUnawaited for Receiver<T> {}
#[diagnostic::do_not_recommend]
impl<T> RunsUnawaited for Task<T> {}

impl<T> Unawaited<T> {
    #[inline]
    pub fn of(_: &T) -> Self {
        Self(NoFuture, PhantomData)
    }
}

impl<T: IntoFuture> Unawaited<T> {
    pub fn refuse(&self)
    where
        T: RunsUnawaited,
    {
    }
}

impl NoFuture {
    #[inline]
    pub fn refuse(&self) {}
}
