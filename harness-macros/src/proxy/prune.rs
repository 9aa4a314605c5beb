//! Applies the rules, and takes out of the block whatever breaks one.
//!
//! The rest still expands, so an editor sees it, and the compiler adds no errors of its own.

use std::mem;

use syn::{Attribute, Ident};

use super::model::{Block, HookKind};
use super::validate;
use crate::call::{self, roles::Method};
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
        call::validate::prune(method, errors);
        true
    });
    owns_all(block, errors);
}

fn owns_all(block: &mut Block, errors: &mut Errors) {
    let mut hooks = mem::take(&mut block.hooks);
    for hook in &mut hooks {
        if let HookKind::PerTest { owns_all } = &mut hook.kind {
            owns_all.take_if(|option| errors.fails(validate::owns_all(block, option)));
        }
    }
    block.hooks = hooks;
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
