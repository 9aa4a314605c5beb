//! The ways in which the harness is given a manager, so that teardown can reach it.
//!
//! | The manager is | It is named by | Until |
//! |---|---|---|
//! | `shared = …`, or a module's functions | [`start_globals`] | The process ends |
//! | A shared fixture's value, or a shared proxy's manager | [`name_shared`] | That is dropped |
//! | A test's fixture's value, or its proxy's manager | [`Building`] | The same |
//! | Given to [`Scope::manage`] | That | All of the test's steps have run |

use std::any::{TypeId, type_name};
use std::fmt::Debug;
use std::hash::Hash;
use std::panic::Location;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};

use super::account::Account;
use super::block::{self, Block, Shape, Subject};
use super::creator::Starting;
use super::instance::{Instance, Keeper, Pointer};
use super::place::{Levels, Place};
use super::registry::{self, Named};
use super::unnamed::{self, Moved};
use super::{audit, strays};
use crate::fixtures::shared::{GetValue, SharedFixture, Value};
use crate::process::background;
use crate::process::exit::{self, HookOrder};
use crate::report::Failure;
use crate::scope::{DropOrder, Scope};
use crate::util::error::Error;
use crate::util::future::block_on;
use crate::util::text::short_type_name;

/// Keeps an instance named until it is dropped.
pub(crate) struct Naming {
    pub named: Named,
}

impl Drop for Naming {
    fn drop(&mut self) {
        registry::remove(&self.named);
    }
}

/// Starts each `shared = …`, unless somebody has, and names the managers that are functions.
///
/// This comes before any test's body. So a lazy global's initialiser runs for no test, and every
/// tracked call of a test finds its manager named.
pub(crate) fn start_globals() {
    static HAVE_STARTED: AtomicBool = AtomicBool::new(false);
    static FUNCTIONS: Once = Once::new();
    if HAVE_STARTED.load(Ordering::Acquire) {
        return;
    }
    let mut have_results = true;
    for shared in block::all().iter().filter_map(|block| block.shared) {
        // An error is kept, and fails a test that leaves a session on that manager.
        let _ = block_on(shared().started());
        have_results &= shared().result_of_start().is_some();
    }
    FUNCTIONS.call_once(name_functions);
    HAVE_STARTED.store(have_results, Ordering::Release);
}

fn name_functions() {
    let mut names = Vec::new();
    for block in block::all() {
        if let Subject::Functions(name) = block.subject
            && !names.contains(&name())
        {
            names.push(name());
            let place = Place::of_functions(name());
            let named = registry::add(Pointer::unfollowed(Arc::new(())), Keeper::Process, &[place]);
            strays::check_at_exit(&named.instance);
        }
    }
}

/// Starts the fixture that evaluates a block's `shared = …`. Its value is a [`Pointer`].
pub fn start_global(block: &'static Block, get_value: GetValue<'_>) -> Result<(), Error> {
    let value = starting(get_value)?;
    let pointer = value
        .downcast_ref::<Pointer>()
        .expect("the expansion builds a pointer");
    // The type's functions without `self` belong to the same manager.
    let mut aliases = Vec::new();
    if let Subject::Type(name) = block.subject {
        aliases.push(Place::of_functions(name()));
    }
    let named = registry::add(pointer.clone(), Keeper::Process, &aliases);
    strays::check_at_exit(&named.instance);
    Ok(())
}

/// Starts a shared fixture, whose value may be a tracked manager.
pub fn start_fixture<T: Send + Sync + 'static>(
    fixture: &'static SharedFixture,
    get_value: GetValue<'_>,
    levels: fn(&T) -> Levels<'_>,
) -> Result<(), Error> {
    let value = starting(get_value)?;
    if let Ok(value) = value.downcast()
        && let Some(pointer) = pointer_if_tracked(value, levels)
    {
        let named = name_shared(fixture, pointer);
        let instance = Arc::clone(&named.instance);
        let naming = Naming { named };
        // Hooks run newest first, so the strays are closed, then this goes, and then the value is dropped.
        exit::at_exit(HookOrder::Managers, move || {
            drop(naming);
            Ok(())
        });
        strays::check_at_exit(&instance);
    }
    Ok(())
}

