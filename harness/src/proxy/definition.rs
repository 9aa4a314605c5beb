//! What `#[session_proxy]` declares, and the handle that ties it to a test's account.

use std::any::{TypeId, type_name};
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock, Weak};

use futures_util::FutureExt;

use crate::fixtures::shared::{SharedFixture, Value};
use crate::process::admission::{Key, Need};
use crate::scope::{Fixture, Scope};
use crate::sessions::{
    self, Account, Books, CloseKind, External, Id, Injection, InjectionTarget, Levels, Named,
    ProxyHooks, Question, Seat, SessionId, View,
};
use crate::util::digest;
use crate::util::future::Job;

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
    const SHARING: Option<SharingRole<Self>>;
    const CLEANUP: Cleanup<Self>;
    const EXISTS: Option<ExistsRole<Self>>;
    const LIST: Option<ListRole<Self>>;
    const OWNS_ALL: bool;
    const AUDIT: Option<AuditRole<Self>>;
    const SHUTDOWN: Option<ShutdownRole<Self>>;
    /// The `#[closes]` methods of the declaring block.
    const CLOSES: &'static [(&'static str, CloseKind)];
    /// Those of them that have no body.
    const FORWARDED_CLOSES: &'static [&'static str];

    fn levels(manager: &Self::Manager) -> Levels<'_>;
    fn from_handle(handle: Handle<Self>) -> Self;
    fn handle(this: &Self) -> &Handle<Self>;
}

pub type Cleanup<P> = for<'a> fn(&'a P, &'a <P as Declared>::Id) -> Job<'a>;
/// Its future is `Send`, because a create that claims an id awaits it.
pub type ExistsRole<P> = for<'a> fn(&'a P, &'a <P as Declared>::Id) -> Question<'a>;
/// Asks the first `#[lists]` method that takes only `&self`.
pub type ListRole<P> = for<'a> fn(&'a P) -> Job<'a, Vec<Id>>;
pub type AuditRole<P> =
    for<'a> fn(&'a <P as Declared>::Manager) -> Job<'a, Vec<<P as Declared>::Id>>;

pub struct ShutdownRole<P: Declared> {
    pub run: for<'a> fn(&'a P::Manager) -> Job<'a>,
    pub is_async: bool,
}

/// The optional roles of a proxy that lacks them.
///
/// A role that is there is an inherent constant of the same name, which hides the one here. That
/// lets it stand in any block, and under any `cfg`, without the declaring block knowing.
pub trait AbsentRoles: Declared {
    const SESSION_TEST_SHARING: Option<SharingRole<Self>> = None;
    const SESSION_TEST_EXISTS: Option<ExistsRole<Self>> = None;
    const SESSION_TEST_LIST: Option<ListRole<Self>> = None;
    const SESSION_TEST_OWNS_ALL: bool = false;
    const SESSION_TEST_AUDIT: Option<AuditRole<Self>> = None;
    const SESSION_TEST_SHUTDOWN: Option<ShutdownRole<Self>> = None;
}

impl<P: Declared> AbsentRoles for P {}

/// What a `#[shared]` constructor says beyond the fixture that it is.
pub struct SharingRole<P: Declared> {
    pub fixture: fn() -> &'static SharedFixture,
    pub slot: fn() -> &'static SharedSlot<P>,
    pub slots: Option<fn() -> usize>,
    pub external: Option<External>,
    pub allow_strays: bool,
}

/// The static in which a shared proxy keeps its manager.
pub struct SharedSlot<P: Declared> {
    /// Set once the constructor has succeeded.
    pub(super) manager: OnceLock<NamedManager<P>>,
    external_name: OnceLock<String>,
}

/// A manager, and all that the tests' proxies of it have in common.
pub(super) struct NamedManager<P: Declared> {
    pub manager: Arc<P::Manager>,
    pub named: Named,
    pub books: Arc<Books>,
    pub view: Arc<View>,
}

/// The one field of a proxy.
pub struct Handle<P: Declared> {
    manager: Arc<P::Manager>,
    seat: Seat,
}

/// It is weak, so that a manager that has been shut down goes with the last clone of its proxy.
struct HooksOf<P: Declared>(Weak<P::Manager>);

/// Returns what a test that takes `P` holds.
pub(super) fn need<P: Declared>(is_exclusive: bool) -> Need {
    let mut need = Need {
        key: Key::Process(TypeId::of::<P>()),
        label: P::NAME.into(),
        is_exclusive,
        slots: None,
    };
    let Some(sharing) = P::SHARING else {
        return need;
    };
    if let Some(name) = sharing.external_name() {
        need.key = Key::Machine(digest::digest(&["external", name]));
    }
    need.slots = sharing.slots.map(|slots| slots());
    assert!(
        need.slots != Some(0),
        "{} has `slots = 0`, so no test could ever run; give it at least 1",
        P::NAME
    );
    need
}

