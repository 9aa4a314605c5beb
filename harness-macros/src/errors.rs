//! Collects errors, so that each comes with its siblings.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;

#[derive(Default)]
pub(crate) struct Errors(Vec<syn::Error>);

impl Errors {
    pub fn at(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(tokens, message));
    }

    pub fn keep<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The errors, followed by as much of the item as could be made. An editor still sees the
    /// item, and the compiler adds no errors about its absence.
    pub fn before(self, item: TokenStream) -> TokenStream {
        self.0
            .into_iter()
            .map(syn::Error::into_compile_error)
            .chain([item])
            .collect()
    }
}

/// "`a`, `b` or `c`".
pub(crate) fn choices(names: &[&str]) -> String {
    match names {
        [] => String::new(),
        [only] => format!("`{only}`"),
        [others @ .., last] => format!("`{}` or `{last}`", others.join("`, `")),
    }
}
