//! Fixtures: set up on first request, once for each test.

use std::any::{TypeId, type_name};
use std::sync::Arc;
use std::{future, ptr};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::current::Privilege;
use super::diagnostics::Awaited;
use super::fixture_set::{DropOrder, Entry, Instance};
use super::handle::Scope;
use super::needs::Needs;
use crate::process::admission::Admission;
use crate::report::Failure;
use crate::util::error::{BoxError, Error};

/// Something that a test can take as a parameter.
///
/// A test has one instance of each fixture type, and all who ask get a clone of it. So a
/// manager's constructor and the test see the same [`Clock`](crate::Clock). Teardown drops the
/// instance in its turn: before it undoes anything that the set-up has created, or that is older.
///
/// [`#[session_fixture]`](macro@crate::session_fixture) makes one from a function. By hand:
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
    note = "use `Scope`, `ProjectDir`, `Clock`, a `#[session_proxy]` or `#[session_fixture]` type, or implement `session_test::Fixture`"
)]
pub trait Fixture: Clone + Send + 'static {
    /// Builds the test's instance. Use [`Scope::defer`] to undo what this does.
    ///
    /// # Errors
    ///
    /// An error fails the test. What was set up before it is still torn down.
    fn setup(scope: &Scope) -> impl Future<Output = Result<Self, BoxError>>;

    /// Declares the fixtures that `setup` asks for. This is required for those that need
    /// exclusivity, a lock, a slot, the shared runtime or a run-wide fixture, and harmless for the
    /// rest.
    fn needs(needs: &mut Needs) {
        let _ = needs;
    }

    #[doc(hidden)]
    const SESSION_TEST_DROP: DropOrder = DropOrder::InTurn;
}

impl Fixture for Scope {
    const SESSION_TEST_DROP: DropOrder = DropOrder::Any;

    async fn setup(scope: &Scope) -> Result<Self, BoxError> {
        Ok(scope.clone())
    }
}

impl Needs {
    /// Adds all that `T` needs.
    pub fn fixture<T: Fixture>(&mut self) {
        if !self.has_fixture(TypeId::of::<T>()) {
            self.fixtures.push(TypeId::of::<T>());
            T::needs(self);
        }
    }
}

impl Scope {
    /// The test's instance of `T`, which is set up now if this is the first request.
    ///
    /// # Errors
    ///
    /// If the set-up fails, or if `T` has needs that were not [declared](Fixture::needs).
    pub async fn fixture<T: Fixture>(&self) -> Result<T, Error> {
        let fixtures = &self.parts.fixtures;
        let entry = fixtures.entry(TypeId::of::<T>(), type_name::<T>(), T::SESSION_TEST_DROP);
        fixtures.refuse_cycle(&entry)?;
        if let Some(permit) = entry.permit().await {
            if let Some(admitted) = admit_if_undeclared(self, &entry, Needs::fixture::<T>) {
                admitted.await?;
            }
            // The box lets fixtures nest deeply. It is not a `BoxFuture`, because this future must
            // be `Send` exactly if the set-up is.
            let mut set_up = Box::pin(T::setup(self));
            let set_up = future::poll_fn(|cx| {
                let _entered = self.enter(Privilege::None);
                permit.while_polling(|| set_up.as_mut().poll(cx))
            });
            let result = match set_up.await {
                Ok(instance) => {
                    let clone = || Arc::new(Mutex::new(instance.clone())) as _;
                    (self.parts.config.on_fixture)(self, type_name::<T>(), &clone);
                    Ok(Box::new(instance) as Instance)
                }
                Err(cause) => Err(set_up_error(&entry, cause)),
            };
            let has_value = result.is_ok();
            fixtures.complete(permit, result);
            if has_value && T::SESSION_TEST_DROP == DropOrder::InTurn {
                drop_in_turn(self, &entry);
            }
        }
        entry.get()
    }

