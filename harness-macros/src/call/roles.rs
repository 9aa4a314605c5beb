//! A method and its roles, as parsed.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Ident};

use crate::function::{Function, parameters};

pub(crate) struct Method {
    pub function: Function,
    pub roles: Roles,
}

/// What a method can be declared to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Creates,
    Closes,
    Suspends,
    Uses,
    Lists,
    Exists,
    Exclusive,
    SeesOwn,
    SeesAll,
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
    pub sees_own: Option<Ident>,
    pub sees_all: Option<Ident>,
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
    /// Whether the session is gone afterwards.
    pub is_final: bool,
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

impl Role {
    pub const ALL: [Self; 9] = [
        Self::Creates,
        Self::Closes,
        Self::Suspends,
        Self::Uses,
        Self::Lists,
        Self::Exists,
        Self::Exclusive,
        Self::SeesOwn,
        Self::SeesAll,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Creates => "creates",
            Self::Closes => "closes",
            Self::Suspends => "suspends",
            Self::Uses => "uses",
            Self::Lists => "lists",
            Self::Exists => "exists",
            Self::Exclusive => "exclusive",
            Self::SeesOwn => "sees_own",
            Self::SeesAll => "sees_all",
        }
    }

    pub fn named(name: &Ident) -> Option<Self> {
        Self::ALL.into_iter().find(|role| name == role.name())
    }

    /// Whether it only says what a tracked method's own code sees in a listing.
    pub fn is_sight(self) -> bool {
        matches!(self, Self::SeesOwn | Self::SeesAll)
    }

    /// Whether one method may have both roles.
    pub fn goes_with(self, other: Self) -> bool {
        let are =
            |first, second| (self, other) == (first, second) || (other, self) == (first, second);
        if self == other {
            return self == Self::Uses;
        }
        !(are(Self::Closes, Self::Suspends)
            // The harness asks `exists` about other tests' ids too.
            || are(Self::Exists, Self::Uses)
            // These three see every session.
            || are(Self::SeesOwn, Self::SeesAll)
            || are(Self::SeesOwn, Self::Creates)
            || are(Self::SeesOwn, Self::Exists))
    }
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
    /// Returns each role that is present, with its name.
    pub fn all(&self) -> impl Iterator<Item = (Role, &Ident)> {
        Role::ALL
            .into_iter()
            .filter_map(|role| Some((role, self.name_of(role)?)))
    }

    fn name_of(&self, role: Role) -> Option<&Ident> {
        let closes = |is_final| {
            self.closes
                .as_ref()
                .filter(|closes| closes.is_final == is_final)
        };
        match role {
            Role::Creates => Some(&self.creates.as_ref()?.name),
            Role::Closes => Some(&closes(true)?.name),
            Role::Suspends => Some(&closes(false)?.name),
            Role::Uses => Some(&self.uses.first()?.name),
            Role::Lists => Some(&self.lists.as_ref()?.name),
            Role::Exists => self.exists.as_ref(),
            Role::Exclusive => self.exclusive.as_ref(),
            Role::SeesOwn => self.sees_own.as_ref(),
            Role::SeesAll => self.sees_all.as_ref(),
        }
    }

    pub fn has(&self, role: Role) -> bool {
        self.name_of(role).is_some()
    }

    /// Whether the method's calls go through the library's `Call`.
    pub fn concern_sessions(&self) -> bool {
        self.all().any(|(role, _)| !role.is_sight())
    }

    /// Returns a slice of the library's `Role`s.
    pub fn for_library(&self, private: &TokenStream) -> TokenStream {
        let roles = self.all().map(|(role, _)| match role {
            Role::Creates => {
                let is_cancel_safe = self.creates.iter().any(|creates| creates.cancel_safe.is_some());
                let returns_id = self.creates.iter().any(Creates::returns_id);
                quote!(Creates(#private::Creates { is_cancel_safe: #is_cancel_safe, returns_id: #returns_id }))
            }
            Role::Closes | Role::Suspends => {
                let kind = self.closes.as_ref().map(Closes::kind);
                quote!(Closes(#private::CloseKind::#kind))
            }
            Role::Uses => quote!(Uses),
            Role::Lists => quote!(Lists),
            Role::Exists => quote!(Exists),
            Role::Exclusive => quote!(Exclusive),
            Role::SeesOwn => quote!(SeesOwn),
            Role::SeesAll => quote!(SeesAll),
        });
        quote!(&[#(#private::Role::#roles),*])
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
    /// Returns the variant of the library's `CloseKind`.
    pub fn kind(&self) -> TokenStream {
        if self.verify.is_some() {
            quote!(Verified)
        } else if self.is_final {
            quote!(Close)
        } else {
            quote!(Suspend)
        }
    }
}
