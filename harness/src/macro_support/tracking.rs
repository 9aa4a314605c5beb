//! What a tracked method has to know of its own types.

use std::fmt::{Debug, Display};
use std::marker::PhantomData;

use crate::sessions::Refused;

/// Refuses a `Clone` type that does not say what its clones share.
pub struct Cloneable<T: ?Sized>(NotCloneable, PhantomData<fn(&T)>);
pub struct NotCloneable;

falls_back!([T: ?Sized] Cloneable<T> => NotCloneable);

#[diagnostic::on_unimplemented(
    message = "`{Self}` is `Clone`, so `track` cannot tell which values are one manager",
    label = "a call on a clone would not be recorded",
    note = "name what the clones share, like `track(instance = &*self.inner, …)`; \
            if they share nothing, write `instance = self`"
)]
pub trait NamesItsInstance {}

impl<T: ?Sized> Cloneable<T> {
    pub const NEW: Self = Self(NotCloneable, PhantomData);
}

impl<T: Clone> Cloneable<T> {
    pub fn refuse(&self)
    where
        T: NamesItsInstance,
    {
    }
}

impl NotCloneable {
    #[inline]
    pub fn refuse(&self) {}
}

/// Gives the text of an `owner` expression: by `Display`, else as bytes, else by `Debug`.
pub struct TextOf<'a, T: ?Sized>(AsBytes<'a, T>);
pub struct AsBytes<'a, T: ?Sized>(AsDebug<'a, T>);
pub struct AsDebug<'a, T: ?Sized>(&'a T);

falls_back!(['a, T: ?Sized] TextOf<'a, T> => AsBytes<'a, T>);
falls_back!(['a, T: ?Sized] AsBytes<'a, T> => AsDebug<'a, T>);

#[diagnostic::on_unimplemented(
    message = "`owner` needs text, and `{Self}` has none",
    note = "give it a value that is `Display`, `Debug` or bytes, like `owner = request.user`"
)]
pub trait HasText: Debug {}

#[diagnostic::do_not_recommend]
impl<T: Debug + ?Sized> HasText for T {}

impl<'a, T: ?Sized> TextOf<'a, T> {
    pub fn new(value: &'a T) -> Self {
        Self(AsBytes(AsDebug(value)))
    }
}

impl<T: Display + ?Sized> TextOf<'_, T> {
    pub fn text(&self) -> String {
        self.0.0.0.to_string()
    }
}

impl<T: AsRef<[u8]> + ?Sized> AsBytes<'_, T> {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.0.0.as_ref()).into_owned()
    }
}

impl<T: ?Sized> AsDebug<'_, T> {
    pub fn text(&self) -> String
    where
        T: HasText,
    {
        format!("{:?}", self.0)
    }
}

/// Makes up the result of a call that was refused: `Ok` of a default, else a default.
pub struct StandIn<R>(ByDefault<R>);
pub struct ByDefault<R>(NoStandIn<R>);
pub struct NoStandIn<R>(PhantomData<fn() -> R>);

falls_back!([R] StandIn<R> => ByDefault<R>);
falls_back!([R] ByDefault<R> => NoStandIn<R>);

impl<R> StandIn<R> {
    pub const NEW: Self = Self(ByDefault(NoStandIn(PhantomData)));
}

impl<T: Default, E> StandIn<Result<T, E>> {
    #[inline]
    pub fn is_possible(&self) -> bool {
        true
    }

    pub fn after(&self, refused: Refused) -> Result<T, E> {
        refused.spare_caller();
        Ok(T::default())
    }
}

impl<R: Default> ByDefault<R> {
    #[inline]
    pub fn is_possible(&self) -> bool {
        true
    }

    pub fn after(&self, refused: Refused) -> R {
        refused.spare_caller();
        R::default()
    }
}

impl<R> NoStandIn<R> {
    #[inline]
    pub fn is_possible(&self) -> bool {
        false
    }

    pub fn after(&self, refused: Refused) -> R {
        refused.stop_caller()
    }
}

/// Gives an `impl Into<T>` argument that type again, after it has been converted in order to be read.
#[inline]
pub fn convertible<T>(value: T) -> impl Into<T> {
    value
}
