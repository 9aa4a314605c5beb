//! Reads what stands in a role's parentheses.

use syn::{Expr, Ident};

use super::roles::{Closes, Creates, Lists, Role, Roles, Uses};
use crate::arguments::{self, Argument};
use crate::errors::Errors;

pub(crate) struct Options<'a> {
    pub arguments: Vec<Argument>,
    pub errors: &'a mut Errors,
}

/// An option that is in error reads as absent.
pub(crate) struct KnownOptions<'a>(Options<'a>);

impl<'a> Options<'a> {
    /// Adds the role to a method's. A create takes `create_option` beside those that all have.
    pub fn read_role(self, role: Role, name: Ident, create_option: &str, roles: &mut Roles) {
        match role {
            Role::Creates => {
                let mut options = self.keep(&["id", "claims", create_option, "cancel_safe"]);
                roles.creates = Some(Creates {
                    name,
                    id: options.value("id", "|value| value.id"),
                    claims: options.value("claims", "name"),
                    shield: options.flag("shield"),
                    cancel_safe: options.flag("cancel_safe"),
                    owner: options.value("owner", "user"),
                });
            }
            Role::Closes | Role::Suspends => {
                let is_final = role == Role::Closes;
                let known: &[&str] = if is_final { &["id", "verify"] } else { &["id"] };
                let mut options = self.keep(known);
                roles.closes = Some(Closes {
                    name,
                    is_final,
                    id: options.value("id", "request.id"),
                    verify: options.flag("verify"),
                });
            }
            Role::Uses => {
                let id = self.keep(&["id"]).value("id", "request.id");
                roles.uses.push(Uses { name, id });
            }
            Role::Lists => {
                let id = self.keep(&["id"]).value("id", "|item| item.id");
                roles.lists = Some(Lists { name, id });
            }
            Role::Exists => roles.exists = Some(self.without_options(name)),
            Role::Exclusive => roles.exclusive = Some(self.without_options(name)),
            Role::SeesOwn => roles.sees_own = Some(self.without_options(name)),
            Role::SeesAll => roles.sees_all = Some(self.without_options(name)),
        }
    }

    fn without_options(self, name: Ident) -> Ident {
        self.keep(&[]);
        name
    }

    /// Any other option is an error.
    pub fn keep(mut self, known: &[&str]) -> KnownOptions<'a> {
        self.arguments = arguments::keep_known(self.arguments, known, &[], self.errors);
        KnownOptions(self)
    }
}

impl KnownOptions<'_> {
    pub fn value(&mut self, name: &str, example: &str) -> Option<Expr> {
        let Options { arguments, errors } = &mut self.0;
        let argument = arguments.iter().find(|argument| argument.name == name)?;
        errors.ok(argument.value(example))
    }

    /// Returns the flag's name, if it is set.
    pub fn flag(&mut self, name: &str) -> Option<Ident> {
        let Options { arguments, errors } = &mut self.0;
        let argument = arguments.iter().find(|argument| argument.name == name)?;
        let is_set = errors.ok(argument.flag())?;
        if is_set {
            Some(argument.name.clone())
        } else {
            None
        }
    }
}
