//! The rules for a method's roles.

use syn::{Expr, Ident, Pat, Signature};

use super::roles::{Creates, Method};
use super::signature::Returns;
use crate::errors::{Errors, error_at};
use crate::function::parameters;
use crate::{tokens, types};

/// Takes each role or option that breaks a rule off the method, so that the rest still expands.
pub(crate) fn prune(method: &mut Method, errors: &mut Errors) {
    let sig = &method.function.sig;
    let roles = &mut method.roles;
    roles
        .closes
        .take_if(|closes| errors.fails(has_id(&closes.name, closes.id.as_ref(), sig)));
    roles
        .uses
        .retain(|uses| !errors.fails(has_id(&uses.name, uses.id.as_ref(), sig)));
    roles.exists.take_if(|role| errors.fails(exists(role, sig)));
    if let Some(creates) = &mut roles.creates {
        prune_options(creates, sig, errors);
    }
}

fn prune_options(creates: &mut Creates, sig: &Signature, errors: &mut Errors) {
    // A sync call cannot be dropped, so it is as good as shielded.
    if !Returns::of(sig).is_async() {
        creates.shield = None;
    }
    if errors.fails(cancel_safe(creates)) {
        creates.cancel_safe = None;
    }
    if errors.fails(shield(creates, sig)) {
        creates.shield = None;
    }
    if errors.fails(claims(creates)) {
        creates.claims = None;
    }
    if errors.fails(created_id(creates, sig)) {
        // It was most likely meant as a claim.
        let id = creates.id.take();
        creates.claims = creates.claims.take().or(id);
    }
}

fn has_id(role: &Ident, id: Option<&Expr>, sig: &Signature) -> syn::Result<()> {
    if id.is_some() || parameters(sig).next().is_some() {
        return Ok(());
    }
    let message = format!(
        "`{role}` needs the session's id: take it as the first argument, \
         or give the role `id = …`"
    );
    error_at(role, message)
}

fn exists(role: &Ident, sig: &Signature) -> syn::Result<()> {
    if parameters(sig).count() == 1 {
        return Ok(());
    }
    let message = format!(
        "an `exists` method looks like `fn {}(&self, id: &Id) -> bool`",
        sig.ident
    );
    error_at(role, message)
}

fn cancel_safe(creates: &Creates) -> syn::Result<()> {
    match &creates.cancel_safe {
        Some(option) if creates.shield.is_some() => error_at(
            option,
            "a shielded create is never cancelled; keep either `shield` or `cancel_safe`",
        ),
        _ => Ok(()),
    }
}

fn shield(creates: &Creates, sig: &Signature) -> syn::Result<()> {
    if creates.shield.is_some()
        && let Some(parameter) =
            parameters(sig).find(|parameter| types::is_mutable_reference(&parameter.ty))
    {
        let message = "`shield` lets the call outlive its caller, so it cannot borrow mutably; \
                       take the value, or use `cancel_safe` if a dropped call leaves nothing";
        return error_at(&parameter.ty, message);
    }
    Ok(())
}

fn claims(creates: &Creates) -> syn::Result<()> {
    let Some(closure @ Expr::Closure(_)) = &creates.claims else {
        return Ok(());
    };
    let message = "`claims` is an expression over the arguments, like `claims = name`; \
                   for the result, use `id = |value| …`";
    error_at(closure, message)
}

fn created_id(creates: &Creates, sig: &Signature) -> syn::Result<()> {
    let id = match &creates.id {
        None | Some(Expr::Closure(_)) => return Ok(()),
        Some(Expr::Path(function)) if function.path.segments.len() > 1 => return Ok(()),
        Some(id) => id,
    };
    for parameter in parameters(sig) {
        if let Pat::Ident(name) = &*parameter.pat
            && tokens::mentions(id, &name.ident.to_string())
        {
            let message = "`id` is a function of the result, like `id = |value| value.id`; \
                           for an id that the caller chooses, write `claims = …`";
            return error_at(id, message);
        }
    }
    Ok(())
}
