//! Reads the role attributes of a function.

use proc_macro2::TokenStream;
use syn::{Attribute, Ident, Meta};

use super::model::{Block, Closes, Creates, Hook, HookKind, Method, Roles, Sharing};
use crate::arguments::{self, Argument};
use crate::errors::{Errors, choices};
use crate::function::Function;

const ROLES: &[&str] = &[
    "shared",
    "per_test",
    "creates",
    "closes",
    "suspends",
    "cleanup",
    "exists",
    "lists",
    "audit",
    "exclusive",
    "shutdown",
];

const BUILT_IN: &[&str] = &[
    "allow",
    "cfg",
    "cfg_attr",
    "cold",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "forbid",
    "inline",
    "must_use",
    "track_caller",
    "warn",
];

/// Takes the roles off `function`, and files it in the block as a hook or a method.
pub(super) fn file(mut function: Function, block: &mut Block, errors: &mut Errors) {
    let has_body = function.body.is_some();
    let attrs: Vec<_> = function
        .attrs
        .extract_if(.., |attr| is_meant_as_role(attr, has_body))
        .collect();
    let (mut roles, mut hook, mut seen) = (Roles::default(), None, Vec::<Ident>::new());
    for attr in &attrs {
        let name = attr.path().segments[0].ident.clone();
        if !ROLES.iter().any(|role| name == role) {
            errors.at(
                &name,
                format_args!("unknown role `{name}`; expected {}", choices(ROLES)),
            );
        } else if let Some(other) = seen.iter().find(|other| !go_together(other, &name)) {
            errors.at(
                &name,
                format_args!(
                    "`#[{name}]` cannot go with `#[{other}]`; declare a function for each"
                ),
            );
        } else {
            hook = read(attr, &name, &mut roles, errors)
                .map(|kind| (name.clone(), kind))
                .or(hook);
            seen.push(name);
        }
    }
    match hook {
        Some((name, kind)) if roles.closes.is_none() => block.hooks.push(Hook {
            name,
            kind,
            function,
        }),
        hook => block.methods.push(Method {
            function,
            roles: Roles {
                cleanup: hook.map(|(name, _)| name),
                ..roles
            },
        }),
    }
}

/// A body may be under another crate's attribute, so there only a near miss is taken for a role.
fn is_meant_as_role(attr: &Attribute, has_body: bool) -> bool {
    let Some(name) = attr.path().get_ident().map(Ident::to_string) else {
        return false;
    };
    let letters = |word: &str| word.replace('_', "").chars().take(4).collect::<String>();
    !BUILT_IN.contains(&&*name)
        && (!has_body || ROLES.iter().any(|role| letters(role) == letters(&name)))
}

fn go_together(first: &Ident, second: &Ident) -> bool {
    let is = |one, other| first == one && second == other || first == other && second == one;
    let is_hook = |name: &Ident| {
        ["shared", "per_test", "cleanup", "audit", "shutdown"]
            .iter()
            .any(|hook| name == hook)
    };
    is("closes", "cleanup")
        || !(first == second || is("closes", "suspends") || is_hook(first) || is_hook(second))
}

fn read(
    attr: &Attribute,
    name: &Ident,
    roles: &mut Roles,
    errors: &mut Errors,
) -> Option<HookKind> {
    let role = name.to_string();
    let known: &[_] = match &*role {
        "shared" => &["runtime", "slots", "external"],
        "creates" => &["id", "claims", "shield", "cancel_safe"],
        "closes" | "suspends" | "lists" => &["id"],
        _ => &[],
    };
    let tokens = match &attr.meta {
        Meta::List(list) => list.tokens.clone(),
        Meta::Path(_) => TokenStream::new(),
        Meta::NameValue(pair) => {
            errors.at(
                pair,
                format_args!("write `#[{name}]`, with any options in parentheses"),
            );
            TokenStream::new()
        }
    };
    let mut options = Options {
        arguments: arguments::parse(tokens, known, &[], errors),
        errors,
    };
    let name = name.clone();
    match &*role {
        "creates" => {
            let (id, claims) = (
                options.value("id", "|value| value.id"),
                options.value("claims", "name"),
            );
            roles.creates = Some(Creates {
                name,
                id,
                claims,
                shield: options.flag("shield"),
                cancel_safe: options.flag("cancel_safe"),
            });
        }
        "closes" | "suspends" => {
            roles.closes = Some(Closes {
                name,
                id: options.value("id", "request.id"),
            })
        }
        "lists" => roles.lists = Some((name, options.value("id", "|item| item.id"))),
        "exists" => roles.exists = Some(name),
        "exclusive" => roles.exclusive = Some(name),
        "shared" => {
            let (slots, external) = (
                options.value("slots", "4"),
                options.value("external", "database_url()"),
            );
            return Some(HookKind::Shared(Box::new(Sharing {
                runtime: options.flag("runtime").is_some(),
                slots,
                external,
            })));
        }
        "per_test" => return Some(HookKind::PerTest),
        "cleanup" => return Some(HookKind::Cleanup),
        "audit" => return Some(HookKind::Audit),
        _ => return Some(HookKind::Shutdown),
    }
    None
}

struct Options<'a> {
    arguments: Vec<Argument>,
    errors: &'a mut Errors,
}

impl Options<'_> {
    fn value(&mut self, name: &str, example: &str) -> Option<syn::Expr> {
        self.errors.keep(
            self.arguments
                .iter()
                .find(|argument| argument.name == name)?
                .value(example),
        )
    }

    fn flag(&mut self, name: &str) -> Option<Ident> {
        let argument = self
            .arguments
            .iter()
            .find(|argument| argument.name == name)?;
        self.errors
            .keep(argument.flag())?
            .then(|| argument.name.clone())
    }
}
