//! What `#[session_proxy]` declares, and the handle that ties it to a test's [`ProxyState`].

use std::any::{TypeId, type_name};
use std::fmt;
use std::sync::{Arc, OnceLock, Weak};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::enclosing::seeing_everything;
use super::external::External;
use super::injection::{Injection, InjectionTarget};
use super::ledger::SessionId;
use super::manager_state::ManagerState;
use super::state::{ExistsFuture, Hooks, OwnManager, ProxyState};
use super::track::{AnyManager, DeclaredCloses, Levels, Place, registry};
use crate::fixtures::shared::{Dependency, SharedScope, Startup};
use crate::process::admission::{Key, Need};
use crate::scope::{Fixture, Scope};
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
    const SHARING: Option<Sharing<Self>>;
    const CLEANUP: Cleanup<Self>;
    const EXISTS: Option<Exists<Self>>;
    const OWNS_ALL: Option<OwnsAll<Self>>;
    const AUDIT: Option<Audit<Self>>;
    const SHUTDOWN: Option<Shutdown<Self>>;
    /// The `#[closes]` methods of the declaring block.
    const CLOSES: DeclaredCloses;

    fn levels(manager: &Self::Manager) -> Levels<'_>;
    fn from_handle(handle: Handle<Self>) -> Self;
    fn handle(this: &Self) -> &Handle<Self>;
}

pub type Cleanup<P> = for<'a> fn(&'a P, &'a <P as Declared>::Id) -> Job<'a>;
/// Its future is `Send`, because a create that claims an id awaits it.
pub type Exists<P> =
    for<'a> fn(&'a P, &'a <P as Declared>::Id) -> BoxFuture<'a, Result<bool, String>>;
/// Asks the first `#[lists]` method.
pub type OwnsAll<P> = for<'a> fn(&'a P) -> Job<'a, Vec<<P as Declared>::Id>>;
pub type Audit<P> = for<'a> fn(&'a <P as Declared>::Manager) -> Job<'a, Vec<<P as Declared>::Id>>;
pub type Shutdown<P> = for<'a> fn(&'a <P as Declared>::Manager) -> Job<'a>;

/// The optional roles of a proxy that lacks them.
///
/// A role that is there is an inherent constant of the same name, which hides the one here. That
/// lets it stand in any block, and under any `cfg`, without the declaring block knowing.
pub trait AbsentRoles: Declared {
    const SESSION_TEST_SHARING: Option<Sharing<Self>> = None;
    const SESSION_TEST_EXISTS: Option<Exists<Self>> = None;
    const SESSION_TEST_OWNSALL: Option<OwnsAll<Self>> = None;
    const SESSION_TEST_AUDIT: Option<Audit<Self>> = None;
    const SESSION_TEST_SHUTDOWN: Option<Shutdown<Self>> = None;
}

impl<P: Declared> AbsentRoles for P {}

/// A `#[shared]` constructor and its options.
pub struct Sharing<P: Declared> {
    pub slot: fn() -> &'static SharedSlot<P>,
    pub build: fn(SharedScope) -> Job<'static, P::Manager>,
    pub dependencies: &'static [Dependency],
    pub runtime: bool,
    pub slots: Option<fn() -> usize>,
    pub external: Option<External<P::Id>>,
}

/// The static in which a shared manager lives.
pub struct SharedSlot<P: Declared> {
    pub(super) startup: Startup,
    /// Set once the constructor has succeeded, so that a further start does not run it again.
    pub(super) instance: OnceLock<Instance<P>>,
    external_name: OnceLock<String>,
}

/// A manager, and what is recorded about it.
pub(super) struct Instance<P: Declared> {
    pub manager: Arc<ManagerOf<P>>,
    pub state: Arc<Mutex<ManagerState<P::Id>>>,
}

/// A manager that knows its proxy's declaration, and so can play the [`Hooks`].
pub(super) struct ManagerOf<P: Declared> {
    manager: P::Manager,
    /// It is filled only if a tracked method asks, because that runs the user's `Deref`.
    places: OnceLock<Vec<Place>>,
}

/// The one field of a proxy.
pub struct Handle<P: Declared> {
    manager: Arc<ManagerOf<P>>,
    state: Arc<ProxyState<P::Id>>,
}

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

impl<P: Declared> Sharing<P> {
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
            startup: Startup::new(),
            instance: OnceLock::new(),
            external_name: OnceLock::new(),
        }
    }
}

impl<P: Declared> Instance<P> {
    pub fn new(manager: P::Manager) -> Self {
        let manager = Arc::new(ManagerOf {
            manager,
            places: OnceLock::new(),
        });
        // A lazy value may call tracked methods as it starts, and those would wait for its `Deref`.
        if type_name::<P::Manager>().contains("Lazy") {
            manager.places();
        }
        Self {
            manager,
            state: ManagerState::new(),
        }
    }

