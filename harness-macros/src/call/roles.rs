//! A method and its roles, as parsed.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Ident};

use crate::function::{Function, parameters};

pub(crate) struct Method {
    pub function: Function,
    pub roles: Roles,
}

/// Each role that is present keeps the name that it was written with, for errors to point at.
#[derive(Default)]
pub(crate) struct Roles {
    pub creates: Option<Creates>,
    pub closes: Option<Closes>,
    pub uses: Vec<Uses>,
    pub lists: Option<Lists>,
    pub exists: Option<Ident>,
    pub exclusive: Option<Ident>,
    /// On a `#[closes]` method, which is then the cleanup although it may not be the first.
    pub cleanup: Option<Ident>,
}

pub(crate) struct Creates {
    pub name: Ident,
    pub id: Option<Expr>,
    pub claims: Option<Expr>,
    pub shield: Option<Ident>,
    pub cancel_safe: Option<Ident>,
    pub owner: Option<Expr>,
}

/// `#[closes]` or `#[suspends]`.
pub(crate) struct Closes {
    pub name: Ident,
    pub id: Option<Expr>,
    pub verify: Option<Ident>,
}

pub(crate) struct Uses {
    pub name: Ident,
    pub id: Option<Expr>,
}

pub(crate) struct Lists {
    pub name: Ident,
    pub id: Option<Expr>,
}

impl Method {
    /// Whether teardown, which has only an id, can call this close.
    pub fn takes_only_the_id(&self) -> bool {
        let id = self
            .roles
            .closes
            .as_ref()
            .and_then(|closes| closes.id.as_ref());
        parameters(&self.function.sig).count() == 1 && id.is_none_or(is_an_argument_itself)
    }
}

/// Whether the expression only borrows or converts a variable.
fn is_an_argument_itself(expression: &Expr) -> bool {
    const CONVERSIONS: [&str; 6] = ["as_ref", "as_str", "clone", "into", "to_owned", "to_string"];
    match expression {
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

impl Roles {
    /// Returns the name of each role that is present.
    pub fn names(&self) -> impl Iterator<Item = &Ident> {
        let names = [
            self.creates.as_ref().map(|creates| &creates.name),
            self.closes.as_ref().map(|closes| &closes.name),
            self.uses.first().map(|uses| &uses.name),
            self.lists.as_ref().map(|lists| &lists.name),
            self.exists.as_ref(),
            self.exclusive.as_ref(),
        ];
        names.into_iter().flatten()
    }

    pub fn is_empty(&self) -> bool {
        self.names().next().is_none()
    }

    /// Returns the expressions that are evaluated before the call.
    pub fn id_expressions(&self) -> impl Iterator<Item = &Expr> {
        let claimed = self.creates.iter().flat_map(|creates| &creates.claims);
        let closed = self.closes.iter().flat_map(|closes| &closes.id);
        let used = self.uses.iter().flat_map(|uses| &uses.id);
        claimed.chain(closed).chain(used)
    }

    /// Returns the functions that get an id from the result.
    pub fn id_functions(&self) -> impl Iterator<Item = &Expr> {
        let created = self.creates.iter().flat_map(|creates| &creates.id);
        created.chain(self.lists.iter().flat_map(|lists| &lists.id))
    }

    pub fn is_shielded(&self) -> bool {
        self.creates
            .as_ref()
            .is_some_and(|creates| creates.shield.is_some())
    }
}

impl Creates {
    /// Whether the id comes from the result. Otherwise it is the claimed one.
    pub fn returns_id(&self) -> bool {
        self.id.is_some() || self.claims.is_none()
    }
}

impl Closes {
    pub fn is_final(&self) -> bool {
        self.name == "closes"
    }

    /// Returns the variant of the library's `CloseKind`.
    pub fn kind(&self) -> TokenStream {
        if self.verify.is_some() {
            quote!(Verified)
        } else if self.is_final() {
            quote!(Close)
        } else {
            quote!(Suspend)
        }
    }
}
