//! Fixtures: set up on first request, once for each test.

use std::any::{Any, TypeId, type_name};
use std::future;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use parking_lot::Mutex;

use super::{Needs, Scope, Step};
use crate::admission::Admission;
use crate::error::{self, BoxError, Error};
use crate::report::Fault;
use crate::text::short_type_name;
use crate::wakers::Wakers;

/// Something that a test can take as a parameter.
///
/// A test has one instance of each fixture type, and all who ask get a clone of it. So a
/// manager's constructor and the test see the same [`Clock`](crate::Clock).
///
/// ```test_harness
/// use std::path::PathBuf;
/// use session_test::{BoxError, Needs, prelude::*};
///
/// #[derive(Clone)]
/// struct Config(PathBuf);
///
/// impl Fixture for Config {
///     async fn setup(scope: &Scope) -> Result<Self, BoxError> {
///         let project = scope.fixture::<ProjectDir>().await?;
///         Ok(Self(project.write("app.toml", "port = 0")))
///     }
///
///     fn needs(needs: &mut Needs) {
///         needs.fixture::<ProjectDir>();
///     }
/// }
///
/// #[session_test]
/// async fn finds_its_config(config: Config, project: ProjectDir) {
///     assert_eq!(config.0, project.join("app.toml"));
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a fixture",
    note = "use `Scope`, `ProjectDir`, `Clock`, a `#[session_proxy]` type, or implement `session_test::Fixture`"
)]
pub trait Fixture: Clone + Send + 'static {
    /// Builds the test's instance. Use [`Scope::defer`] to undo what this does.
    ///
    /// # Errors
    ///
    /// An error fails the test. What was set up before it is still torn down.
    fn setup(scope: &Scope) -> impl Future<Output = Result<Self, BoxError>>;

    /// Declares the fixtures that `setup` asks for. This is required for those that need
    /// exclusivity, a lock, a slot or the shared runtime, and harmless for the rest.
    fn needs(needs: &mut Needs) {
        let _ = needs;
    }
}

impl Fixture for Scope {
    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        Ok(scope.clone())
    }
}

impl Needs {
    /// Adds all that `T` needs.
    pub fn fixture<T: Fixture>(&mut self) {
        if self.is_new(TypeId::of::<T>()) {
            T::needs(self);
        }
    }

    fn is_new(&mut self, fixture: TypeId) -> bool {
        let is_new = !self.fixtures.contains(&fixture);
        self.fixtures.extend(is_new.then_some(fixture));
        is_new
    }
}

type Instance = Box<dyn Any + Send>;

/// Where one fixture's instance is, or will be.
pub(super) struct Slot {
    type_id: TypeId,
    type_name: &'static str,
    state: Mutex<State>,
    changed: Wakers,
    /// The fixtures that its set-up has asked for, directly or not.
    asked_for: Mutex<Vec<TypeId>>,
}

enum State {
    Empty,
    /// With the thread that is polling the set-up at this moment. A request from there is its own.
    SettingUp(Option<ThreadId>),
    Done(Result<Instance, Error>),
}

/// The right to set a fixture up. If it is dropped unused, the next request takes over.
struct Turn<'a>(&'a Slot);

impl Scope {
    /// The test's instance of `T`, which is set up now if this is the first request.
    ///
    /// # Errors
    ///
    /// If the set-up fails, or if `T` has needs that were not [declared](Fixture::needs).
    pub async fn fixture<T: Fixture>(&self) -> Result<T, Error> {
        let slot = self.slot(TypeId::of::<T>(), type_name::<T>());
        self.refuse_cycle(&slot)?;
        if let Some(turn) = slot.turn().await {
            self.admit_late(&slot, Needs::fixture::<T>).await?;
            // Boxed, so that fixtures may nest deeply, but not erased, so that it is `Send` if it can be.
            let mut setup = Box::pin(T::setup(self));
            let result = future::poll_fn(|cx| {
                let _entered = self.enter(false);
                turn.polling(Some(thread::current().id()));
                let poll = setup.as_mut().poll(cx);
                turn.polling(None);
                poll.map_ok(|instance| Box::new(instance) as Instance)
            });
            self.fill(&slot, result.await);
        }
        match &*slot.state.lock() {
            State::Done(Ok(instance)) if let Some(instance) = instance.downcast_ref::<T>() => {
                Ok(instance.clone())
            }
            State::Done(Err(error)) => Err(error.clone()),
            _ => Err(slot.error("was asked for while it was being torn down")),
        }
    }

    /// Drops the test's instance of `T` early, if it is the one that `is_it` looks for.
    pub(crate) fn forget_fixture<T: Fixture>(&self, is_it: impl Fn(&T) -> bool) {
        let holds_it = |slot: &mut Arc<Slot>| matches!(&*slot.state.lock(), State::Done(Ok(instance)) if instance.downcast_ref().is_some_and(&is_it));
        let _dropped_after_the_lock: Vec<_> =
            self.0.fixtures.lock().extract_if(.., holds_it).collect();
    }

    /// Dropping a fixture runs the user's code, so it is a step like any other.
    pub(super) fn drop_newest_fixture(&self) -> Option<Step> {
        let slot = self.0.fixtures.lock().pop()?;
        let name = slot.type_name;
        Some(Step::new(
            move || format!("dropping the fixture {}", short_type_name(name)),
            async move || {
                drop(slot);
                Ok(())
            },
        ))
    }

