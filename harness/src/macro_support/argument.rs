//! Makes the argument of a close, or of `exists`, from the id that the harness has.

use std::any::type_name;
use std::borrow::Borrow;
use std::marker::PhantomData;
use std::ops::Deref;

use crate::util::text::short_type_name;

/// The harness is sure to call the method, so an id that does not convert is a compile error.
pub enum Required {}
/// It may never do so, as a proxy may close the sessions. Such an id is an error only at that call.
pub enum Optional {}

#[diagnostic::on_unimplemented(
    message = "teardown has a `{Id}`, and cannot make the `{T}` that this method takes",
    note = "add `cleanup = |manager, id| …` to `track`; for `exists`, name a method that takes the id"
)]
pub trait DoesWithout<Id, T: ?Sized> {}

impl<Id, T: ?Sized> DoesWithout<Id, T> for Optional {}

/// For a parameter `&T`: by `Borrow`, else by `AsRef`, else by `Deref`.
pub struct ByReference<'a, Id, T: ?Sized, Need>(ByAsRef<'a, Id, T, Need>);
pub struct ByAsRef<'a, Id, T: ?Sized, Need>(ByDeref<'a, Id, T, Need>);
pub struct ByDeref<'a, Id, T: ?Sized, Need>(NoReference<'a, Id, T, Need>);
pub struct NoReference<'a, Id, T: ?Sized, Need>(&'a Id, PhantomData<fn(&T, Need)>);

falls_back!(['a, Id, T: ?Sized, Need] ByReference<'a, Id, T, Need> => ByAsRef<'a, Id, T, Need>);
falls_back!(['a, Id, T: ?Sized, Need] ByAsRef<'a, Id, T, Need> => ByDeref<'a, Id, T, Need>);
falls_back!(['a, Id, T: ?Sized, Need] ByDeref<'a, Id, T, Need> => NoReference<'a, Id, T, Need>);

impl<'a, Id, T: ?Sized, Need> ByReference<'a, Id, T, Need> {
    pub fn new(id: &'a Id) -> Self {
        Self(ByAsRef(ByDeref(NoReference(id, PhantomData))))
    }
}

impl<'a, Id: Borrow<T>, T: ?Sized, Need> ByReference<'a, Id, T, Need> {
    pub fn get(&self) -> Result<&'a T, String> {
        Ok(Id::borrow(self.0.0.0.0))
    }
}

impl<'a, Id: AsRef<T>, T: ?Sized, Need> ByAsRef<'a, Id, T, Need> {
    pub fn get(&self) -> Result<&'a T, String> {
        Ok(Id::as_ref(self.0.0.0))
    }
}

impl<'a, Id: Deref<Target = T>, T: ?Sized, Need> ByDeref<'a, Id, T, Need> {
    pub fn get(&self) -> Result<&'a T, String> {
        Ok(Id::deref(self.0.0))
    }
}

impl<'a, Id, T: ?Sized, Need> NoReference<'a, Id, T, Need> {
    pub fn get(&self) -> Result<&'a T, String>
    where
        Need: DoesWithout<Id, T>,
    {
        Err(cannot_make::<T>())
    }
}

/// For a parameter `T`: by `Into`.
pub struct ByValue<'a, Id, T, Need>(NoValue<'a, Id, T, Need>);
pub struct NoValue<'a, Id, T, Need>(&'a Id, PhantomData<fn(T, Need)>);

falls_back!(['a, Id, T, Need] ByValue<'a, Id, T, Need> => NoValue<'a, Id, T, Need>);

impl<'a, Id, T, Need> ByValue<'a, Id, T, Need> {
    pub fn new(id: &'a Id) -> Self {
        Self(NoValue(id, PhantomData))
    }
}

impl<Id: Clone + Into<T>, T, Need> ByValue<'_, Id, T, Need> {
    pub fn get(&self) -> Result<T, String> {
        Ok(self.0.0.clone().into())
    }
}

impl<Id, T, Need> NoValue<'_, Id, T, Need> {
    pub fn get(&self) -> Result<T, String>
    where
        Need: DoesWithout<Id, T>,
    {
        Err(cannot_make::<T>())
    }
}

fn cannot_make<T: ?Sized>() -> String {
    format!(
        "the close takes a `{}`, which teardown cannot make from the id; add `cleanup = …` to `track`",
        short_type_name(type_name::<T>())
    )
}

/// For a function whose signature the macro cannot see: a clone if it takes the id by value, and
/// otherwise a reference. It may take the manager `M` first.
pub struct ForFunction<'a, Id, F, M>(AfterManager<'a, Id, F, M>);
pub struct AfterManager<'a, Id, F, M>(AfterLocked<'a, Id, F, M>);
pub struct AfterLocked<'a, Id, F, M>(Lent<'a, Id>, PhantomData<fn(F, &'a M)>);
pub struct Lent<'a, Id>(&'a Id);

falls_back!(['a, Id, F, M] ForFunction<'a, Id, F, M> => AfterManager<'a, Id, F, M>);
falls_back!(['a, Id, F, M] AfterManager<'a, Id, F, M> => AfterLocked<'a, Id, F, M>);
falls_back!(['a, Id, F, M] AfterLocked<'a, Id, F, M> => Lent<'a, Id>);

impl<'a, Id, F, M> ForFunction<'a, Id, F, M> {
    pub fn new(_: &F, id: &'a Id) -> Self {
        Self(AfterManager(AfterLocked(Lent(id), PhantomData)))
    }
}

impl<Id: Clone, F: FnOnce(Id) -> R, M, R> ForFunction<'_, Id, F, M> {
    #[must_use]
    pub fn get(&self) -> Id {
        self.0.0.0.0.clone()
    }
}

impl<'a, Id: Clone, F: FnOnce(&'a M, Id) -> R, M, R> AfterManager<'a, Id, F, M> {
    #[must_use]
    pub fn get(&self) -> Id {
        self.0.0.0.clone()
    }
}

impl<'a, Id: Clone, F: FnOnce(&'a mut M, Id) -> R, M, R> AfterLocked<'a, Id, F, M> {
    #[must_use]
    pub fn get(&self) -> Id {
        self.0.0.clone()
    }
}

impl<'a, Id> Lent<'a, Id> {
    #[must_use]
    pub fn get(&self) -> &'a Id {
        self.0
    }
}
