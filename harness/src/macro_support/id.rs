//! Gets an id from whatever an argument, a result or an `id` expression is.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};

/// Calls an `id` closure. With the one lifetime named, its result may borrow from its argument.
#[inline]
pub fn apply<'a, T: ?Sized, R>(value: &'a T, id_of: impl FnOnce(&'a T) -> R) -> R {
    id_of(value)
}

/// A type that is an id, or holds one. `Way` is inferred, and keeps the implementations apart.
pub trait HoldsId<Id, Way> {
    fn id(&self) -> Option<Id>;
}

pub enum Itself {}
pub enum Owned {}
pub struct Inside<Way>(Way);

impl<Id: Clone> HoldsId<Id, Itself> for Id {
    #[inline]
    fn id(&self) -> Option<Id> {
        Some(self.clone())
    }
}

impl<Id: for<'a> From<&'a str>> HoldsId<Id, Owned> for str {
    #[inline]
    fn id(&self) -> Option<Id> {
        Some(self.into())
    }
}

impl HoldsId<PathBuf, Owned> for Path {
    fn id(&self) -> Option<PathBuf> {
        Some(self.into())
    }
}

impl<T: Clone> HoldsId<Vec<T>, Owned> for [T] {
    fn id(&self) -> Option<Vec<T>> {
        Some(self.into())
    }
}

impl<Id, Way, T: HoldsId<Id, Way> + ?Sized> HoldsId<Id, Inside<Way>> for &T {
    #[inline]
    fn id(&self) -> Option<Id> {
        T::id(self)
    }
}

impl<Id, Way, T: HoldsId<Id, Way> + ?Sized> HoldsId<Id, Inside<Way>> for &mut T {
    fn id(&self) -> Option<Id> {
        T::id(self)
    }
}

impl<Id, Way, T: HoldsId<Id, Way>> HoldsId<Id, Inside<Way>> for Option<T> {
    fn id(&self) -> Option<Id> {
        T::id(self.as_ref()?)
    }
}

/// An entry of a map, or an id that comes with a handle.
impl<Id, Way, K: HoldsId<Id, Way>, V> HoldsId<Id, Inside<Way>> for (K, V) {
    fn id(&self) -> Option<Id> {
        K::id(&self.0)
    }
}

/// The last resort, whose absence is the error that the user reads.
#[diagnostic::on_unimplemented(
    message = "cannot get an id of type `{Id}` from `{Self}`",
    note = "say where the id is: `#[creates(id = |value| …)]`, `#[closes(id = …)]` or `#[lists(id = |item| …)]`; in `track`, `creates(method, id = |value| …)`"
)]
pub trait IntoId<Id> {
    fn to_id(&self) -> Id;
}

#[diagnostic::do_not_recommend]
impl<Id, T: Clone + Into<Id>> IntoId<Id> for T {
    fn to_id(&self) -> Id {
        self.clone().into()
    }
}

/// The ways to an id, in the order in which they are tried: `HoldsId`, then through a `String`,
/// through `AsRef<str>`, through `AsRef<Path>`, and last through `Into`.
pub struct IdOf<'a, Id, T: ?Sized, Way>(ViaString<'a, Id, T, Way>);
pub struct ViaString<'a, Id, T: ?Sized, Way>(ViaStr<'a, Id, T, Way>);
pub struct ViaStr<'a, Id, T: ?Sized, Way>(ViaPath<'a, Id, T, Way>);
pub struct ViaPath<'a, Id, T: ?Sized, Way>(ViaInto<'a, Id, T, Way>);
pub struct ViaInto<'a, Id, T: ?Sized, Way>(&'a T, PhantomData<fn() -> (Id, Way)>);

falls_back!(['a, Id, T: ?Sized, Way] IdOf<'a, Id, T, Way> => ViaString<'a, Id, T, Way>);
falls_back!(['a, Id, T: ?Sized, Way] ViaString<'a, Id, T, Way> => ViaStr<'a, Id, T, Way>);
falls_back!(['a, Id, T: ?Sized, Way] ViaStr<'a, Id, T, Way> => ViaPath<'a, Id, T, Way>);
falls_back!(['a, Id, T: ?Sized, Way] ViaPath<'a, Id, T, Way> => ViaInto<'a, Id, T, Way>);

impl<'a, Id, T: ?Sized, Way> IdOf<'a, Id, T, Way> {
    #[inline]
    pub fn new(value: &'a T) -> Self {
        Self(ViaString(ViaStr(ViaPath(ViaInto(value, PhantomData)))))
    }
}

impl<Id, T: HoldsId<Id, Way> + ?Sized, Way> IdOf<'_, Id, T, Way> {
    #[inline]
    #[must_use]
    pub fn get(&self) -> Option<Id> {
        T::id(self.0.0.0.0.0)
    }
}

impl<Id: From<String>, T: HoldsId<String, Way> + ?Sized, Way> ViaString<'_, Id, T, Way> {
    #[must_use]
    pub fn get(&self) -> Option<Id> {
        T::id(self.0.0.0.0).map(Id::from)
    }
}

impl<Id: for<'a> From<&'a str>, T: AsRef<str> + ?Sized> ViaStr<'_, Id, T, Owned> {
    #[must_use]
    pub fn get(&self) -> Option<Id> {
        Some(self.0.0.0.as_ref().into())
    }
}

impl<Id: for<'a> From<&'a Path>, T: AsRef<Path> + ?Sized> ViaPath<'_, Id, T, Owned> {
    #[must_use]
    pub fn get(&self) -> Option<Id> {
        Some(self.0.0.as_ref().into())
    }
}

impl<Id, T: ?Sized> ViaInto<'_, Id, T, Owned> {
    #[must_use]
    pub fn get(&self) -> Option<Id>
    where
        T: IntoId<Id>,
    {
        Some(self.0.to_id())
    }
}
