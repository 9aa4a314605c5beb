//! What a test's signature and its other attributes must be like.

use syn::Attribute;

use crate::errors::{Errors, error_at};
use crate::function::{Function, is_named};

/// Fails, with every reason, if the function cannot be made into a test.
pub(super) fn function(function: &Function) -> syn::Result<()> {
    let sig = &function.sig;
    let mut errors = Errors::default();
    for attr in &function.attrs {
        errors.ok(other_attribute(attr));
    }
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
    let is_from = |krate| {
        attr.path()
            .segments
            .first()
            .is_some_and(|segment| segment.ident == krate)
    };
    if is_named(attr, "rstest") {
        let message = "`#[rstest]` must come first; put `#[session_test::test]` below it, \
                       and `#[ignore]` on each fixture parameter";
        return error_at(attr, message);
    }
    if is_from("tokio") && is_named(attr, "test") {
        let message = "`#[session_test]` replaces `#[tokio::test]`, and takes the same options; \
                       remove this";
        return error_at(attr, message);
    }
    if is_named(attr, "session_test") || is_from("session_test") {
        return error_at(
            attr,
            "`#[session_test]` is given twice; put all its options in one",
        );
    }
    Ok(())
}
