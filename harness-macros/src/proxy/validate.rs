//! The rules that a block must keep.

use proc_macro2::TokenTree;
use syn::{Expr, Ident, Lit, Visibility};

use super::model::{Block, Declaration, Hook, HookKind};
use crate::call::roles::Method;
use crate::call::signature;
use crate::errors::error_at;
use crate::function::{Function, parameters};
use crate::tokens;

const ADD_A_CLEANUP: &str = "add `#[cleanup] fn cleanup(&self, id: &Id) { … }`";

/// For a role that stands in a block that only adds to a proxy.
pub(super) fn misplaced_hook(name: &Ident) -> syn::Result<()> {
    error_at(
        name,
        format!(
            "`#[{name}]` belongs in the block that declares the proxy, the one with `manager = …`"
        ),
    )
}

pub(super) fn visibility(block: &Block) -> syn::Result<()> {
    if block.declaration.is_some() || matches!(block.vis, Visibility::Inherited) {
        return Ok(());
    }
    error_at(
        &block.vis,
        "only the block that declares the proxy can have a visibility; remove this",
    )
}

pub(super) fn has_constructor(block: &Block, declaration: &Declaration) -> syn::Result<()> {
    if block.has_constructor() {
        return Ok(());
    }
    let message = "this proxy has no constructor; add a function that returns the manager, \
                   and mark it `#[shared]` (one for the process) or `#[per_test]`";
    error_at(&declaration.name, message)
}

pub(super) fn has_cleanup(block: &Block, declaration: &Declaration) -> syn::Result<()> {
    if block.has_cleanup_hook() {
        return Ok(());
    }
    let Some(close) = block.cleanup_candidates().next() else {
        let message = format!(
            "this proxy has no way to clean up a session; \
             mark the method that closes one `#[closes]`, or {ADD_A_CLEANUP}"
        );
        return error_at(&declaration.name, message);
    };
    let sig = &close.function.sig;
    // A close without parameters has an error of its own.
    if close.takes_only_the_id() || parameters(sig).next().is_none() {
        return Ok(());
    }
    error_at(
        &sig.ident,
        format!("teardown has only an id, and cannot call this with it; {ADD_A_CLEANUP}"),
    )
}

/// Checks that a proxy has at most one function in a role. `earlier` are the roles so far.
pub(super) fn is_only_one(role: &Ident, earlier: &[Ident]) -> syn::Result<()> {
    let is_constructor = |role: &Ident| role == "shared" || role == "per_test";
    if is_constructor(role) && earlier.iter().any(is_constructor) {
        let message = "a proxy has only one constructor; \
                       remove this one (for a second manager in a test, use `Proxy::wrap`)";
        return error_at(role, message);
    }
    if earlier.contains(role) {
        return error_at(
            role,
            format!("a proxy has only one `#[{role}]`; remove this one (merge the two)"),
        );
    }
    Ok(())
}

pub(super) fn slots(hook: &Hook) -> syn::Result<()> {
    if let HookKind::Shared(sharing) = &hook.kind
        && let Some(Expr::Lit(slots)) = &sharing.slots
        && let Lit::Int(count) = &slots.lit
        && count.base10_digits() == "0"
    {
        return error_at(
            slots,
            "with no slot, no test could ever run; `slots` must be at least 1",
        );
    }
    Ok(())
}

pub(super) fn hook_signature(hook: &Hook) -> syn::Result<()> {
    let sig = &hook.function.sig;
    let has_receiver = sig.receiver().is_some();
    let has_one_parameter = parameters(sig).count() == 1;
    let takes_the_manager = !has_receiver && has_one_parameter;
    let takes_the_id = signature::takes_shared_self(sig) && has_one_parameter;
    let expected = match hook.kind {
        HookKind::Shared(_) if has_receiver => "() -> Manager",
        HookKind::PerTest { .. } if has_receiver => "(fixtures…) -> Manager",
        HookKind::Cleanup if !takes_the_id => "(&self, id: &Id)",
        HookKind::Audit if !takes_the_manager => "(manager: &Manager) -> Vec<Id>",
        HookKind::Shutdown if !takes_the_manager => "(manager: &Manager)",
        _ => return Ok(()),
    };
    let function = &sig.ident;
    error_at(
        function,
        format!(
            "a `#[{}]` function looks like `fn {function}{expected}`",
            hook.name
        ),
    )
}

/// The compiler's own lint cannot see through the expansion, and the stack overflow would end every
/// test.
pub(super) fn does_not_call_itself(function: &Function) -> syn::Result<()> {
    let Some(body) = &function.body else {
        return Ok(());
    };
    let name = function.sig.ident.to_string();
    let start: Vec<_> = body.statements.clone().into_iter().take(4).collect();
    if let [this, dot, called, TokenTree::Group(_)] = &start[..]
        && tokens::is_ident(this, "self")
        && tokens::is_punct(dot, '.')
        && tokens::is_ident(called, &name)
    {
        let message = format!(
            "`self` is the proxy, so this calls itself; write `Proxy::manager(self).{name}(…)`"
        );
        return error_at(called, message);
    }
    Ok(())
}

pub(super) fn receiver(method: &Method) -> syn::Result<()> {
    let sig = &method.function.sig;
    let Some(receiver) = sig.receiver() else {
        let Some((_, role)) = method.roles.all().next() else {
            return Ok(());
        };
        let message = format!("a `#[{role}]` method takes `&self`, which is how it knows its test");
        return error_at(&sig.ident, message);
    };
    if method.function.body.is_some() || signature::takes_shared_self(sig) {
        return Ok(());
    }
    let message = "a proxy shares its manager, so write `&self`; \
                   if the manager needs `&mut`, use `manager = Mutex<…>` and lock it in a body";
    error_at(receiver, message)
}

pub(super) fn owns_all(block: &Block, option: &Ident) -> syn::Result<()> {
    let Some(listing) = block.listings().next() else {
        let message = "`owns_all` closes what the first `#[lists]` method shows; \
                       declare one in this block";
        return error_at(option, message);
    };
    let sig = &listing.function.sig;
    if parameters(sig).next().is_none() {
        return Ok(());
    }
    let message = "under `owns_all`, teardown calls the first `#[lists]` method, and has no \
                   arguments for it; declare one before it that takes only `&self`";
    error_at(&sig.ident, message)
}