    pub fn hooks(&self) -> Arc<dyn Hooks<P::Id>> {
        self.manager.clone()
    }
}

impl<P: Declared> Handle<P> {
    /// Returns a handle on a manager that outlives the test.
    pub(super) fn on_shared(scope: &Scope, instance: &Instance<P>) -> Self {
        Self::new(scope, instance, None)
    }

    /// Returns a handle on a manager that teardown shuts down.
    pub(super) fn on_own(scope: &Scope, manager: P::Manager) -> Self {
        let instance = Instance::new(manager);
        let order = scope.parts.cleanups.next_order();
        let own = OwnManager {
            hooks: instance.hooks(),
            order,
            must_list: P::OWNS_ALL.is_some(),
            audit_baseline: None,
        };
        Self::new(scope, &instance, Some(own))
    }

    fn new(scope: &Scope, instance: &Instance<P>, own: Option<OwnManager<P::Id>>) -> Self {
        let hooks: Weak<ManagerOf<P>> = Arc::downgrade(&instance.manager);
        let mut state = ProxyState::new(P::NAME, scope, hooks, Arc::clone(&instance.state), || {
            need::<P>(true)
        });
        state.owns_all = P::OWNS_ALL.is_some();
        *state.own_manager.get_mut() = own;
        let state = Arc::new(state);
        registry::add(&state, instance.manager.clone());
        scope.parts.cleanups.add_sessions(state.clone());
        Self {
            manager: Arc::clone(&instance.manager),
            state,
        }
    }

    #[inline]
    #[must_use]
    pub fn manager(&self) -> &P::Manager {
        &self.manager.manager
    }

    #[inline]
    #[must_use]
    pub fn state(&self) -> &Arc<ProxyState<P::Id>> {
        &self.state
    }

    #[inline]
    #[must_use]
    pub fn scope(&self) -> &Scope {
        &self.state.scope
    }

    pub(crate) fn injection(&self, target: InjectionTarget) -> Injection {
        Injection::new(self.scope(), &self.state.injections, P::NAME, target)
    }

    pub(super) fn hooks(&self) -> Arc<dyn Hooks<P::Id>> {
        self.manager.clone()
    }
}

impl<P: Declared> ManagerOf<P> {
    fn into_proxy(self: Arc<Self>, state: &Arc<ProxyState<P::Id>>) -> P {
        P::from_handle(Handle {
            manager: self,
            state: Arc::clone(state),
        })
    }
}

impl<P: Declared> Hooks<P::Id> for ManagerOf<P> {
    fn clean_up(self: Arc<Self>, state: &Arc<ProxyState<P::Id>>, id: &P::Id) -> Job<'static> {
        let proxy = self.into_proxy(state);
        let id = id.clone();
        async move { P::CLEANUP(&proxy, &id).await }.boxed_local()
    }

    fn has_exists(&self) -> bool {
        P::EXISTS.is_some()
    }

    fn exists(self: Arc<Self>, state: &Arc<ProxyState<P::Id>>, id: &P::Id) -> Option<ExistsFuture> {
        let exists = P::EXISTS?;
        let proxy = self.into_proxy(state);
        let id = id.clone();
        Some(async move { exists(&proxy, &id).await }.boxed())
    }

    fn list_own(
        self: Arc<Self>,
        state: &Arc<ProxyState<P::Id>>,
    ) -> Option<Job<'static, Vec<P::Id>>> {
        let list = P::OWNS_ALL?;
        let proxy = self.into_proxy(state);
        Some(async move { list(&proxy).await }.boxed_local())
    }

    fn list_all(self: Arc<Self>) -> Job<'static, Vec<P::Id>> {
        Box::pin(async move {
            match P::AUDIT {
                Some(list_all) => seeing_everything(list_all(&self.manager)).await,
                None => Ok(Vec::new()),
            }
        })
    }

    fn shut_down(self: Arc<Self>) -> Job<'static> {
        Box::pin(async move {
            match P::SHUTDOWN {
                Some(shut_down) => seeing_everything(shut_down(&self.manager)).await,
                None => Ok(()),
            }
        })
    }
}

impl<P: Declared> AnyManager for ManagerOf<P> {
    fn levels(&self) -> Levels<'_> {
        P::levels(&self.manager)
    }

    fn places(&self) -> &[Place] {
        self.places.get_or_init(|| Place::of_levels(&self.levels()))
    }

    fn closes(&self) -> DeclaredCloses {
        P::CLOSES
    }
}

impl<P: Declared> Clone for Handle<P> {
    fn clone(&self) -> Self {
        Self {
            manager: Arc::clone(&self.manager),
            state: Arc::clone(&self.state),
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
