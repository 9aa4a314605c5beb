//! `#[session_test]`.

mod attribute;
mod expand;
mod invocation;
mod options;
mod validate;

pub(crate) use self::attribute::attribute;
