//! `#[session_test]`.

mod attribute;
mod expand;
mod invocation;
mod lost_cases;
mod module;
mod options;
mod renamed;
mod stacking;
mod unit_only;
mod validate;
mod variables;

pub(crate) use self::attribute::attribute;