    fn slot(&self, type_id: TypeId, type_name: &'static str) -> Arc<Slot> {
        let mut slots = self.0.fixtures.lock();
        slots
            .iter()
            .find(|slot| slot.type_id == type_id)
            .cloned()
            .unwrap_or_else(|| {
                let (changed, asked_for) = Default::default();
                let slot = Arc::new(Slot {
                    type_id,
                    type_name,
                    state: Mutex::new(State::Empty),
                    changed,
                    asked_for,
                });
                slots.push(Arc::clone(&slot));
                slot
            })
    }

    /// The fixtures whose set-up has begun and not ended.
    pub(super) fn unfinished_fixtures(&self) -> Vec<String> {
        let slots = self.0.fixtures.lock();
        slots
            .iter()
            .filter(|slot| slot.is_setting_up())
            .map(|slot| short_type_name(slot.type_name))
            .collect()
    }

    /// Notes which set-ups are asking for `wanted`, and fails if it is in turn waiting for one of them.
    fn refuse_cycle(&self, wanted: &Arc<Slot>) -> Result<(), Error> {
        let slots = self.0.fixtures.lock();
        let askers: Vec<_> = slots.iter().filter(|slot| slot.is_polled_here()).collect();
        if askers.is_empty() {
            return Ok(());
        }
        askers
            .iter()
            .for_each(|asker| asker.asked_for.lock().push(wanted.type_id));

        let mut awaited = vec![wanted];
        let mut next = 0;
        while let Some(&slot) = awaited.get(next) {
            if askers.iter().any(|asker| Arc::ptr_eq(asker, slot)) {
                return Err(
                    wanted.error("asks for itself, through a cycle of fixtures; break the cycle")
                );
            }
            let asked_for = slot.asked_for.lock();
            for other in slots
                .iter()
                .filter(|other| asked_for.contains(&other.type_id) && other.is_setting_up())
            {
                if !awaited.iter().any(|known| Arc::ptr_eq(known, other)) {
                    awaited.push(other);
                }
            }
            next += 1;
        }
        Ok(())
    }

    fn fill(&self, slot: &Arc<Slot>, result: Result<Instance, BoxError>) {
        let result = result.map_err(|cause| {
            slot.error(format_args!(
                "could not be set up: {}",
                error::with_sources(&*cause)
            ))
        });
        *slot.state.lock() = State::Done(result);
        // Behind the fixtures that it asked for, so that it is dropped before them.
        self.0
            .fixtures
            .lock()
            .sort_by_key(|other| Arc::ptr_eq(other, slot));
    }

    /// Gets what a fixture needs, if nobody declared it before the test started.
    async fn admit_late(&self, slot: &Slot, declare: fn(&mut Needs)) -> Result<(), Error> {
        let granted = &self.0.terms.needs;
        if granted.fixtures.contains(&slot.type_id) {
            return Ok(());
        }
        let mut needs = Needs::default();
        declare(&mut needs);
        needs.claims.retain(|claim| !granted.covers(claim));
        // Waiting for these while holding others could deadlock, so it fails whether or not it would wait.
        let scarce = needs
            .claims
            .iter()
            .find(|claim| claim.exclusive || claim.slots.is_some());
        let runtime = (needs.shared_runtime && !granted.shared_runtime)
            .then(|| "the shared runtime".to_owned());
        if let Some(need) = scarce.map(|claim| claim.describe()).or(runtime) {
            return Err(self.undeclared(slot, need));
        }
        if needs.claims.is_empty() {
            return Ok(());
        }
        let mut admission = Admission::request(&self.0.terms.test, &needs.claims)?;
        if let Some(obstacle) = admission.obstacle() {
            if admission.is_deadlocked() {
                return Err(
                    self.undeclared(slot, format!("{obstacle}, a test that waits for this one"))
                );
            }
            let _doing = self.doing(format!(
                "{obstacle} (a fixture that is declared queues before the timeout starts)"
            ));
            admission.granted().await;
        }
        self.finally(|_| drop(admission));
        Ok(())
    }

    fn undeclared(&self, slot: &Slot, need: String) -> Error {
        let fault = Fault::Undeclared {
            fixture: short_type_name(slot.type_name),
            need,
        };
        self.fault(fault.clone());
        Error::new(fault)
    }
}

impl Slot {
    /// Waits until the fixture is there, or it is the caller's turn to set it up.
    async fn turn(&self) -> Option<Turn<'_>> {
        loop {
            match &mut *self.state.lock() {
                State::Done(_) => return None,
                State::SettingUp(_) => {}
                state @ State::Empty => {
                    *state = State::SettingUp(None);
                    return Some(Turn(self));
                }
            }
            self.changed.until(|| !self.is_setting_up()).await;
        }
    }

    fn is_setting_up(&self) -> bool {
        matches!(*self.state.lock(), State::SettingUp(_))
    }

    fn is_polled_here(&self) -> bool {
        matches!(*self.state.lock(), State::SettingUp(Some(thread)) if thread == thread::current().id())
    }

    fn error(&self, problem: impl std::fmt::Display) -> Error {
        Error::new(format_args!(
            "the fixture {} {problem}",
            short_type_name(self.type_name)
        ))
    }
}

impl Turn<'_> {
    fn polling(&self, thread: Option<ThreadId>) {
        *self.0.state.lock() = State::SettingUp(thread);
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if let state @ State::SettingUp(_) = &mut *self.0.state.lock() {
            *state = State::Empty;
        }
        self.0.changed.wake_all();
    }
}
