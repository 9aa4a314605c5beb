//! A `#[session_proxy]` block, as parsed.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Expr, Generics, Ident, Path, Token, Type, Visibility};

use crate::function::{Function, parameters};

pub(super) struct Block {
    /// The path of the `session-test` crate.
    pub library: TokenStream,
    /// Set in the block that declares the proxy, and not in those that add to it.
    pub declaration: Option<Declaration>,
    pub attrs: Vec<Attribute>,
    pub vis: Visibility,
    pub unsafety: Option<Token![unsafe]>,
    pub generics: Generics,
    pub trait_: Option<Path>,
    pub proxy: Type,
    pub methods: Vec<Method>,
    pub hooks: Vec<Hook>,
    pub associated: Vec<Associated>,
}

pub(super) struct Declaration {
    pub name: Ident,
    pub manager: Type,
    pub id: Type,
}

/// An item that is not a function.
pub(super) enum Associated {
    /// `type Name;`, which is the manager's.
    Type {
        attrs: Vec<Attribute>,
        name: Ident,
        generics: Generics,
    },
    /// `const NAME: Type;`, which is the manager's.
    Const {
        attrs: Vec<Attribute>,
        name: Ident,
        ty: Box<Type>,
    },
    Verbatim(TokenStream),
}

/// A function that becomes a method of the proxy.
pub(super) struct Method {
    pub function: Function,
    pub roles: Roles,
}

/// Each role that is present keeps the name that it was written with, for errors to point at.
#[derive(Default)]
pub(super) struct Roles {
    pub creates: Option<Creates>,
    pub closes: Option<Closes>,
    pub lists: Option<Lists>,
    pub exists: Option<Ident>,
    pub exclusive: Option<Ident>,
    /// On a `#[closes]` method, which is then the cleanup although it may not be the first.
    pub cleanup: Option<Ident>,
}

pub(super) struct Creates {
    pub name: Ident,
    pub id: Option<Expr>,
    pub claims: Option<Expr>,
    pub shield: Option<Ident>,
    pub cancel_safe: Option<Ident>,
}

/// `#[closes]` or `#[suspends]`.
pub(super) struct Closes {
    pub name: Ident,
    pub id: Option<Expr>,
}

pub(super) struct Lists {
    pub name: Ident,
    pub id: Option<Expr>,
}

/// A function that only the harness calls.
pub(super) struct Hook {
    pub name: Ident,
    pub kind: HookKind,
    pub function: Function,
}

pub(super) enum HookKind {
    Shared(Box<Sharing>),
    PerTest,
    Cleanup,
    Audit,
    Shutdown,
}

#[derive(Default)]
pub(super) struct Sharing {
    pub runtime: bool,
    pub slots: Option<Expr>,
    pub external: Option<Expr>,
}

impl Block {
    pub fn private(&self) -> TokenStream {
        let library = &self.library;
        quote!(#library::__private)
    }

    /// Returns the path of the proxy's `Manager`, `Bare` or `Id` type.
    pub fn declared(&self, name: &str) -> TokenStream {
        let private = self.private();
        let proxy = &self.proxy;
        let name = format_ident!("{name}");
        quote!(<#proxy as #private::Declared>::#name)
    }

    pub fn has_constructor(&self) -> bool {
        self.hooks.iter().any(|hook| hook.kind.is_constructor())
    }

    pub fn has_cleanup_hook(&self) -> bool {
        self.hooks
            .iter()
            .any(|hook| matches!(hook.kind, HookKind::Cleanup))
    }

    /// Returns the methods through which teardown may close sessions, if there is no `#[cleanup]`
    /// function. It takes the first.
    pub fn cleanup_candidates(&self) -> impl Iterator<Item = &Method> {
        let is_marked = |method: &&Method| method.roles.cleanup.is_some();
        let closes = |method: &&Method| method.roles.closes.as_ref().is_some_and(Closes::is_final);
        self.methods
            .iter()
            .filter(is_marked)
            .chain(self.methods.iter().filter(closes))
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
    /// Returns the name of each role that is present.
    pub fn names(&self) -> impl Iterator<Item = &Ident> {
        let names = [
            self.creates.as_ref().map(|creates| &creates.name),
            self.closes.as_ref().map(|closes| &closes.name),
            self.lists.as_ref().map(|lists| &lists.name),
            self.exists.as_ref(),
            self.exclusive.as_ref(),
        ];
        names.into_iter().flatten()
    }

    /// Returns the expressions that are evaluated before the call.
    pub fn id_expressions(&self) -> impl Iterator<Item = &Expr> {
        let claimed = self.creates.iter().flat_map(|creates| &creates.claims);
        claimed.chain(self.closes.iter().flat_map(|closes| &closes.id))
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
}

impl HookKind {
    pub fn is_constructor(&self) -> bool {
        matches!(self, Self::Shared(_) | Self::PerTest)
    }
}
