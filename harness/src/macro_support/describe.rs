//! Finds the best text for an error of any type: its sources, else `Display`, else `Debug`, else
//! the name of the type.

use std::any::type_name;
use std::error::Error;
use std::fmt::{Debug, Display};

use crate::util::error::with_sources;

pub struct Describe<E>(Displayed<E>);
pub struct Displayed<E>(Debugged<E>);
pub struct Debugged<E>(Named<E>);
pub struct Named<E>(E);

falls_back!([E] Describe<E> => Displayed<E>);
falls_back!([E] Displayed<E> => Debugged<E>);
falls_back!([E] Debugged<E> => Named<E>);

impl<E> Describe<E> {
    pub fn new(error: E) -> Self {
        Self(Displayed(Debugged(Named(error))))
    }
}

impl<E: Error> Describe<E> {
    pub fn text(&self) -> String {
        with_sources(&self.0.0.0.0)
    }
}

impl<E: Display> Displayed<E> {
    /// The alternate form is how anyhow and eyre show their context.
    pub fn text(&self) -> String {
        format!("{:#}", self.0.0.0)
    }
}

impl<E: Debug> Debugged<E> {
    pub fn text(&self) -> String {
        format!("{:?}", self.0.0)
    }
}

impl<E> Named<E> {
    pub fn text(&self) -> String {
        format!("an error of type `{}`", type_name::<E>())
    }
}
