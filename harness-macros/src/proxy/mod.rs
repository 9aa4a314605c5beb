//! `#[session_proxy]`.
//!
//! | Stage | Files |
//! |---|---|
//! | Parse into the `model` | `parse` and `roles` |
//! | Validate | `validate` has the rules, and `prune` takes out what breaks one |
//! | Expand | `expand` joins `declaration`, `hooks`, `fixture`, `lookup` and each `method` |
//!
//! A `method` is the stages of a [`call`](crate::call) around the user's body or a `forward`.

mod attribute;
mod declaration;
mod eager;
mod expand;
mod fixture;
mod forward;
mod hooks;
mod invoke;
mod lookup;
mod method;
mod model;
mod parse;
mod prune;
mod roles;
mod validate;

pub(crate) use self::attribute::attribute;
