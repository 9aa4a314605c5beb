//! What stands under `#[track]`, as parsed. A function is a block of one method.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, TokenStreamExt, quote};
use syn::ext::IdentExt;
use syn::{Expr, ExprClosure, Generics, Ident, Type, token};

use crate::call::roles::{Method, Role};
use crate::impl_block::Header;
use crate::tokens;
use crate::types::Contents;

pub(super) struct Block {
    /// The path of the `session-test` crate.
    pub library: TokenStream,
    /// Makes the names of the generated items differ from those of any other block.
    pub hash: u64,
    /// `None` only beside an error.
    pub id: Option<Type>,
    pub instance: Option<Expr>,
    pub shared: Option<Expr>,
    pub cleanup: Option<Expr>,
    /// Set if `exists` is no method of the block.
    pub exists: Option<ExistsOption>,
    pub ends_on_drop: Option<Ident>,
    pub allow_strays: bool,
    /// Whether another `track` on the same `impl` block is for another kind of session with this id.
    pub is_own_kind: bool,
    /// The methods that `closes` names, in the attribute's order.
    pub closes: Vec<Ident>,
    /// `None` for a function.
    pub outer: Option<Impl>,
    pub generics: Generics,
    pub items: Vec<Item>,
}

pub(super) enum ExistsOption {
    /// On a function, another function that `exists(…)` names.
    Function(Ident),
    Closure(ExprClosure),
}

pub(super) struct Impl {
    pub header: Header,
    pub brace: token::Brace,
    pub associated_types: Vec<Ident>,
}

pub(super) enum Item {
    Function(Box<Method>),
    Verbatim(TokenStream),
}

impl Block {
    pub fn private(&self) -> TokenStream {
        let library = &self.library;
        quote!(#library::__private)
    }

    pub fn methods(&self) -> impl Iterator<Item = &Method> {
        self.items.iter().filter_map(|item| match item {
            Item::Function(method) => Some(&**method),
            Item::Verbatim(_) => None,
        })
    }

    /// There may be several, as alternatives under `cfg`s.
    pub fn methods_named<'a>(&'a self, name: &Ident) -> impl Iterator<Item = &'a Method> + use<'a> {
        let name = name.unraw();
        self.methods()
            .filter(move |method| method.function.sig.ident.unraw() == name)
    }

    pub fn methods_with(&self, role: Role) -> impl Iterator<Item = &Method> {
        self.methods().filter(move |method| method.roles.has(role))
    }

    /// Whether the manager is a set of functions, and no value.
    pub fn is_functions(&self) -> bool {
        let mut tracked = self
            .methods()
            .filter(|method| method.roles.concern_sessions());
        self.outer.is_none()
            || (self.shared.is_none()
                && tracked.any(|method| method.function.sig.receiver().is_none()))
    }

    /// Whether the block is for more than one type.
    pub fn is_generic(&self) -> bool {
        let borrows = |outer: &Impl| Contents::of(&outer.header.self_type).has_borrow;
        !self.generics.params.is_empty() || self.outer.as_ref().is_some_and(borrows)
    }

    /// Returns what the clones of a handle share, as an expression over the reference `handle`.
    pub fn shared_by(&self, handle: &Ident) -> Option<TokenStream> {
        let instance = self.instance.as_ref()?.to_token_stream();
        if instance.to_string() == "self" {
            return None;
        }
        let private = self.private();
        let instance = tokens::replace_self(instance, handle);
        Some(quote! {
            #private::Place::of(#private::Follow::new(#private::Follow::new(&(#instance)).pointee()).pointee())
        })
    }

    /// Writes out each `Self`, so that the code can stand outside the block.
    pub fn outside(&self, code: impl ToTokens) -> TokenStream {
        match &self.outer {
            Some(outer) => outer.replace_self_type(code.into_token_stream()),
            None => code.into_token_stream(),
        }
    }

    /// Whether the type means something outside the block. `Self::Name` does not if it is a supertrait's.
    pub fn can_name_outside(&self, ty: &Type) -> bool {
        let Some(outer) = &self.outer else {
            return true;
        };
        let text = ty.to_token_stream().to_string();
        let mut projections = text.split("Self :: ").skip(1);
        projections.all(|rest| {
            outer
                .associated_types
                .iter()
                .any(|name| rest.starts_with(&name.to_string()))
        })
    }
}

impl Impl {
    fn replace_self_type(&self, code: TokenStream) -> TokenStream {
        let Header {
            self_type, trait_, ..
        } = &self.header;
        let trees: Vec<_> = code.into_iter().collect();
        let mut replaced = TokenStream::new();
        for (position, tree) in trees.iter().enumerate() {
            if let TokenTree::Group(group) = tree {
                let mut inner =
                    Group::new(group.delimiter(), self.replace_self_type(group.stream()));
                inner.set_span(group.span());
                replaced.append(inner);
                continue;
            }
            if !tokens::is_ident(tree, "Self") {
                replaced.append(tree.clone());
                continue;
            }
            replaced.extend(match (&trees[position + 1..], trait_) {
                ([_, second, TokenTree::Ident(name), ..], Some(path))
                    if tokens::is_punct(second, ':') && self.associated_types.contains(name) =>
                {
                    quote!(<#self_type as #path>)
                }
                ([first, second, ..], _)
                    if tokens::is_punct(first, ':') && tokens::is_punct(second, ':') =>
                {
                    quote!(<#self_type>)
                }
                _ => self_type.to_token_stream(),
            });
        }
        replaced
    }
}

pub(super) fn methods_mut(items: &mut [Item]) -> impl Iterator<Item = &mut Method> {
    items.iter_mut().filter_map(|item| match item {
        Item::Function(method) => Some(&mut **method),
        Item::Verbatim(_) => None,
    })
}