impl<P: Declared> SharingRole<P> {
    /// The user's expression is evaluated only once.
    pub(super) fn external_name(&self) -> Option<&'static str> {
        let external = self.external.as_ref()?;
        Some((self.slot)().external_name.get_or_init(external.name))
    }
}

impl<P: Declared> SharedSlot<P> {
    #[expect(
        clippy::new_without_default,
        reason = "it only ever initialises a static"
    )]
    #[must_use]
    pub const fn new() -> Self {
        Self {
            manager: OnceLock::new(),
            external_name: OnceLock::new(),
        }
    }
}

impl<P: Declared> NamedManager<P> {
    pub fn new(manager: Arc<P::Manager>, named: Named, owns_all: bool) -> Self {
        let id_type = TypeId::of::<P::Id>();
        // Two declarations are for one kind of session if they close through the same method of the manager.
        let block = named.holder.block(id_type);
        let marks: Vec<_> = if block.is_some() {
            P::CLOSES.iter().map(|(name, _)| *name).collect()
        } else {
            [&[type_name::<P>()], P::FORWARDED_CLOSES].concat()
        };
        let name = block.map_or(P::NAME, |block| block.name);
        Self {
            books: named.instance.books(name, id_type, &marks, true),
            view: view_of::<P>(&manager, owns_all),
            manager,
            named,
        }
    }

    pub fn handle_for(&self, scope: &Scope) -> Handle<P> {
        let account = Account::open(scope, &self.named.instance, &self.books);
        Handle {
            manager: Arc::clone(&self.manager),
            seat: account.add_view(Arc::clone(&self.view)),
        }
    }
}

pub(super) fn view_of<P: Declared>(manager: &Arc<P::Manager>, owns_all: bool) -> Arc<View> {
    Arc::new(View {
        name: P::NAME,
        closes: P::CLOSES,
        owns_all,
        exclusive_need: || need::<P>(true),
        is_shut_down: AtomicBool::new(false),
        hooks: Box::new(HooksOf::<P>(Arc::downgrade(manager))),
    })
}

pub(super) fn list_for_audit<P: Declared>(manager: &Arc<P::Manager>) -> Job<'static, Vec<Id>> {
    let manager = Arc::clone(manager);
    Box::pin(async move {
        match P::AUDIT {
            Some(list) => {
                let ids = sessions::seeing_everything(list(&manager)).await?;
                Ok(ids.into_iter().map(Id::new).collect())
            }
            None => Ok(Vec::new()),
        }
    })
}

pub(super) async fn shut_down<P: Declared>(manager: Arc<P::Manager>) -> Result<(), String> {
    match P::SHUTDOWN {
        Some(shutdown) => sessions::seeing_everything((shutdown.run)(&manager)).await,
        None => Ok(()),
    }
}

impl<P: Declared> Handle<P> {
    #[inline]
    #[must_use]
    pub fn manager(&self) -> &P::Manager {
        &self.manager
    }

    #[inline]
    #[must_use]
    pub fn seat(&self) -> &Seat {
        &self.seat
    }

    #[inline]
    #[must_use]
    pub fn scope(&self) -> &Scope {
        &self.seat.account.scope
    }

    pub(super) fn account(&self) -> &Arc<Account> {
        &self.seat.account
    }

    pub(crate) fn injection(&self, target: InjectionTarget) -> Injection {
        Injection::new(self.scope(), &self.account().injections, P::NAME, target)
    }
}

impl<P: Declared> HooksOf<P> {
    fn proxy(&self, seat: Seat) -> Option<P> {
        let manager = self.0.upgrade()?;
        Some(P::from_handle(Handle { manager, seat }))
    }
}

impl<P: Declared> ProxyHooks for HooksOf<P> {
    fn manager(&self) -> Option<Value> {
        Some(self.0.upgrade()?)
    }

    fn close(&self, seat: Seat, id: Id) -> Option<Job<'static>> {
        let proxy = self.proxy(seat)?;
        Some(async move { P::CLEANUP(&proxy, id.get()).await }.boxed_local())
    }

    fn exists(&self, seat: Seat, id: Id) -> Option<Question<'static>> {
        let exists = P::EXISTS?;
        let proxy = self.proxy(seat)?;
        Some(async move { exists(&proxy, id.get()).await }.boxed())
    }

    fn list(&self, seat: Seat) -> Option<Job<'static, Vec<Id>>> {
        let list = P::LIST?;
        let proxy = self.proxy(seat)?;
        Some(async move { list(&proxy).await }.boxed_local())
    }
}

impl<P: Declared> Clone for Handle<P> {
    fn clone(&self) -> Self {
        Self {
            manager: Arc::clone(&self.manager),
            seat: self.seat.clone(),
        }
    }
}

impl<P: Declared> fmt::Debug for Handle<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(P::NAME)
            .field("test", &self.scope().test_name())
            .finish_non_exhaustive()
    }
}
