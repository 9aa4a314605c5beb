//! `#[track]`.
//!
//! `parse` gives each method the roles that the attribute names it for, `validate` has the rules,
//! and `expand` puts the stages of a [`call`](crate::call) around those methods' own bodies.

mod attribute;
mod conversions;
mod expand;
mod model;
mod parse;
mod validate;

pub(crate) use self::attribute::attribute;
