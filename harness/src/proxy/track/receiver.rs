//! Decides whether the `self` of a tracked method is a proxy's manager.
//!
//! Both are alive while they are compared, so an address cannot have been reused. But a value shares
//! its address with its first field, so the types must agree as well. They are compared by name, as
//! a generic `Self` may borrow, and then has no `TypeId`.

use std::any::{Any, type_name};
use std::ptr;

use crate::proxy::ledger::CloseKind;

/// Where a value is, and what it is.
#[derive(Clone, Copy)]
pub struct Place {
    address: usize,
    size: usize,
    align: usize,
    type_name: &'static str,
}

/// A proxy's manager, or something that it derefs to.
#[derive(Clone, Copy)]
pub struct Level<'a> {
    pub place: Place,
    /// `None` if it is unsized.
    pub value: Option<&'a dyn Any>,
}

/// The manager and the next three things down, as in `&'static LazyLock<Arc<Manager>>`. The last
/// that is no pointer fills the rest.
pub type Levels<'a> = [Level<'a>; 4];

/// The name and kind of each `#[closes]` method.
pub type DeclaredCloses = &'static [(&'static str, CloseKind)];

/// A proxy's manager, with its type erased.
pub(crate) trait AnyManager: Send + Sync {
    fn levels(&self) -> Levels<'_>;
    /// Returns the places of the levels. They never change, so they are worked out once.
    fn places(&self) -> &[Place];
    fn closes(&self) -> DeclaredCloses;
}

/// The `self` of a tracked method.
#[derive(Clone, Copy)]
pub struct Receiver {
    itself: Place,
    shared: Option<Shared>,
}

/// What the clones of a handle share, as `instance = …` names it.
#[derive(Clone, Copy)]
struct Shared {
    place: Place,
    /// Evaluates that expression on another value, if it has the handle's type.
    of: fn(&dyn Any) -> Option<Place>,
}

/// How a manager has the receiver.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Containment {
    Directly,
    /// In a mutex, which the caller has therefore locked.
    InLock,
}

impl Place {
    #[inline]
    pub fn of<T: ?Sized>(value: &T) -> Self {
        Self {
            address: ptr::from_ref(value).addr(),
            size: size_of_val(value),
            align: align_of_val(value),
            type_name: type_name::<T>(),
        }
    }

    /// Returns the places of the levels, each once.
    pub(crate) fn of_levels(levels: &Levels<'_>) -> Vec<Self> {
        let mut places: Vec<Self> = Vec::new();
        for Level { place, .. } in levels {
            if places
                .last()
                .is_none_or(|last| last.type_name != place.type_name)
            {
                places.push(*place);
            }
        }
        places
    }

    #[inline]
    fn is(&self, other: &Self) -> bool {
        if self.size != other.size {
            return false;
        }
        if self.address == other.address {
            return ptr::eq(self.type_name, other.type_name)
                || self.type_name == other.type_name
                || self.is_dyn()
                || other.is_dyn();
        }
        // Values without a size have no identity, and no state to tell them apart.
        self.size == 0 && self.type_name == other.type_name
    }

    fn is_dyn(&self) -> bool {
        self.type_name.starts_with("dyn ")
    }

    fn end(&self) -> usize {
        self.address + self.size
    }

    /// Whether this is a lock, of any crate, with `value` in it.
    ///
    /// To look inside would be to lock it, which the caller may have done. So the type's name has
    /// to say that `value` is its whole content, and not one field of that.
    #[inline]
    fn is_lock_around(&self, value: &Self) -> bool {
        if value.address < self.address || value.end() > self.end() {
            return false;
        }
        let Some(content) = content_of_lock(self.type_name) else {
            return false;
        };
        if content.starts_with("dyn ") {
            // What is unsized comes last.
            return self.end() - value.end() < self.align;
        }
        content == value.type_name
            || argument_of("core::option::Option", content) == Some(value.type_name)
    }
}

/// Returns the name of `T`, given that of a `Mutex<T>` or `RwLock<T>`.
fn content_of_lock(type_name: &str) -> Option<&str> {
    let (path, _) = type_name.split_once('<')?;
    if !path.ends_with("Mutex") && !path.ends_with("RwLock") {
        return None;
    }
    let arguments = argument_of(path, type_name)?;
    // parking_lot's are `lock_api::Mutex<RawMutex, T>`.
    if path.starts_with("lock_api::") {
        return Some(arguments.split_once(", ")?.1);
    }
    Some(arguments)
}

/// Returns what stands in the angle brackets of `path<…>`.
fn argument_of<'a>(path: &str, type_name: &'a str) -> Option<&'a str> {
    let brackets = type_name.strip_prefix(path)?;
    brackets.strip_prefix('<')?.strip_suffix('>')
}

impl Receiver {
    #[inline]
    pub fn new<T: ?Sized>(this: &T) -> Self {
        Self {
            itself: Place::of(this),
            shared: None,
        }
    }

    /// `shared_by` evaluates the `instance` expression on a `T`, and gives `None` for other types.
    #[inline]
    pub fn of_handle<T: Any>(this: &T, shared_by: fn(&dyn Any) -> Option<Place>) -> Self {
        let shared = shared_by(this).map(|place| Shared {
            place,
            of: shared_by,
        });
        Self {
            itself: Place::of(this),
            shared,
        }
    }

    #[inline]
    pub(super) fn find_in(&self, manager: &dyn AnyManager) -> Option<Containment> {
        for place in manager.places() {
            if place.is(&self.itself) {
                return Some(Containment::Directly);
            }
            if place.is_lock_around(&self.itself) {
                return Some(Containment::InLock);
            }
        }
        let shared = self.shared.as_ref()?;
        for level in manager.levels() {
            let theirs = level.value.and_then(shared.of).unwrap_or(level.place);
            if theirs.is(&shared.place) {
                return Some(Containment::Directly);
            }
        }
        None
    }
}
