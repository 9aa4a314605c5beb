//! A `#[session_proxy]` block, as parsed.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Expr, Generics, Ident, Path, Token, Type, Visibility};

use crate::call::roles::{Method, Role};
use crate::call::stages::Stages;
use crate::function::Function;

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

/// A function that only the harness calls.
pub(super) struct Hook {
    pub name: Ident,
    pub kind: HookKind,
    pub function: Function,
}

pub(super) enum HookKind {
    Shared(Box<Sharing>),
    PerTest { owns_all: Option<Ident> },
    Cleanup,
    Audit,
    Shutdown,
}

#[derive(Default)]
pub(super) struct Sharing {
    pub runtime: bool,
    pub slots: Option<Expr>,
    pub external: Option<Expr>,
    pub allow_strays: bool,
}

impl Block {
    pub fn private(&self) -> TokenStream {
        let library = &self.library;
        quote!(#library::__private)
    }

    /// Returns the path of an item of the proxy's `Declared`, such as `Id`.
    pub fn declared(&self, name: &str) -> TokenStream {
        let private = self.private();
        let proxy = &self.proxy;
        let name = format_ident!("{name}");
        quote!(<#proxy as #private::Declared>::#name)
    }

    pub fn stages<'a>(&'a self, method: &'a Method) -> Stages<'a> {
        Stages::new(method, self.private(), self.declared("Id"), &self.generics)
    }

    pub fn listings(&self) -> impl Iterator<Item = &Method> {
        self.methods
            .iter()
            .filter(|method| method.roles.has(Role::Lists))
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
        let closes = |method: &&Method| method.roles.has(Role::Closes);
        self.methods
            .iter()
            .filter(is_marked)
            .chain(self.methods.iter().filter(closes))
    }
}

impl HookKind {
    pub fn is_constructor(&self) -> bool {
        matches!(self, Self::Shared(_) | Self::PerTest { .. })
    }
}