/// Gets the value of something shared. The sessions that are created meanwhile may be its own.
pub(crate) fn starting(get_value: GetValue<'_>) -> Result<Value, Error> {
    let _starting = Starting::begin();
    audit::overlooking(get_value)
}

pub(crate) fn name_shared(fixture: &'static SharedFixture, pointer: Pointer) -> Named {
    // A lazy value starts here, and may spawn tasks.
    let _entered = background::runtime().map(|runtime| runtime.enter());
    registry::add(pointer, Keeper::Fixture(fixture), &[])
}

fn pointer_if_tracked<T: Send + Sync + 'static>(
    value: Arc<T>,
    levels: fn(&T) -> Levels<'_>,
) -> Option<Pointer> {
    // This spares a program without `track` the user's `Deref`.
    if block::all().is_empty() {
        return None;
    }
    let is_tracked = |place: &Place| block::all().iter().any(|block| block.may_be_for(place));
    if levels(&value).iter().any(|level| is_tracked(&level.place)) {
        Some(Pointer::new(value, levels))
    } else {
        None
    }
}

/// The function of a test's fixture or proxy, while it runs.
pub struct Building<'a> {
    scope: &'a Scope,
    moved: Moved,
}

impl<'a> Building<'a> {
    #[must_use]
    pub fn begin(scope: &'a Scope) -> Self {
        let moved = Moved::FromAFunctionSince(scope.parts.sessions.next_order());
        Self { scope, moved }
    }

    /// For a value that the test has built itself.
    pub(crate) fn by_the_test(scope: &'a Scope) -> Self {
        let moved = Moved::FromItsConstructor;
        Self { scope, moved }
    }

    pub(crate) fn scope(&self) -> &'a Scope {
        self.scope
    }

    /// Returns the value of the fixture `F`, which names its manager if it is tracked.
    pub fn finish<F, T: Send + Sync + 'static>(
        self,
        value: T,
        levels: fn(&T) -> Levels<'_>,
    ) -> Arc<T> {
        let value = Arc::new(value);
        if let Some(pointer) = pointer_if_tracked(Arc::clone(&value), levels) {
            self.keep(type_name::<F>(), pointer, DropOrder::InTurn);
        }
        value
    }

    /// Names the instance until teardown drops the pointer.
    fn keep(mut self, type_name: &'static str, pointer: Pointer, order: DropOrder) {
        let scope = self.scope;
        if scope.parts.cleanups.has_ended() {
            return;
        }
        let keeper = Keeper::Test {
            scope: scope.for_itself(),
            is_sole: is_sole(&pointer),
        };
        let naming = self.name(pointer, keeper);
        let instance = Arc::clone(&naming.named.instance);
        scope.keep_as_fixture(type_name, naming, order);
        // Those sessions are then newer than the name, and so are closed while it lasts.
        self.take_over_sessions(&instance);
    }

    pub(crate) fn name(&mut self, pointer: Pointer, keeper: Keeper) -> Naming {
        // A value that others point to has been where it is all along.
        if !is_sole(&pointer) {
            self.moved = Moved::No;
        }
        let named = registry::add(pointer, keeper, &[]);
        Naming { named }
    }

    /// Gives the instance, once it is named, the sessions that the test has created on it so far.
    pub(crate) fn take_over_sessions(&self, instance: &Arc<Instance>) {
        unnamed::move_sessions(self.scope, instance, self.moved);
    }
}

/// Returns how the pointer has a tracked manager, if it has one of a type that is known.
fn shape_of(pointer: &Pointer) -> Option<(usize, Shape)> {
    let mut accesses = registry::accesses().into_iter();
    let (depth, located) = accesses.find_map(|(_, access)| registry::locate(pointer, access))?;
    Some((depth, located.shape))
}

/// Whether nothing else leads to the pointer's manager.
fn is_sole(pointer: &Pointer) -> bool {
    matches!(
        shape_of(pointer),
        Some((0, Shape::Itself | Shape::OnlyPointer))
    )
}

