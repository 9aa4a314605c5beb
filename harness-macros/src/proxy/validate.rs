//! The rules that a block must keep. What breaks one is removed, so that the rest still expands.

use proc_macro2::TokenTree;
use syn::{Expr, Ident, Lit, Visibility};

use super::model::{Block, Hook, HookKind, Method};
use super::signature::{self, Returns};
use crate::errors::Errors;
use crate::function::{cfgs, parameters};
use crate::tokens;

pub(super) fn block(block: &mut Block, errors: &mut Errors) {
    // After an error in a role, its absence is no news.
    let is_complete = errors.is_empty();
    if block.declaration.is_none() {
        let cleanups = block
            .methods
            .iter_mut()
            .filter_map(|method| method.roles.cleanup.take());
        for name in block.hooks.drain(..).map(|hook| hook.name).chain(cleanups) {
            errors.at(
                &name,
                format_args!("`#[{name}]` belongs in the block that declares the proxy, the one with `manager = …`"),
            );
        }
        if !matches!(block.vis, Visibility::Inherited) {
            errors.at(
                &block.vis,
                "only the block that declares the proxy can have a visibility; remove this",
            );
        }
    }
    if is_complete {
        declaration(block, errors);
    }
    let mut seen = Vec::new();
    block.hooks.retain(|hook| {
        let role = if hook.kind.is_constructor() {
            "constructor".into()
        } else {
            format!("`#[{}]`", hook.name)
        };
        is_first(role, &hook.name, &hook.function.attrs, &mut seen, errors)
            && self::hook(hook, errors)
    });
    for method in &mut block.methods {
        method.roles.exists.take_if(|name| {
            !is_first(
                "`#[exists]`".into(),
                name,
                &method.function.attrs,
                &mut seen,
                errors,
            )
        });
    }
    if block.trait_.is_none() {
        block
            .methods
            .iter()
            .for_each(|method| recursion(method, errors));
    }
    block
        .methods
        .retain_mut(|method| self::method(method, errors));
}

fn declaration(block: &Block, errors: &mut Errors) {
    let Some(declaration) = &block.declaration else {
        return;
    };
    if !block.has_constructor() {
        let message = "this proxy has no constructor; add a function that returns the manager, and mark it \
                       `#[shared]` (one for the process) or `#[per_test]`";
        errors.at(&declaration.name, message);
    }
    match block.default_cleanup() {
        Some(method)
            if !takes_only_the_id(method) && parameters(&method.function.sig).next().is_some() =>
        {
            let message = "teardown has only an id, and cannot call this with it; \
                           add `#[cleanup] fn cleanup(&self, id: &Id) { … }`";
            errors.at(&method.function.sig.ident, message);
        }
        None if !block.has_cleanup_hook() => {
            let message = "this proxy has no way to clean up a session; mark the method that closes one `#[closes]`, \
                           or add `#[cleanup] fn cleanup(&self, id: &Id) { … }`";
            errors.at(&declaration.name, message);
        }
        _ => {}
    }
}

pub(super) fn takes_only_the_id(method: &Method) -> bool {
    fn is_an_argument_itself(id: &Expr) -> bool {
        const CONVERSIONS: [&str; 6] =
            ["as_ref", "as_str", "clone", "into", "to_owned", "to_string"];
        match id {
            Expr::Path(_) => true,
            Expr::Group(inner) => is_an_argument_itself(&inner.expr),
            Expr::Reference(inner) => is_an_argument_itself(&inner.expr),
            Expr::Unary(inner) => is_an_argument_itself(&inner.expr),
            Expr::MethodCall(call) => {
                CONVERSIONS.iter().any(|name| call.method == name)
                    && is_an_argument_itself(&call.receiver)
            }
            _ => false,
        }
    }
    let id = method
        .roles
        .closes
        .as_ref()
        .and_then(|closes| closes.id.as_ref());
    parameters(&method.function.sig).count() == 1 && id.is_none_or(is_an_argument_itself)
}

/// Functions under a `cfg` may be alternatives, so only those without one are counted.
fn is_first(
    role: String,
    name: &Ident,
    attrs: &[syn::Attribute],
    seen: &mut Vec<String>,
    errors: &mut Errors,
) -> bool {
    let is_repeat = cfgs(attrs).is_empty() && seen.contains(&role);
    if is_repeat {
        let advice = if role == "constructor" {
            "for a second manager in a test, use `Proxy::wrap`"
        } else {
            "merge the two"
        };
        errors.at(
            name,
            format_args!("a proxy has only one {role}; remove this one ({advice})"),
        );
    }
    seen.extend(cfgs(attrs).is_empty().then_some(role));
    !is_repeat
}

