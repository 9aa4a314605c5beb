//! What `#[session_proxy]` tells the runtime about a proxy.

use std::fmt::Debug;
use std::hash::Hash;
use std::pin::Pin;

use super::holding::Handle;
use super::shared::Sharing;
use crate::background::Job;
use crate::scope::Fixture;

/// What an id must be.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a session's id",
    note = "an id is `Clone + Eq + Hash + Debug + Send + Sync`"
)]
pub trait SessionId: Clone + Eq + Hash + Debug + Send + Sync + 'static {}

impl<T: Clone + Eq + Hash + Debug + Send + Sync + 'static> SessionId for T {}

/// Implemented by the block that declares a proxy.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a proxy",
    note = "declare it with `#[session_proxy(manager = …, id = …)] impl {Self} {{ … }}`"
)]
pub trait Declared: Fixture + Sync {
    type Manager: Send + Sync + 'static;
    /// The manager, less any `&'static`, `Arc` or `Box` around it.
    type Bare: ?Sized;
    type Id: SessionId;

    const NAME: &'static str;
    const SHARING: Option<Sharing<Self>>;
    const CLEANUP: Cleanup<Self>;
    const EXISTS: Option<Exists<Self>>;
    const AUDIT: Option<Audit<Self>>;
    const SHUTDOWN: Option<Shutdown<Self>>;

    fn from_handle(handle: Handle<Self>) -> Self;
    fn handle(this: &Self) -> &Handle<Self>;
}

pub type Cleanup<P> = for<'a> fn(&'a P, &'a <P as Declared>::Id) -> Job<'a>;
/// Its future is `Send`, since a create that claims an id awaits it.
pub type Exists<P> = for<'a> fn(
    &'a P,
    &'a <P as Declared>::Id,
) -> Pin<Box<dyn Future<Output = Result<bool, String>> + Send + 'a>>;
pub type Audit<P> = for<'a> fn(&'a <P as Declared>::Manager) -> Job<'a, Vec<<P as Declared>::Id>>;
pub type Shutdown<P> = for<'a> fn(&'a <P as Declared>::Manager) -> Job<'a>;

/// The optional roles of a proxy that lacks them.
///
/// A role that is there is an inherent constant of the same name, which hides the one here. That
/// lets it stand in any block, and under any `cfg`, without the declaring block knowing.
pub trait AbsentRoles: Declared {
    const SESSION_TEST_SHARING: Option<Sharing<Self>> = None;
    const SESSION_TEST_EXISTS: Option<Exists<Self>> = None;
    const SESSION_TEST_AUDIT: Option<Audit<Self>> = None;
    const SESSION_TEST_SHUTDOWN: Option<Shutdown<Self>> = None;
}

impl<P: Declared> AbsentRoles for P {}
