//! What stands before the braces of an `impl` block. syn's `ItemImpl` takes no visibility, and
//! parses every body.

use std::mem;

use quote::ToTokens;
use syn::parse::ParseStream;
use syn::{Attribute, Generics, Path, Token, Type, Visibility};

pub(crate) struct Header {
    pub attrs: Vec<Attribute>,
    pub vis: Visibility,
    pub unsafety: Option<Token![unsafe]>,
    pub impl_token: Token![impl],
    pub generics: Generics,
    pub trait_: Option<Path>,
    pub self_type: Type,
}

impl Header {
    /// `otherwise` is the error for another kind of item.
    pub fn parse(input: ParseStream<'_>, otherwise: &str) -> syn::Result<Self> {
        let attrs = input.call(Attribute::parse_outer)?;
        let vis = input.parse()?;
        let unsafety = input.parse()?;
        let impl_token = input
            .parse()
            .map_err(|error| syn::Error::new(error.span(), otherwise))?;
        let mut generics: Generics = input.parse()?;
        let mut self_type: Type = input.parse()?;
        let mut trait_ = None;
        if input.parse::<Option<Token![for]>>()?.is_some() {
            let before_for = mem::replace(&mut self_type, input.parse()?);
            trait_ = Some(syn::parse2(before_for.into_token_stream())?);
        }
        generics.where_clause = input.parse()?;
        Ok(Self {
            attrs,
            vis,
            unsafety,
            impl_token,
            generics,
            trait_,
            self_type,
        })
    }
}
