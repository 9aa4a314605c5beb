//! The rules that a tracked method must keep.

use syn::{ReceiverKind, Signature};

use super::model::{Block, methods_mut};
use crate::call::{self, roles::Roles};
use crate::errors::{Errors, error_at};
use crate::types;

/// Takes the roles off each method that breaks a rule, so that it stays as it was written.
pub(super) fn prune(block: &mut Block, errors: &mut Errors) {
    let is_handle = block.instance.is_some();
    for method in methods_mut(&mut block.items) {
        if method.roles.is_empty() {
            continue;
        }
        if errors.fails(signature(&method.function.sig, is_handle)) {
            method.roles = Roles::default();
        }
        call::validate::prune(method, errors);
    }
}

fn signature(sig: &Signature, is_handle: bool) -> syn::Result<()> {
    if let Some(constness) = &sig.constness {
        return error_at(constness, "a tracked method cannot be `const`; remove this");
    }
    let Some(receiver) = sig.receiver() else {
        let message = "a tracked method takes `&self` or `&mut self`, \
                       which is how it knows its manager";
        return error_at(&sig.ident, message);
    };
    let is_owned = match &receiver.kind {
        ReceiverKind::Reference(..) => false,
        ReceiverKind::Typed(_, ty) => types::last_segment(ty)
            .is_some_and(|segment| segment.ident == "Self" || segment.ident == "Box"),
        _ => true,
    };
    if is_owned && !is_handle {
        let message = "a method that owns `self` is never called on a proxy's manager; \
                       take `&self`, or for a handle add `instance = &*self.inner`";
        return error_at(receiver, message);
    }
    Ok(())
}
