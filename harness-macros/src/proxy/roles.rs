//! Reads the role attributes of a function.

use proc_macro2::TokenStream;
use syn::{Attribute, Expr, Ident, Meta};

use super::model::{Block, Closes, Creates, Hook, HookKind, Lists, Method, Roles, Sharing};
use crate::arguments::{self, Argument};
use crate::errors::{Errors, choices, error_at};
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

/// The roles of functions that only the harness calls.
const HOOKS: &[&str] = &["shared", "per_test", "cleanup", "audit", "shutdown"];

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
        let options = Options {
            tokens: option_tokens(&attr, &name, errors),
            errors,
        };
        if HOOKS.iter().any(|hook| name == hook) {
            hook = Some((name.clone(), read_hook(&name, options)));
        } else {
            read_method_role(name.clone(), options, &mut roles);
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
    if BUILT_IN.contains(&name.as_str()) {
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
        ("closes", "suspends") | ("suspends", "closes") => false,
        _ => first != second && !HOOKS.contains(&first) && !HOOKS.contains(&second),
    }
}

fn read_method_role(name: Ident, options: Options<'_>, roles: &mut Roles) {
    match name.to_string().as_str() {
        "creates" => {
            let mut options = options.parse(&["id", "claims", "shield", "cancel_safe"]);
            roles.creates = Some(Creates {
                name,
                id: options.value("id", "|value| value.id"),
                claims: options.value("claims", "name"),
                shield: options.flag("shield"),
                cancel_safe: options.flag("cancel_safe"),
            });
        }
        "closes" | "suspends" => {
            let id = options.parse(&["id"]).value("id", "request.id");
            roles.closes = Some(Closes { name, id });
        }
        "lists" => {
            let id = options.parse(&["id"]).value("id", "|item| item.id");
            roles.lists = Some(Lists { name, id });
        }
        "exists" => {
            options.parse(&[]);
            roles.exists = Some(name);
        }
        "exclusive" => {
            options.parse(&[]);
            roles.exclusive = Some(name);
        }
        other => unreachable!("`{other}` is in `ROLES`, and is not read"),
    }
}

fn read_hook(name: &Ident, options: Options<'_>) -> HookKind {
    if name == "shared" {
        let mut options = options.parse(&["runtime", "slots", "external"]);
        return HookKind::Shared(Box::new(Sharing {
            slots: options.value("slots", "4"),
            external: options.value("external", "database_url()"),
            runtime: options.flag("runtime").is_some(),
        }));
    }
    options.parse(&[]);
    match name.to_string().as_str() {
        "per_test" => HookKind::PerTest,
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

/// What stands in a role's parentheses.
struct Options<'a> {
    tokens: TokenStream,
    errors: &'a mut Errors,
}

/// An option that is in error reads as absent.
struct ParsedOptions<'a> {
    arguments: Vec<Argument>,
    errors: &'a mut Errors,
}

impl<'a> Options<'a> {
    fn parse(self, known: &[&str]) -> ParsedOptions<'a> {
        let arguments = arguments::parse(self.tokens, known, &[], self.errors);
        ParsedOptions {
            arguments,
            errors: self.errors,
        }
    }
}

impl ParsedOptions<'_> {
    fn value(&mut self, name: &str, example: &str) -> Option<Expr> {
        let argument = self
            .arguments
            .iter()
            .find(|argument| argument.name == name)?;
        self.errors.ok(argument.value(example))
    }

    /// Returns the flag's name, if it is set.
    fn flag(&mut self, name: &str) -> Option<Ident> {
        let argument = self
            .arguments
            .iter()
            .find(|argument| argument.name == name)?;
        let is_set = self.errors.ok(argument.flag())?;
        if is_set {
            Some(argument.name.clone())
        } else {
            None
        }
    }
}
