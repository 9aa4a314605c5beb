//! Checks at compile time that a `shared` expression leads to its block's manager.

use std::marker::PhantomData;
use std::sync;

use super::levels::Follow;

/// The manager `M`, or a lock that the harness can take around it.
pub trait Holds<M> {}

impl<M> Holds<M> for M {}
impl<M> Holds<M> for sync::Mutex<M> {}
impl<M> Holds<M> for sync::RwLock<M> {}
impl<M> Holds<M> for parking_lot::Mutex<M> {}
impl<M> Holds<M> for parking_lot::RwLock<M> {}
impl<M> Holds<M> for tokio::sync::Mutex<M> {}
impl<M> Holds<M> for tokio::sync::RwLock<M> {}

/// Looks for `M` in one level of the value.
pub struct Seek<M, T: ?Sized>(NotThere, PhantomData<fn(&M, &T)>);
pub struct NotThere;

falls_back!([M, T: ?Sized] Seek<M, T> => NotThere);

pub struct Found;
pub struct Missing;

impl<M, T: ?Sized> Seek<M, T> {
    #[must_use]
    pub fn at(_: &Follow<'_, T>) -> Self {
        Self(NotThere, PhantomData)
    }
}

impl<M, T: Holds<M>> Seek<M, T> {
    pub fn or<Earlier>(&self, _: Earlier) -> Found {
        Found
    }
}

impl NotThere {
    pub fn or<Earlier>(&self, earlier: Earlier) -> Earlier {
        earlier
    }
}

#[diagnostic::on_unimplemented(
    message = "this does not lead to a `{M}`",
    label = "`shared` needs the one manager of the process",
    note = "give a reference to it, or to its `Mutex` or `RwLock`, like `shared = &MANAGER`; \
            for a `OnceLock`, call the function that fills it"
)]
pub trait LeadsTo<M> {}

#[diagnostic::do_not_recommend]
impl<M> LeadsTo<M> for Found {}

pub fn require_manager<M, Search: LeadsTo<M>>(_: Search) {}