    /// Keeps a value that nobody can ask for, and drops it as a fixture that is set up now.
    pub(crate) fn keep_as_fixture<T: Send + 'static>(
        &self,
        type_name: &'static str,
        value: T,
        order: DropOrder,
    ) {
        let entry = self.parts.fixtures.keep(type_name, value, order);
        if order == DropOrder::InTurn {
            drop_in_turn(self, &entry);
        }
    }

    /// The test's instance of `T`, if that has been set up already.
    ///
    /// It never waits, so a manager's own callback can use it to [`adopt`](crate::Proxy::adopt) a
    /// session for the test.
    #[must_use]
    pub fn try_fixture<T: Fixture>(&self) -> Option<T> {
        self.parts.fixtures.find(TypeId::of::<T>())?.instance()
    }
}

/// An older step that asks for the fixture after that has it set up again.
fn drop_in_turn(scope: &Scope, entry: &Arc<Entry>) {
    let parts = Arc::clone(&scope.parts);
    let step = Entry::drop_step(Arc::clone(entry), move |entry| parts.fixtures.forget(entry));
    scope.parts.cleanups.push(step);
}

fn set_up_error(entry: &Entry, cause: BoxError) -> Error {
    let recorded_by = cause
        .downcast_ref::<Error>()
        .and_then(|cause| cause.recorded_by);
    let what = format!("the fixture {} could not be set up", entry.name());
    let mut error = Error::caused_by(what, cause);
    error.recorded_by = recorded_by;
    error
}

/// The future is large and rare. Unboxed, it would deepen every test's stack by a page.
fn admit_if_undeclared<'a>(
    scope: &'a Scope,
    entry: &'a Entry,
    declare: fn(&mut Needs),
) -> Option<BoxFuture<'a, Result<(), Error>>> {
    if scope.parts.config.needs.has_fixture(entry.type_id) {
        return None;
    }
    Some(Box::pin(admit_undeclared(scope, entry, declare)))
}

/// Gets what a fixture needs that nobody declared before the test started.
async fn admit_undeclared(
    scope: &Scope,
    entry: &Entry,
    declare: fn(&mut Needs),
) -> Result<(), Error> {
    let parts = &*scope.parts;
    let granted = &parts.config.needs;
    let mut needs = Needs::default();
    declare(&mut needs);
    needs.queued.retain(|need| !granted.covers(need));

    // Waiting for these while holding others could deadlock. They are refused even when they are
    // free, so that the test fails every time.
    for need in &needs.queued {
        if need.is_exclusive || need.slots.is_some() {
            return Err(refuse(scope, entry, need.to_string()));
        }
    }
    if needs.shared_runtime && !granted.shared_runtime {
        return Err(refuse(scope, entry, "the shared runtime".into()));
    }
    for fixture in &needs.run_wide {
        if !granted
            .run_wide
            .iter()
            .any(|granted| ptr::addr_eq(granted(), fixture()))
        {
            return Err(refuse(scope, entry, "a start for the whole run".into()));
        }
    }
    if needs.queued.is_empty() {
        return Ok(());
    }

    let mut admission = Admission::request(&parts.config.test, &needs.queued);
    if let Some(obstacle) = admission.try_enter()? {
        if admission.is_deadlocked() {
            return Err(refuse(
                scope,
                entry,
                format!("{obstacle}, a test that waits for this one"),
            ));
        }
        let awaited =
            format!("{obstacle} (a fixture that is declared queues before the timeout starts)");
        let _awaited = parts.diagnostics.waiting_on(Awaited::Other(awaited));
        admission.enter().await?;
    }
    parts.cleanups.add_finalizer(|_report| {
        drop(admission);
        None
    });
    Ok(())
}

/// Fails the test for an undeclared need, and returns the error for the fixture's caller.
fn refuse(scope: &Scope, entry: &Entry, need: String) -> Error {
    let failure = Failure::Undeclared {
        fixture: entry.name(),
        need,
    };
    let mut error = Error::new(&failure);
    error.recorded_by = Some(scope.parts.config.test.id);
    scope.parts.diagnostics.record(failure);
    error
}
