//! A block under `#[track]`, as parsed.

use proc_macro2::TokenStream;
use syn::{Expr, Type, token};

use crate::call::roles::Method;
use crate::impl_block::Header;

pub(super) struct Block {
    /// The path of the `session-test` crate.
    pub library: TokenStream,
    /// `None` only beside an error.
    pub id: Option<Type>,
    pub instance: Option<Expr>,
    pub header: Header,
    pub brace: token::Brace,
    pub items: Vec<Item>,
}

pub(super) enum Item {
    /// A function that has no role stays as it is.
    Function(Box<Method>),
    Verbatim(TokenStream),
}

impl Block {
    pub fn methods(&self) -> impl Iterator<Item = &Method> {
        self.items.iter().filter_map(|item| match item {
            Item::Function(method) => Some(&**method),
            Item::Verbatim(_) => None,
        })
    }
}

pub(super) fn methods_mut(items: &mut [Item]) -> impl Iterator<Item = &mut Method> {
    items.iter_mut().filter_map(|item| match item {
        Item::Function(method) => Some(&mut **method),
        Item::Verbatim(_) => None,
    })
}
