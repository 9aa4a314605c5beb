//! The rules that a tracked block and its methods must keep.

use syn::{Expr, ReceiverKind, Signature};

use super::callbacks;
use super::invoke::takes_one_argument;
use super::model::{Block, ExistsOption, methods_mut};
use crate::call::roles::Role;
use crate::call::{self, roles::Roles};
use crate::errors::{Errors, error_at};
use crate::types;

/// Takes off whatever breaks a rule, so that the rest still expands.
pub(super) fn prune(block: &mut Block, errors: &mut Errors) {
    let is_function = block.outer.is_none();
    let may_own_self = block.instance.is_some() || block.is_functions();
    for method in methods_mut(&mut block.items) {
        if method.roles.all().next().is_none() {
            continue;
        }
        let may_own_self = may_own_self || !method.roles.concern_sessions();
        if errors.fails(signature(&method.function.sig, is_function, may_own_self)) {
            method.roles = Roles::default();
        }
        call::validate::prune(method, errors);
    }
    if errors.fails(ends_on_drop(block)) {
        block.ends_on_drop = None;
    }
    if errors.fails(cleanup(block)) {
        block.cleanup = None;
    }
    if errors.fails(exists(block)) {
        block.exists = None;
    }
    // After an error in a role, the lack of a close is no news.
    if errors.is_empty() {
        errors.ok(has_cleanup(block));
    }
}

fn signature(sig: &Signature, is_function: bool, may_own_self: bool) -> syn::Result<()> {
    if let Some(constness) = &sig.constness {
        return error_at(constness, "a tracked method cannot be `const`; remove this");
    }
    let Some(receiver) = sig.receiver() else {
        return Ok(());
    };
    if is_function {
        let message = format!(
            "for a method, `track` goes on its `impl` block; \
             name the method there, like `creates({})`",
            sig.ident
        );
        return error_at(receiver, message);
    }
    let is_owned = match &receiver.kind {
        ReceiverKind::Reference(..) => false,
        ReceiverKind::Typed(_, ty) => types::last_segment(ty)
            .is_some_and(|segment| segment.ident == "Self" || segment.ident == "Box"),
        _ => true,
    };
    if is_owned && !may_own_self {
        let message = "a method that owns `self` has moved its manager, so `track` cannot tell which \
                       that is; take `&self`, or for a handle add `instance = &*self.inner`";
        return error_at(receiver, message);
    }
    Ok(())
}

fn ends_on_drop(block: &Block) -> syn::Result<()> {
    let Some(option) = &block.ends_on_drop else {
        return Ok(());
    };
    if block.shared.is_some() {
        return error_at(
            option,
            "a `shared` manager is never dropped; remove one of the two",
        );
    }
    if block.is_functions() {
        return error_at(
            option,
            "functions without `self` have no manager that is dropped; remove this",
        );
    }
    Ok(())
}

fn cleanup(block: &Block) -> syn::Result<()> {
    let Some(cleanup) = &block.cleanup else {
        return Ok(());
    };
    let example = if block.is_functions() {
        "`cleanup = |id| close(id, Reason::Done)`"
    } else {
        "`cleanup = |manager, id| manager.close(id, Reason::Done)`"
    };
    match cleanup {
        Expr::Closure(closure) => {
            let most = if block.is_functions() { 1 } else { 2 };
            if !(1..=most).contains(&closure.inputs.len()) {
                return error_at(
                    closure,
                    format!("teardown cannot call this; write it like {example}"),
                );
            }
        }
        Expr::Path(_) => {
            if callbacks::named_cleanups(block).any(|method| !takes_one_argument(method)) {
                let message = format!(
                    "teardown has only an id, and cannot call this with it; write {example}"
                );
                return error_at(cleanup, message);
            }
        }
        _ => {
            return error_at(
                cleanup,
                format!("expected the name of a function, or a closure like {example}"),
            );
        }
    }
    Ok(())
}

fn exists(block: &Block) -> syn::Result<()> {
    let Some(ExistsOption::Closure(closure)) = &block.exists else {
        return Ok(());
    };
    let mut creates = block.methods_with(Role::Creates);
    let has_claims = creates.any(|method| {
        method
            .roles
            .creates
            .as_ref()
            .is_some_and(|creates| creates.claims.is_some())
    });
    // A claim awaits the answer in the caller's future, and nothing proves a closure's future `Send`.
    if has_claims && let Some(asyncness) = &closure.asyncness {
        let message =
            "beside `claims` this closure must be sync; name an async method like `exists(method)`";
        return error_at(asyncness, message);
    }
    let (most, example) = if block.is_functions() {
        (1, "|id| ids().contains(id)")
    } else {
        (2, "|manager, id| manager.ids().contains(id)")
    };
    if !(1..=most).contains(&closure.inputs.len()) {
        let message = format!("teardown cannot call this; write it like `exists = {example}`");
        return error_at(closure, message);
    }
    Ok(())
}

/// Without `shared`, a proxy or another block may have the cleanup.
fn has_cleanup(block: &Block) -> syn::Result<()> {
    if let Some(close) = block.closes.first()
        && block.shared.is_some()
        && block.cleanup.is_none()
        && callbacks::default_closes(block).is_empty()
    {
        let message = format!(
            "teardown has only an id, and cannot call this with it; \
             add `cleanup = |manager, id| manager.{close}(id, …)`"
        );
        return error_at(close, message);
    }
    Ok(())
}