/// Names a tracked handle for which the user has implemented `Fixture`.
pub(crate) fn name_fixture_that_is_a_handle(
    scope: &Scope,
    type_name: &'static str,
    clone: &dyn Fn() -> Value,
) {
    if block::all().iter().any(|block| block.is_on(type_name)) {
        let pointer = Pointer::unfollowed(clone());
        if !is_sole(&pointer) {
            Building::begin(scope).keep(type_name, pointer, DropOrder::InTurn);
        }
    }
}

#[warn(missing_docs)]
impl Scope {
    /// Lets teardown close this test's sessions on a [tracked](macro@crate::track) manager that the test
    /// has built. It keeps a clone of `pointer` until those are closed, and returns the pointer.
    ///
    /// `pointer` is an `Arc` of the manager, a `Clone` handle, or an `Arc` of a `Mutex` or `RwLock` of
    /// std, parking_lot or tokio. Anything else fails the test at once, as does a manager on which
    /// `track` is off in this build.
    ///
    /// ```test_harness
    /// use std::sync::{Arc, Mutex};
    /// use session_test::prelude::*;
    ///
    /// #[derive(Default)]
    /// struct Desks(Vec<bool>);
    ///
    /// #[cfg_attr(test, session_test::track(id = usize, creates(take), closes(release)))]
    /// impl Desks {
    ///     fn take(&mut self) -> usize {
    ///         self.0.push(true);
    ///         self.0.len() - 1
    ///     }
    ///     fn release(&mut self, id: usize) { self.0[id] = false; }
    /// }
    ///
    /// #[session_test]
    /// fn takes_a_desk(scope: Scope) {
    ///     let desks = scope.manage(Arc::new(Mutex::new(Desks::default())));
    ///     let id = desks.lock().unwrap().take();
    ///     assert_eq!(scope.sessions::<usize>(), [id]);
    /// } // released here
    /// ```
    #[track_caller]
    pub fn manage<P: Clone + Send + Sync + 'static>(&self, pointer: P) -> P {
        let kept = Arc::new(pointer);
        let pointer = Pointer::unfollowed(kept.clone());
        let is_generic = |block: &&Block| matches!(block.subject, Subject::Generic);
        let mut generic = block::all().iter().copied().filter(is_generic);
        let problem = match shape_of(&pointer) {
            Some((_, Shape::OnlyPointer | Shape::Shared)) => None,
            Some((_, Shape::Itself)) => {
                Some("its clone would be another manager; put it in an `Arc`")
            }
            // The type of a generic block is known only once one of its methods has been called.
            None if generic.any(|block| type_name::<P>().contains(block.name)) => None,
            None => Some(
                "it leads to no tracked manager; give it an `Arc` of the manager or of its lock, or a \
                 handle, and check that `track` is on in this build",
            ),
        };
        if let Some(problem) = problem {
            self.fail(Failure::Harness(Error::new(format_args!(
                "`scope.manage` cannot take the `{}` at {}: {problem}",
                short_type_name(type_name::<P>()),
                Location::caller()
            ))));
        }
        Building::by_the_test(self).keep(type_name::<P>(), pointer, DropOrder::Last);
        P::clone(&kept)
    }

    /// This test's open sessions with this type of id, on any manager, oldest first. Suspended ones
    /// count as open.
    #[must_use]
    pub fn sessions<Id: Clone + Eq + Hash + Debug + Send + Sync + 'static>(&self) -> Vec<Id> {
        if let Some(failure) = super::unit_only::blind_check(self) {
            self.fail(failure);
        }
        let mut sessions = Vec::new();
        for account in Account::all_of(self) {
            if account.books.id_type == TypeId::of::<Id>() {
                let pages = account.lock();
                let owned = pages.ledger.record(account.owner).owned();
                sessions.extend(owned.map(|session| (session.order, session.id.clone())));
            }
        }
        sessions.sort_by_key(|(order, _)| *order);
        sessions
            .into_iter()
            .map(|(_, id)| id.get::<Id>().clone())
            .collect()
    }
}
