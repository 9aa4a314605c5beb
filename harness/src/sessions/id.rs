//! A session's id without its type, so that this layer is compiled once, and not in every test binary.

use std::any::{Any, TypeId};
use std::borrow::Borrow;
use std::fmt::{self, Debug};
use std::hash::{BuildHasher, Hash, Hasher};
use std::marker::PhantomData;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

/// What an id must be.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a session's id",
    note = "an id is `Clone + Eq + Hash + Debug + Send + Sync`"
)]
pub trait SessionId: Clone + Eq + Hash + Debug + Send + Sync + 'static {}

impl<T: Clone + Eq + Hash + Debug + Send + Sync + 'static> SessionId for T {}

/// Ids of two types are never equal.
#[derive(Clone)]
pub struct Id {
    hash: u64,
    value: Arc<dyn Value>,
}

trait Value: Any + Debug + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: SessionId> Value for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl Id {
    pub fn new<T: SessionId>(value: T) -> Self {
        Self {
            hash: FxBuildHasher.hash_one(&value),
            value: Arc::new(value),
        }
    }

    /// # Panics
    ///
    /// If it has another type. Each ledger holds ids of one type, and only code for that type is given them.
    #[must_use]
    pub fn get<T: 'static>(&self) -> &T {
        let value: &dyn Any = &*self.value;
        value.downcast_ref().expect("an id has its books' type")
    }

    pub(crate) fn value_type(&self) -> TypeId {
        <dyn Any>::type_id(&*self.value)
    }
}

impl PartialEq for Id {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.value.equals(&*other.value)
    }
}

impl Eq for Id {}

impl Hash for Id {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

impl Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

/// What a table of ids is searched by: an [`Id`], or a [`Borrowed`] one.
pub(crate) trait Key {
    fn hash_value(&self) -> u64;
    fn as_id(&self) -> Option<&Id>;
    fn is(&self, id: &Id) -> bool;
}

/// An id of the type `T` in its borrowed form `Q`, such as a `str`.
pub(crate) struct Borrowed<'a, T, Q: ?Sized>(pub &'a Q, pub PhantomData<T>);

impl Key for Id {
    fn hash_value(&self) -> u64 {
        self.hash
    }

    fn as_id(&self) -> Option<&Id> {
        Some(self)
    }

    fn is(&self, id: &Id) -> bool {
        self == id
    }
}

impl<T: Borrow<Q> + 'static, Q: Eq + Hash + ?Sized> Key for Borrowed<'_, T, Q> {
    fn hash_value(&self) -> u64 {
        FxBuildHasher.hash_one(self.0)
    }

    fn as_id(&self) -> Option<&Id> {
        None
    }

    fn is(&self, id: &Id) -> bool {
        id.get::<T>().borrow() == self.0
    }
}

impl<'a> Borrow<dyn Key + 'a> for Id {
    fn borrow(&self) -> &(dyn Key + 'a) {
        self
    }
}

/// One of the two is the table's, and so is an [`Id`].
impl PartialEq for dyn Key + '_ {
    fn eq(&self, other: &Self) -> bool {
        match self.as_id() {
            Some(id) => other.is(id),
            None => other.as_id().is_some_and(|id| self.is(id)),
        }
    }
}

impl Eq for dyn Key + '_ {}

impl Hash for dyn Key + '_ {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash_value());
    }
}
