//! What a test's signature and its other attributes must be like.

use syn::Attribute;

use super::lost_cases;
use super::stacking::{self, is_from};
use crate::errors::{Errors, error_at};
use crate::function::{Function, is_named};

/// Fails, with every reason, if the function cannot be made into a test.
pub(super) fn function(function: &Function) -> syn::Result<()> {
    let sig = &function.sig;
    let mut errors = Errors::default();
    for attr in &function.attrs {
        errors.ok(other_attribute(attr));
    }
    // Ours has already moved below that attribute, so the compiler could not resolve it.
    if stacking::has_case_maker(function) {
        errors.at(
            &sig.ident,
            "the macro that makes this test's cases has not run; import it",
        );
    }
    errors.ok(lost_cases::check(function));
    if function.body.is_none() {
        errors.at(sig, "a test needs a body");
    }
    if !sig.generics.params.is_empty() {
        errors.at(
            &sig.generics,
            "a test cannot be generic; call a generic function from it",
        );
    }
    if let Some(receiver) = sig.receiver() {
        errors.at(
            receiver,
            "a test cannot take `self`; its parameters are fixtures",
        );
    }
    errors.into_result()
}

fn other_attribute(attr: &Attribute) -> syn::Result<()> {
    if is_from(attr, "tokio") && is_named(attr, "test") {
        let message = "`#[session_test]` replaces `#[tokio::test]`, and takes the same options; \
                       remove this";
        return error_at(attr, message);
    }
    if is_named(attr, "session_test") || is_from(attr, "session_test") {
        return error_at(
            attr,
            "`#[session_test]` is given twice; put all its options in one",
        );
    }
    Ok(())
}
