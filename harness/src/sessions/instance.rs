//! One manager: its books, and the values through which the harness holds it.

use std::any::{Any, TypeId};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::block::{self, Block};
use super::books::Books;
use super::place::{Level, Levels, Place};
use crate::fixtures::shared::{SharedFixture, Value};
use crate::scope::Scope;

/// An instance with a holder is *named*. One without is known only to the test that calls it.
#[derive(Default)]
pub(crate) struct Instance {
    /// Oldest first. The registry adds and removes them.
    pub(super) holders: Mutex<Vec<Arc<Holder>>>,
    kinds: Mutex<Vec<Kind>>,
    /// Whether it has ever had a holder that outlives tests.
    is_shared: AtomicBool,
    /// Set by `#[shared(allow_strays)]`.
    pub allows_strays: AtomicBool,
}

/// A value that leads to an instance, and keeps it alive.
pub(crate) struct Holder {
    pub pointer: Pointer,
    pub keeper: Keeper,
    /// Every address by which a tracked method may know the instance.
    pub places: Mutex<Vec<Place>>,
    /// The `View` of a proxy, whose type belongs to a higher module.
    pub view: OnceLock<Arc<dyn Any + Send + Sync>>,
}

/// Who has given a holder to the harness.
pub(crate) enum Keeper {
    /// `shared = …`, or nobody for functions. Every test holds it.
    Process,
    /// A shared fixture or proxy. The tests that take it hold it.
    Fixture(&'static SharedFixture),
    /// A proxy of one test.
    Proxy(Scope),
    /// `scope.manage`, or a fixture of one test. `is_sole` says that nothing else led to it then.
    Test { scope: Scope, is_sole: bool },
}

/// Any value, and the way to what it derefs to.
#[derive(Clone)]
pub struct Pointer(Arc<dyn Follow>);

trait Follow: Send + Sync {
    fn levels(&self) -> Levels<'_>;
}

/// Nearly always a manager has one kind of session for each type of id. It has two if two declarations
/// close through different methods, as for a chat's rooms and its users.
struct Kind {
    /// The names by which a declaration is known to mean this kind. It is empty until one has any.
    marks: Vec<&'static str>,
    books: Arc<Books>,
}

impl Pointer {
    pub(crate) fn new<T: Send + Sync + 'static>(
        value: Arc<T>,
        levels: fn(&T) -> Levels<'_>,
    ) -> Self {
        struct Followed<T> {
            value: Arc<T>,
            levels: fn(&T) -> Levels<'_>,
        }

        impl<T: Send + Sync> Follow for Followed<T> {
            fn levels(&self) -> Levels<'_> {
                (self.levels)(&self.value)
            }
        }

        Self(Arc::new(Followed { value, levels }))
    }

    /// Returns a pointer to the value of `shared = …`. If that is lazy, it starts now.
    pub fn started<T: Send + Sync + 'static>(value: T, levels: fn(&T) -> Levels<'_>) -> Self {
        let pointer = Self::new(Arc::new(value), levels);
        pointer.levels();
        pointer
    }

    /// Returns a pointer whose `Deref` is not followed, as its type is not known here.
    pub(crate) fn unfollowed(value: Value) -> Self {
        Self::new(Arc::new(value), |value| {
            [Level {
                place: Place::of(value),
                value: Some(&**value),
                is_pointer: false,
            }; 4]
        })
    }

    /// This runs the user's `Deref`.
    pub(crate) fn levels(&self) -> Levels<'_> {
        self.0.levels()
    }
}

impl Holder {
    pub fn is_held_by(&self, test: &Scope) -> bool {
        match &self.keeper {
            Keeper::Process => true,
            Keeper::Fixture(fixture) => fixture.is_held_by(test),
            Keeper::Proxy(scope) | Keeper::Test { scope, .. } => scope.is(test),
        }
    }

    /// Whether the block may be for the manager.
    pub fn is_for(&self, block: &Block) -> bool {
        self.places
            .lock()
            .iter()
            .any(|place| block.may_be_for(place))
    }

    /// Returns a block with this type of id whose manager may be the one that is held.
    pub fn block(&self, id_type: TypeId) -> Option<&'static Block> {
        let mut blocks = block::all().iter().copied();
        blocks.find(|block| block.has_id(id_type) && self.is_for(block))
    }

    pub fn is_tracked(&self, id_type: TypeId) -> bool {
        self.block(id_type).is_some()
    }
}

impl Instance {
    pub fn is_shared(&self) -> bool {
        self.is_shared.load(Ordering::SeqCst)
    }

    pub(super) fn add_holder(&self, holder: &Arc<Holder>) {
        if matches!(holder.keeper, Keeper::Process | Keeper::Fixture(_)) {
            self.is_shared.store(true, Ordering::SeqCst);
        }
        self.holders.lock().push(Arc::clone(holder));
    }

    pub fn is_named(&self) -> bool {
        !self.holders.lock().is_empty()
    }

    /// Whether a value at `place` has the type of this instance.
    pub fn may_hold(&self, place: &Place) -> bool {
        let is_like_it = |own: &Place| own.content_type() == place.type_name;
        let holders = self.holders.lock();
        holders
            .iter()
            .any(|holder| holder.places.lock().iter().any(is_like_it))
    }

    pub fn holders(&self) -> Vec<Arc<Holder>> {
        self.holders.lock().clone()
    }

    pub fn is_held_by(&self, test: &Scope) -> bool {
        // A test's own holder is most likely among the newest.
        self.holders
            .lock()
            .iter()
            .rev()
            .any(|holder| holder.is_held_by(test))
    }

    /// Whether a value at `place` is this instance.
    pub fn is_at(&self, place: &Place) -> bool {
        let is_it = |own: &Place| own.is(place) || own.is_lock_around(place);
        let holders = self.holders.lock();
        holders
            .iter()
            .any(|holder| holder.places.lock().iter().any(is_it))
    }

    pub fn all_books(&self) -> Vec<Arc<Books>> {
        let kinds = self.kinds.lock();
        kinds.iter().map(|kind| Arc::clone(&kind.books)).collect()
    }

    /// Returns the books that a block's methods write in.
    pub fn books_of_block(&self, block: &'static Block, id_type: TypeId) -> Arc<Books> {
        self.books(block.name, id_type, block.closes, block.is_own_kind)
    }

    /// Returns the books for the kind of session that `marks` stand for.
    ///
    /// Those are the books that have one of the marks, and otherwise the first. But a declaration that
    /// `is_own_kind` stays out of books whose marks are all different.
    pub fn books(
        &self,
        name: &'static str,
        id_type: TypeId,
        marks: &[&'static str],
        is_own_kind: bool,
    ) -> Arc<Books> {
        let is_own_kind = is_own_kind && !marks.is_empty();
        let mut kinds = self.kinds.lock();
        let mut chosen = None;
        for (position, kind) in kinds.iter().enumerate() {
            if kind.books.id_type != id_type {
                continue;
            }
            if kind.marks.iter().any(|mark| marks.contains(mark)) {
                chosen = Some(position);
                break;
            }
            if chosen.is_none() && (kind.marks.is_empty() || !is_own_kind) {
                chosen = Some(position);
            }
        }
        let position = chosen.unwrap_or_else(|| {
            kinds.push(Kind {
                marks: Vec::new(),
                books: Books::new(name, id_type),
            });
            kinds.len() - 1
        });
        let kind = &mut kinds[position];
        if is_own_kind && kind.marks.is_empty() {
            kind.marks = marks.to_vec();
        }
        Arc::clone(&kind.books)
    }
}
