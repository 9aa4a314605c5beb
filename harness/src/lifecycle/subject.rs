//! The user's closures, with their types erased.

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

/// What the check needs of a manager.
pub trait Manager: Send + Sync {}

impl<M: Send + Sync> Manager for M {}

/// What the check needs of an id.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the id of a session in a lifecycle check",
    note = "an id is `Clone + PartialEq + Send + Sync`; keep a pool's guard in a map, and return its key"
)]
pub trait Identifier: Clone + PartialEq + Send + Sync {}

#[diagnostic::do_not_recommend]
impl<Id: Clone + PartialEq + Send + Sync> Identifier for Id {}

/// What a close or another operation may return. Only its success is compared.
#[diagnostic::on_unimplemented(
    message = "this must give a `Result`, an `Option`, a `bool` or `()`, not `{Self}`"
)]
pub trait Success {
    fn is_success(&self) -> bool;
}

impl Success for () {
    fn is_success(&self) -> bool {
        true
    }
}

impl Success for bool {
    fn is_success(&self) -> bool {
        *self
    }
}

impl<T> Success for Option<T> {
    fn is_success(&self) -> bool {
        self.is_some()
    }
}

impl<T, E> Success for Result<T, E> {
    fn is_success(&self) -> bool {
        self.is_ok()
    }
}

/// An async closure that takes a reference and a value.
pub(super) trait Call<M, Input, Output>: Send + Sync {
    fn call<'c>(&'c self, manager: &'c M, input: Input) -> LocalBoxFuture<'c, Output>
    where
        Input: 'c,
        Output: 'c;
}

impl<M, Input, Output, F> Call<M, Input, Output> for F
where
    F: AsyncFn(&M, Input) -> Output + Send + Sync,
{
    fn call<'c>(&'c self, manager: &'c M, input: Input) -> LocalBoxFuture<'c, Output>
    where
        Input: 'c,
        Output: 'c,
    {
        async move { self(manager, input).await }.boxed_local()
    }
}

pub(super) type Closure<'a, M, Input, Output> = Box<dyn Call<M, Input, Output> + 'a>;

pub(super) struct Subject<'a, M, Id> {
    pub new: Closure<'a, (), (), M>,
    /// It takes a name.
    pub create: Closure<'a, M, String, Result<Id, String>>,
    pub close: Closure<'a, M, Id, bool>,
    pub list: Closure<'a, M, (), Vec<Id>>,
    pub gauges: Vec<(String, Closure<'a, M, (), String>)>,
    pub operations: Vec<(String, Closure<'a, M, Id, bool>)>,
    pub bounds: Bounds,
}

/// How much work is done.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub most_sessions: usize,
    /// `None` leaves it to the manager's pace.
    pub orders: Option<usize>,
    pub tries: Option<usize>,
    pub cancels: bool,
}
