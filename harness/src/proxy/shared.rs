//! The one manager of a process: how it is started, held and stopped.

use std::any::TypeId;
use std::sync::{Arc, Once, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;

use super::books::{Books, External, Secret};
use super::declared::Declared;
use super::holding::Handle;
use super::shared_scope::SharedScope;
use super::{audit, sweep};
use crate::admission::{Claim, Key};
use crate::background::{self, Job};
use crate::error::{BoxError, Error};
use crate::exit::{self, Phase};
use crate::scope::{Needs, Scope, Terms};
use crate::state::journal::Shelf;
use crate::state::runs::Run;
use crate::wakers::{self, Wakers};
use crate::{digest, panic, settings};

/// A `#[shared]` constructor and its options.
pub struct Sharing<P: Declared> {
    pub state: fn() -> &'static Shared<P>,
    pub build: fn(SharedScope) -> Job<'static, P::Manager>,
    pub runtime: bool,
    pub slots: Option<fn() -> usize>,
    pub external: Option<External<P::Id>>,
}

/// The static in which a shared manager lives.
pub struct Shared<P: Declared> {
    begun: Once,
    external_name: OnceLock<String>,
    started: OnceLock<Result<Instance<P>, Error>>,
    ready: Wakers,
}

struct Instance<P: Declared> {
    manager: Arc<P::Manager>,
    books: Arc<Mutex<Books<P::Id>>>,
}

/// What a test that takes `P` holds.
pub(super) fn claim<P: Declared>(exclusive: bool) -> Claim {
    let sharing = P::SHARING;
    let key = match sharing.as_ref().and_then(Sharing::external_name) {
        Some(name) => Key::Machine(digest::digest(&["external", name])),
        None => Key::Process(TypeId::of::<P>()),
    };
    let slots = sharing
        .and_then(|sharing| sharing.slots)
        .map(|slots| slots());
    assert!(
        slots != Some(0),
        "{} has `slots = 0`, so no test could ever run; give it at least 1",
        P::NAME
    );
    Claim {
        key,
        label: P::NAME.into(),
        exclusive,
        slots,
    }
}

/// A proxy's own part of `Fixture::needs`.
pub fn declare<P: Declared>(needs: &mut Needs) {
    needs.claim(claim::<P>(false));
    if let Some(sharing) = P::SHARING {
        needs.shared_runtime |= sharing.runtime;
        needs.starts.push(|| {
            if is_yet_to_start::<P>() {
                drop(wakers::block_on(started::<P>()));
            }
        });
    }
}

/// `Fixture::setup` for a shared proxy.
pub async fn hold<P: Declared>(scope: &Scope) -> Result<P, BoxError> {
    let _doing = is_yet_to_start::<P>().then(|| scope.doing(format!("the start of {}", P::NAME)));
    let Instance { manager, books } = started::<P>().await?;
    Ok(P::from_handle(Handle::shared(scope, manager, books)))
}

fn is_yet_to_start<P: Declared>() -> bool {
    P::SHARING.is_some_and(|sharing| (sharing.state)().started.get().is_none())
}

async fn started<P: Declared>() -> Result<&'static Instance<P>, Error> {
    let sharing = P::SHARING
        .ok_or_else(|| Error::new(format_args!("{} has no `#[shared]` constructor", P::NAME)))?;
    let state = (sharing.state)();
    if state.started.get().is_none() {
        state.begun.call_once(|| {
            background::spawn("start", move || {
                let started = panic::catch(|| sharing.start())
                    .unwrap_or_else(|caught| Err(Error::new(caught.panic)));
                let secret = Secret(state.external_name.get().map(String::as_str));
                let failed = |cause| {
                    Error::new(format_args!(
                        "its shared manager failed to start: {}",
                        secret.hide_in(cause)
                    ))
                };
                state.started.get_or_init(|| started.map_err(failed));
                state.ready.wake_all();
            });
        });
        state.ready.until(|| state.started.get().is_some()).await;
    }
    state.started.wait().as_ref().map_err(Error::clone)
}

impl<P: Declared> Shared<P> {
    #[expect(
        clippy::new_without_default,
        reason = "it only ever initialises a static"
    )]
    #[must_use]
    pub const fn new() -> Self {
        Self {
            begun: Once::new(),
            external_name: OnceLock::new(),
            started: OnceLock::new(),
            ready: Wakers::new(),
        }
    }
}

impl<P: Declared> Sharing<P> {
    fn external_name(&self) -> Option<&'static str> {
        Some(
            (self.state)()
                .external_name
                .get_or_init(self.external.as_ref()?.name),
        )
    }

    fn start(self) -> Result<Instance<P>, Error> {
        let settings = settings::get()?;
        let (limit, build, secret) = (
            settings.teardown_timeout(None),
            self.build,
            Secret(self.external_name()),
        );
        let outside = self.external_name().zip(self.external.as_ref());
        let shelf = outside
            .map(|(name, external)| Shelf::open(name, &external.declaration(P::NAME)))
            .transpose()?;
        let scope = SharedScope::new(P::NAME, limit);
        let manager =
            background::run(settings.timeout(None), move || build(scope)).map_err(Error::new)?;
        let instance = Instance::<P> {
            manager: Arc::new(manager),
            books: Arc::new(Mutex::new(Books::new())),
        };
        instance.shut_down_at_exit(limit, secret);

        if let Some((shelf, external)) = shelf.as_ref().zip(self.external) {
            exit::guard_signals();
            // For its sweep of dead runs' project dirs.
            Run::get()?;
            let _turn = shelf.take_turn()?;
            let decode = external.decode;
            instance.books.lock().journal = Some((shelf.start_journal(P::NAME)?, external));
            let scope = Scope::new(Terms {
                test: "an earlier run".into(),
                teardown_limit: limit,
                ..Terms::default()
            });
            sweep::sweep(
                shelf,
                &Handle::<P>::shared(&scope, &instance.manager, &instance.books),
                decode,
                secret,
            );
            scope.end(None);
        }
        audit::begin::<P>(&instance.manager, &instance.books, shelf, limit, secret)?;
        Ok(instance)
    }
}

impl<P: Declared> Instance<P> {
    fn shut_down_at_exit(&self, limit: Option<Duration>, secret: Secret) {
        let (manager, books) = (Arc::clone(&self.manager), Arc::clone(&self.books));
        if P::SHUTDOWN.is_none() && P::SHARING.is_some_and(|sharing| sharing.external.is_none()) {
            return;
        }
        exit::at_exit(Phase::Managers, move || {
            books
                .lock()
                .journal
                .iter()
                .for_each(|(journal, _)| journal.remove_if_empty());
            let Some(shut_down) = P::SHUTDOWN else {
                return Ok(());
            };
            background::run(limit, move || {
                Box::pin(async move { shut_down(&manager).await })
            })
            .map_err(|cause| {
                format!(
                    "shutting down {} failed: {}",
                    P::NAME,
                    secret.hide_in(cause)
                )
            })
        });
    }
}
