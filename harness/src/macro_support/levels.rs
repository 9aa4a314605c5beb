//! Follows a value that may lead to a manager through its pointers, and a handle's `instance` through its `Arc`.

use std::any::Any;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use crate::sessions::{Level, Place};

pub struct Follow<'a, T: ?Sized>(NoPointer<'a, T>);
pub struct NoPointer<'a, T: ?Sized>(&'a T);

falls_back!(['a, T: ?Sized] Follow<'a, T> => NoPointer<'a, T>);

impl<'a, T: ?Sized> Follow<'a, T> {
    #[inline]
    pub fn new(value: &'a T) -> Self {
        Self(NoPointer(value))
    }
}

impl<'a, T: Deref + ?Sized> Follow<'a, T> {
    #[inline]
    pub fn target(&self) -> &'a T::Target {
        self.0.0
    }
}

impl<'a, T: Any> Follow<'a, T> {
    #[inline]
    pub fn level(&self, is_pointer: bool) -> Level<'a> {
        Level {
            place: Place::of(self.0.0),
            value: Some(self.0.0),
            is_pointer,
        }
    }
}

/// A type whose own address says nothing of what it leads to.
pub trait PlainPointer {}

impl<T: ?Sized> PlainPointer for &T {}
impl<T: ?Sized> PlainPointer for Arc<T> {}
impl<T: ?Sized> PlainPointer for Box<T> {}

impl<T: PlainPointer> Follow<'_, T> {
    #[inline]
    pub fn is_pointer(&self) -> bool {
        true
    }
}

// `instance = &self.inner` would name one clone's own pointer, which nobody means. Unlike `target`,
// `pointee` follows no `Deref` of the user's, which may lead to something that instances share.

impl<'a, T: ?Sized> Follow<'a, Arc<T>> {
    #[inline]
    pub fn pointee(&self) -> &'a T {
        self.0.0
    }
}

impl<'a, T: ?Sized> Follow<'a, Rc<T>> {
    #[inline]
    pub fn pointee(&self) -> &'a T {
        self.0.0
    }
}

impl<'a, T: ?Sized> Follow<'a, &T> {
    #[inline]
    pub fn pointee(&self) -> &'a T {
        self.0.0
    }
}

impl<'a, T: ?Sized> NoPointer<'a, T> {
    #[inline]
    pub fn target(&self) -> &'a T {
        self.0
    }

    #[inline]
    pub fn level(&self, is_pointer: bool) -> Level<'a> {
        Level {
            place: Place::of(self.0),
            value: None,
            is_pointer,
        }
    }

    #[inline]
    pub fn is_pointer(&self) -> bool {
        false
    }

    #[inline]
    pub fn pointee(&self) -> &'a T {
        self.0
    }
}
