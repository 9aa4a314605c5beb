//! Applies the rules, and takes out of the block whatever breaks one.
//!
//! The rest still expands, so an editor sees it, and the compiler adds no errors of its own.

use syn::{Attribute, Ident, Signature};

use super::model::{Block, Creates, Method};
use super::signature::Returns;
use super::validate;
use crate::errors::Errors;
use crate::function::cfgs;

pub(super) fn block(block: &mut Block, errors: &mut Errors) {
    match &block.declaration {
        // After an error in a role, its absence is no news.
        Some(declaration) if errors.is_empty() => {
            errors.ok(validate::has_constructor(block, declaration));
            errors.ok(validate::has_cleanup(block, declaration));
        }
        Some(_) => {}
        None => misplaced_hooks(block, errors),
    }
    errors.ok(validate::visibility(block));

    let mut unique_roles = UniqueRoles::default();
    block.hooks.retain(|hook| {
        if errors.fails(unique_roles.add(&hook.name, &hook.function.attrs)) {
            return false;
        }
        errors.ok(validate::slots(hook));
        !errors.fails(validate::hook_signature(hook))
    });
    for Method { function, roles } in &mut block.methods {
        if let Some(role) = &roles.exists
            && errors.fails(unique_roles.add(role, &function.attrs))
        {
            roles.exists = None;
        }
        if block.trait_.is_none() {
            errors.ok(validate::does_not_call_itself(function));
        }
    }
    block.methods.retain_mut(|method| {
        if errors.fails(validate::receiver(method)) {
            return false;
        }
        roles_of(method, errors);
        true
    });
}

fn misplaced_hooks(block: &mut Block, errors: &mut Errors) {
    for hook in block.hooks.drain(..) {
        errors.ok(validate::misplaced_hook(&hook.name));
    }
    for method in &mut block.methods {
        if let Some(role) = method.roles.cleanup.take() {
            errors.ok(validate::misplaced_hook(&role));
        }
    }
}

fn roles_of(method: &mut Method, errors: &mut Errors) {
    let sig = &method.function.sig;
    let roles = &mut method.roles;
    if let Some(closes) = &roles.closes
        && errors.fails(validate::close_has_id(closes, sig))
    {
        roles.closes = None;
    }
    if let Some(role) = &roles.exists
        && errors.fails(validate::exists_signature(role, sig))
    {
        roles.exists = None;
    }
    if let Some(creates) = &mut roles.creates {
        options_of(creates, sig, errors);
    }
}

fn options_of(creates: &mut Creates, sig: &Signature, errors: &mut Errors) {
    // A sync call cannot be dropped, so it is as good as shielded.
    if !Returns::of(sig).is_async() {
        creates.shield = None;
    }
    if errors.fails(validate::cancel_safe(creates)) {
        creates.cancel_safe = None;
    }
    if errors.fails(validate::shield(creates, sig)) {
        creates.shield = None;
    }
    if errors.fails(validate::claims(creates)) {
        creates.claims = None;
    }
    if errors.fails(validate::created_id(creates, sig)) {
        // It was most likely meant as a claim.
        let id = creates.id.take();
        creates.claims = creates.claims.take().or(id);
    }
}

/// The roles so far that a proxy may have only once.
#[derive(Default)]
struct UniqueRoles(Vec<Ident>);

impl UniqueRoles {
    /// Functions under a `cfg` may be alternatives, so only those without one are counted.
    fn add(&mut self, role: &Ident, attrs: &[Attribute]) -> syn::Result<()> {
        if cfgs(attrs).is_empty() {
            validate::is_only_one(role, &self.0)?;
            self.0.push(role.clone());
        }
        Ok(())
    }
}
