//! `#[session_test]`.

mod attribute;
mod expand;
mod invocation;
mod lost_cases;
mod options;
mod stacking;
mod validate;

pub(crate) use self::attribute::attribute;