fn hook(hook: &Hook, errors: &mut Errors) -> bool {
    let (sig, name) = (&hook.function.sig, &hook.name);
    let shape = (sig.receiver().is_some(), parameters(sig).count());
    let expected = match &hook.kind {
        HookKind::Shared(sharing) => {
            if let Some(Expr::Lit(slots)) = &sharing.slots
                && matches!(&slots.lit, Lit::Int(count) if count.base10_digits() == "0")
            {
                errors.at(
                    slots,
                    "with no slot, no test could ever run; `slots` must be at least 1",
                );
            }
            shape.0.then_some("() -> Manager")
        }
        HookKind::PerTest => shape.0.then_some("(fixtures…) -> Manager"),
        HookKind::Cleanup => {
            (!signature::takes_shared_self(sig) || shape.1 != 1).then_some("(&self, id: &Id)")
        }
        HookKind::Audit => (shape != (false, 1)).then_some("(manager: &Manager) -> Vec<Id>"),
        HookKind::Shutdown => (shape != (false, 1)).then_some("(manager: &Manager)"),
    };
    let ident = &sig.ident;
    expected
        .inspect(|expected| {
            errors.at(
                ident,
                format_args!("a `#[{name}]` function looks like `fn {ident}{expected}`"),
            )
        })
        .is_none()
}

/// The compiler's own lint cannot see this through the expansion, and the stack overflow would end every test.
fn recursion(Method { function, .. }: &Method, errors: &mut Errors) {
    let name = function.sig.ident.to_string();
    let start: Vec<_> = function
        .body
        .iter()
        .flat_map(|body| body.statements.clone())
        .take(4)
        .collect();
    if let [this, dot, called, TokenTree::Group(_)] = &start[..]
        && tokens::is_ident(this, "self")
        && tokens::is_punct(dot, '.')
        && tokens::is_ident(called, &name)
    {
        errors.at(
            called,
            format_args!(
                "`self` is the proxy, so this calls itself; write `Proxy::manager(self).{name}(…)`"
            ),
        );
    }
}

fn method(Method { function, roles }: &mut Method, errors: &mut Errors) -> bool {
    let sig = &function.sig;
    let role = roles
        .creates
        .as_ref()
        .map(|creates| &creates.name)
        .or(roles.closes.as_ref().map(|closes| &closes.name));
    let role = role
        .or(roles.lists.as_ref().map(|(name, _)| name))
        .or(roles.exists.as_ref())
        .or(roles.exclusive.as_ref());
    match (sig.receiver(), role) {
        (None, Some(role)) => {
            errors.at(
                &sig.ident,
                format_args!("a `#[{role}]` method takes `&self`, which is how it knows its test"),
            );
            return false;
        }
        (Some(receiver), _) if function.body.is_none() && !signature::takes_shared_self(sig) => {
            let message = "a proxy shares its manager, so write `&self`; \
                           if the manager needs `&mut`, use `manager = Mutex<…>` and lock it in a body";
            errors.at(receiver, message);
            return false;
        }
        _ => {}
    }
    if let Some(closes) = roles
        .closes
        .take_if(|closes| closes.id.is_none() && parameters(sig).next().is_none())
    {
        let name = closes.name;
        errors.at(
            &name,
            format_args!(
                "`#[{name}]` needs the session's id: take it as the first argument, or write `#[{name}(id = …)]`"
            ),
        );
    }
    if let Some(name) = roles.exists.take_if(|_| parameters(sig).count() != 1) {
        errors.at(
            name,
            format_args!(
                "an `#[exists]` method looks like `fn {}(&self, id: &Id) -> bool`",
                sig.ident
            ),
        );
    }
    let Some(creates) = &mut roles.creates else {
        return true;
    };
    if !Returns::of(sig).is_async() {
        // A sync call cannot be dropped, so it is as good as shielded.
        creates.shield = None;
    }
    if let Some(option) = creates.cancel_safe.take_if(|_| creates.shield.is_some()) {
        errors.at(
            option,
            "a shielded create is never cancelled; keep either `shield` or `cancel_safe`",
        );
    }
    let is_exclusive_borrow = |ty: &&syn::PatType| {
        signature::reference(&ty.ty).is_some_and(|reference| reference.mutability.is_some())
    };
    if let Some(parameter) = parameters(sig)
        .find(is_exclusive_borrow)
        .filter(|_| creates.shield.take().is_some())
    {
        let message = "`shield` lets the call outlive its caller, so it cannot borrow mutably; \
                       take the value, or use `cancel_safe` if a dropped call leaves nothing";
        errors.at(&parameter.ty, message);
    }
    if let Some(Expr::Closure(_)) = &creates.claims {
        errors.at(
            creates.claims.take(),
            "`claims` is an expression over the arguments, like `claims = name`; for the result, use `id = |value| …`",
        );
    }
    let is_function = |id: &Expr| {
        matches!(id, Expr::Closure(_))
            || matches!(id, Expr::Path(path) if path.path.segments.len() > 1)
    };
    let is_an_argument = |id: &mut Expr| {
        !is_function(id) && parameters(sig).any(|parameter| {
        matches!(&*parameter.pat, syn::Pat::Ident(name) if tokens::mentions(&*id, &name.ident.to_string()))
    })
    };
    if let Some(id) = creates.id.take_if(is_an_argument) {
        errors.at(&id, "`id` is a function of the result, like `id = |value| value.id`; for an id that the caller chooses, write `claims = …`");
        creates.claims.get_or_insert(id);
    }
    true
}
