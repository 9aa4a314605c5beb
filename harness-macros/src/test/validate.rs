//! What a test's signature and its other attributes must be like.

use syn::FnArg;

use crate::errors::Errors;
use crate::function::{Function, is_named};

/// Whether the function can be made into a test.
pub(super) fn signature(function: &Function, errors: &mut Errors) -> bool {
    let Function {
        attrs, sig, body, ..
    } = function;
    let mut is_valid = true;
    let mut refuse = |tokens: &dyn quote::ToTokens, message| {
        errors.at(tokens, message);
        is_valid = false;
    };
    for attr in attrs {
        let starts_with = |name| {
            attr.path()
                .segments
                .first()
                .is_some_and(|segment| segment.ident == name)
        };
        if is_named(attr, "rstest") {
            refuse(
                attr,
                "`#[rstest]` must come first; put `#[session_test::test]` below it, and `#[ignore]` on each fixture parameter",
            );
        } else if starts_with("tokio") && is_named(attr, "test") {
            refuse(
                attr,
                "`#[session_test]` replaces `#[tokio::test]`, and takes the same options; remove this",
            );
        } else if is_named(attr, "session_test") || starts_with("session_test") {
            refuse(
                attr,
                "`#[session_test]` is given twice; put all its options in one",
            );
        }
    }
    if body.is_none() {
        refuse(sig, "a test needs a body");
    }
    if !sig.generics.params.is_empty() {
        refuse(
            &sig.generics,
            "a test cannot be generic; call a generic function from it",
        );
    }
    if let Some(receiver @ FnArg::Receiver(_)) = sig.inputs.first() {
        refuse(
            receiver,
            "a test cannot take `self`; its parameters are fixtures",
        );
    }
    is_valid
}
