//! Reads the role attributes of a function.

use proc_macro2::TokenStream;
use syn::{Attribute, Ident, Meta};

use super::model::{Block, Hook, HookKind, Sharing};
use crate::arguments;
use crate::call::options::Options;
use crate::call::roles::{Method, Role, Roles};
use crate::errors::{Errors, choices, error_at};
use crate::function::{Function, is_built_in};

/// An attribute on a function of the block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Role(Role),
    Hook(HookRole),
}

/// The role of a function that only the harness calls.
#[derive(Clone, Copy, PartialEq, Eq)]
enum HookRole {
    Shared,
    PerTest,
    Cleanup,
    Audit,
    Shutdown,
}

/// Returns every mark, with its name.
fn marks() -> Vec<(&'static str, Mark)> {
    let mut marks = vec![
        ("shared", Mark::Hook(HookRole::Shared)),
        ("per_test", Mark::Hook(HookRole::PerTest)),
    ];
    for role in Role::ALL.into_iter().filter(|role| !role.is_sight()) {
        marks.push((role.name(), Mark::Role(role)));
    }
    marks.extend([
        ("cleanup", Mark::Hook(HookRole::Cleanup)),
        ("audit", Mark::Hook(HookRole::Audit)),
        ("shutdown", Mark::Hook(HookRole::Shutdown)),
    ]);
    marks
}

/// Takes the roles off `function`, and adds it to the block as a hook or a method.
pub(super) fn add_function(block: &mut Block, mut function: Function, errors: &mut Errors) {
    let has_body = function.body.is_some();
    let mut roles = Roles::default();
    let mut hook = None;
    let mut earlier = Vec::new();
    for attr in function
        .attrs
        .extract_if(.., |attr| is_meant_as_role(attr, has_body))
    {
        let name = attr.path().segments[0].ident.clone();
        let Some(mark) = errors.ok(read_mark(&name, &earlier)) else {
            continue;
        };
        let tokens = option_tokens(&attr, &name, errors);
        let options = Options {
            arguments: arguments::parse_any(tokens, errors),
            errors,
        };
        match mark {
            Mark::Hook(role) => hook = Some((name.clone(), read_hook(role, options))),
            Mark::Role(role) => options.read_role(role, name.clone(), "shield", &mut roles),
        }
        earlier.push((name, mark));
    }

    match hook {
        Some((name, kind)) if roles.closes.is_none() => block.hooks.push(Hook {
            name,
            kind,
            function,
        }),
        _ => {
            // The one hook's role that goes with `#[closes]` is `#[cleanup]`.
            roles.cleanup = hook.map(|(name, _)| name);
            block.methods.push(Method { function, roles });
        }
    }
}

/// A body may be under another crate's attribute, so there only a near miss is taken for a role.
fn is_meant_as_role(attr: &Attribute, has_body: bool) -> bool {
    let Some(name) = attr.path().get_ident().map(Ident::to_string) else {
        return false;
    };
    if is_built_in(attr) {
        return false;
    }
    !has_body
        || marks()
            .iter()
            .any(|(role, _)| first_letters(role) == first_letters(&name))
}

fn first_letters(word: &str) -> String {
    word.chars()
        .filter(|letter| *letter != '_')
        .take(4)
        .collect()
}

fn read_mark(name: &Ident, earlier: &[(Ident, Mark)]) -> syn::Result<Mark> {
    let Some((_, mark)) = marks().into_iter().find(|(known, _)| name == known) else {
        let names: Vec<_> = marks().into_iter().map(|(name, _)| name).collect();
        return error_at(
            name,
            format!("unknown role `{name}`; expected {}", choices(&names)),
        );
    };
    for (other, other_mark) in earlier {
        if !go_together(*other_mark, mark) {
            let message =
                format!("`#[{name}]` cannot go with `#[{other}]`; declare a function for each");
            return error_at(name, message);
        }
    }
    Ok(mark)
}

fn go_together(first: Mark, second: Mark) -> bool {
    match (first, second) {
        (Mark::Role(first), Mark::Role(second)) => first.goes_with(second),
        (Mark::Role(role), Mark::Hook(hook)) | (Mark::Hook(hook), Mark::Role(role)) => {
            role == Role::Closes && hook == HookRole::Cleanup
        }
        (Mark::Hook(_), Mark::Hook(_)) => false,
    }
}

fn read_hook(role: HookRole, options: Options<'_>) -> HookKind {
    let mut options = options.keep(match role {
        HookRole::Shared => &["runtime", "slots", "external", "allow_strays"],
        HookRole::PerTest => &["owns_all"],
        HookRole::Cleanup | HookRole::Audit | HookRole::Shutdown => &[],
    });
    match role {
        HookRole::Shared => HookKind::Shared(Box::new(Sharing {
            slots: options.value("slots", "4"),
            external: options.value("external", "database_url()"),
            runtime: options.flag("runtime").is_some(),
            allow_strays: options.flag("allow_strays").is_some(),
        })),
        HookRole::PerTest => HookKind::PerTest {
            owns_all: options.flag("owns_all"),
        },
        HookRole::Cleanup => HookKind::Cleanup,
        HookRole::Audit => HookKind::Audit,
        HookRole::Shutdown => HookKind::Shutdown,
    }
}

fn option_tokens(attr: &Attribute, name: &Ident, errors: &mut Errors) -> TokenStream {
    match &attr.meta {
        Meta::List(list) => list.tokens.clone(),
        Meta::Path(_) => TokenStream::new(),
        Meta::NameValue(pair) => {
            errors.at(
                pair,
                format!("write `#[{name}]`, with any options in parentheses"),
            );
            TokenStream::new()
        }
    }
}
