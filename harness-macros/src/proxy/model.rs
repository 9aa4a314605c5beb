//! A `#[session_proxy]` block, as parsed.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Expr, Generics, Ident, Path, Token, Type, Visibility};

use crate::function::Function;

pub(super) struct Block {
    /// The path of the runtime crate.
    pub runtime: TokenStream,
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
    pub lists: Option<(Ident, Option<Expr>)>,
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
        let runtime = &self.runtime;
        quote!(#runtime::__private)
    }

    /// One of the proxy's `Manager`, `Bare` and `Id`.
    pub fn declared(&self, name: &str) -> TokenStream {
        let (private, proxy, name) = (self.private(), &self.proxy, quote::format_ident!("{name}"));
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

    /// The method through which teardown closes sessions, unless there is a `#[cleanup]` function.
    pub fn default_cleanup(&self) -> Option<&Method> {
        let closes = |method: &&Method| method.roles.closes.as_ref().is_some_and(Closes::is_final);
        let marked = self
            .methods
            .iter()
            .find(|method| method.roles.cleanup.is_some());
        marked
            .or_else(|| self.methods.iter().find(closes))
            .filter(|_| !self.has_cleanup_hook())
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
