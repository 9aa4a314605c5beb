//! Finds a manager of a known type in a value of an unknown one, and borrows it.
//!
//! The value may be the manager, a `Mutex` or `RwLock` of std, parking_lot or tokio around it, or an
//! `Arc` or `&'static` of one of those.

use std::any::{Any, type_name};
use std::ops::{Deref, DerefMut};
use std::sync::{self, Arc, PoisonError};

use super::block::{Located, Shape};
use super::place::Place;
use crate::util::text::short_type_name;

pub enum Borrowed<'a, M> {
    Plain(&'a M),
    InArc(&'a Arc<M>),
    Locked(Box<dyn DerefMut<Target = M> + 'a>),
}

/// `shared_by` is set for a handle. It evaluates the `instance` expression.
pub fn locate<M: Any>(value: &dyn Any, shared_by: Option<fn(&M) -> Place>) -> Option<Located> {
    if let Some(shared_by) = shared_by {
        // A fixture that is the handle itself need not be `Sync`, so the harness keeps it in this lock.
        let lock = value.downcast_ref::<parking_lot::Mutex<M>>();
        let guard = lock.and_then(parking_lot::Mutex::try_lock);
        if let Some(handle) = guard.as_deref().or_else(|| unlocked(value)) {
            return Some(Located {
                place: shared_by(handle),
                shape: Shape::Shared,
                needs_lock: lock.is_some(),
            });
        }
    }
    if let Some(located) = place_of::<M>(value) {
        return Some(Located {
            needs_lock: false,
            ..located
        });
    }
    place_of::<sync::Mutex<M>>(value)
        .or_else(|| place_of::<sync::RwLock<M>>(value))
        .or_else(|| place_of::<parking_lot::Mutex<M>>(value))
        .or_else(|| place_of::<parking_lot::RwLock<M>>(value))
        .or_else(|| place_of::<tokio::sync::Mutex<M>>(value))
        .or_else(|| place_of::<tokio::sync::RwLock<M>>(value))
}

fn place_of<T: Any>(value: &dyn Any) -> Option<Located> {
    let place = Place::of(unlocked::<T>(value)?);
    let shape = match value.downcast_ref::<Arc<T>>() {
        Some(pointer) if Arc::strong_count(pointer) == 1 => Shape::OnlyPointer,
        None if value.is::<T>() => Shape::Itself,
        _ => Shape::Shared,
    };
    Some(Located {
        place,
        shape,
        needs_lock: true,
    })
}

/// Returns the manager that the value is or points to.
pub fn without_lock<M: Any>(value: &dyn Any) -> Result<&M, String> {
    unlocked(value).ok_or_else(|| format!("the harness holds no {}", name::<M>()))
}

fn unlocked<T: Any>(value: &dyn Any) -> Option<&T> {
    if let Some(pointer) = value.downcast_ref::<Arc<T>>() {
        return Some(pointer);
    }
    if let Some(reference) = value.downcast_ref::<&'static T>() {
        return Some(reference);
    }
    value.downcast_ref()
}

/// Takes the manager's lock, if it has one. A lock that a test's panic has poisoned is taken too, as
/// that test's sessions must still be closed.
pub async fn borrow<M: Any>(value: &dyn Any) -> Result<Borrowed<'_, M>, String> {
    if let Some(pointer) = value.downcast_ref() {
        return Ok(Borrowed::InArc(pointer));
    }
    let guard: Box<dyn DerefMut<Target = M>> = if let Some(lock) = unlocked::<sync::Mutex<M>>(value)
    {
        Box::new(lock.lock().unwrap_or_else(PoisonError::into_inner))
    } else if let Some(lock) = unlocked::<sync::RwLock<M>>(value) {
        Box::new(lock.write().unwrap_or_else(PoisonError::into_inner))
    } else if let Some(lock) = unlocked::<parking_lot::Mutex<M>>(value) {
        Box::new(lock.lock())
    } else if let Some(lock) = unlocked::<parking_lot::RwLock<M>>(value) {
        Box::new(lock.write())
    } else if let Some(lock) = unlocked::<tokio::sync::Mutex<M>>(value) {
        Box::new(lock.lock().await)
    } else if let Some(lock) = unlocked::<tokio::sync::RwLock<M>>(value) {
        Box::new(lock.write().await)
    } else {
        return without_lock(value).map(Borrowed::Plain);
    };
    Ok(Borrowed::Locked(guard))
}

impl<M> Borrowed<'_, M> {
    /// Returns the `self` for a method that takes `&mut self`.
    pub fn exclusive(&mut self) -> Result<&mut M, String> {
        match self {
            Self::Locked(guard) => Ok(guard),
            Self::Plain(_) | Self::InArc(_) => Err(format!(
                "that takes `&mut self`, and the harness holds the {} without a lock; \
                 give it a `Mutex` of the manager",
                name::<M>()
            )),
        }
    }

    /// Returns the `self` for a method that takes an `Arc`.
    pub fn arc(&self) -> Result<Arc<M>, String> {
        match self {
            Self::InArc(pointer) => Ok(Arc::clone(pointer)),
            Self::Plain(_) | Self::Locked(_) => Err(format!(
                "that takes `Arc<Self>`, and the harness holds the {} without one; \
                 give it an `Arc` of the manager",
                name::<M>()
            )),
        }
    }
}

impl<M> Deref for Borrowed<'_, M> {
    type Target = M;

    fn deref(&self) -> &M {
        match self {
            Self::Plain(manager) => manager,
            Self::InArc(pointer) => pointer,
            Self::Locked(guard) => guard,
        }
    }
}

fn name<M>() -> String {
    short_type_name(type_name::<M>())
}
