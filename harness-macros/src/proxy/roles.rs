//! Reads the role attributes of a function.

use proc_macro2::TokenStream;
use syn::{Attribute, Ident, Meta};

use super::model::{Block, Hook, HookKind, Sharing};
use crate::arguments;
use crate::call::options::{self, Options};
use crate::call::roles::{Method, Roles};
use crate::errors::{Errors, choices, error_at};
use crate::function::{Function, is_built_in};

/// To add one, see "Adding a role" in the library's `proxy/call/mod.rs`.
const ROLES: &[&str] = &[
    "shared",
    "per_test",
    "creates",
    "closes",
    "suspends",
    "uses",
    "cleanup",
    "exists",
    "lists",
    "audit",
    "exclusive",
    "shutdown",
];

/// The roles of functions that only the harness calls.
const HOOKS: &[&str] = &["shared", "per_test", "cleanup", "audit", "shutdown"];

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
        if errors.fails(check_role(&name, &earlier)) {
            continue;
        }
        let tokens = option_tokens(&attr, &name, errors);
        let options = Options {
            arguments: arguments::parse_any(tokens, errors),
            errors,
        };
        if HOOKS.iter().any(|hook| name == hook) {
            hook = Some((name.clone(), read_hook(&name, options)));
        } else {
            options.read_role(name.clone(), "shield", &mut roles);
        }
        earlier.push(name);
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
        || ROLES
            .iter()
            .any(|role| first_letters(role) == first_letters(&name))
}

fn first_letters(word: &str) -> String {
    word.chars()
        .filter(|letter| *letter != '_')
        .take(4)
        .collect()
}

fn check_role(name: &Ident, earlier: &[Ident]) -> syn::Result<()> {
    if !ROLES.iter().any(|role| name == role) {
        return error_at(
            name,
            format!("unknown role `{name}`; expected {}", choices(ROLES)),
        );
    }
    for other in earlier {
        if !go_together(&other.to_string(), &name.to_string()) {
            let message =
                format!("`#[{name}]` cannot go with `#[{other}]`; declare a function for each");
            return error_at(name, message);
        }
    }
    Ok(())
}

fn go_together(first: &str, second: &str) -> bool {
    match (first, second) {
        ("closes", "cleanup") | ("cleanup", "closes") => true,
        _ if HOOKS.contains(&first) || HOOKS.contains(&second) => false,
        _ => options::go_together(first, second),
    }
}

fn read_hook(name: &Ident, options: Options<'_>) -> HookKind {
    if name == "shared" {
        let mut options = options.keep(&["runtime", "slots", "external"]);
        return HookKind::Shared(Box::new(Sharing {
            slots: options.value("slots", "4"),
            external: options.value("external", "database_url()"),
            runtime: options.flag("runtime").is_some(),
        }));
    }
    if name == "per_test" {
        let owns_all = options.keep(&["owns_all"]).flag("owns_all");
        return HookKind::PerTest { owns_all };
    }
    options.keep(&[]);
    match name.to_string().as_str() {
        "cleanup" => HookKind::Cleanup,
        "audit" => HookKind::Audit,
        "shutdown" => HookKind::Shutdown,
        other => unreachable!("`{other}` is in `HOOKS`, and is not read"),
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
