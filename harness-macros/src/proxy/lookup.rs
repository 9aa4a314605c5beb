//! What `inject!` needs to know of a method.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Signature, Type};

use super::model::{Block, Method};
use super::signature::Returns;
use crate::function::cfgs;
use crate::tokens;

/// Lets `inject!` find the method.
pub(super) fn expand(block: &Block, method: &Method) -> Option<TokenStream> {
    let sig = &method.function.sig;
    sig.receiver()?;
    let (private, proxy, cfgs, name) = (
        block.private(),
        &block.proxy,
        cfgs(&method.function.attrs),
        sig.ident.to_string(),
    );
    let block_hash = block
        .trait_
        .as_ref()
        .map(|path| path.to_token_stream().to_string());
    let block_hash =
        block_hash.map_or_else(|| quote!(0), |path| quote!(#private::name_hash(#path)));
    let error = failure_shape(block, sig).map_or_else(
        || quote!(::core::option::Option::None),
        |shape| match &block.trait_ {
            // Outside the trait's block, `Self::Error` is found only through a bound; it may be a supertrait's.
            Some(path) if tokens::mentions(&shape, "Self") => {
                let shape = tokens::rewrite(shape, &|trees| {
                    tokens::is_ident(&trees[0], "Self").then(|| (1, quote!(SessionTestProxy)))
                });
                quote!({
                    fn shape<SessionTestProxy: #path>() -> #private::Shape<#shape> {
                        #private::Shape::NEW
                    }
                    shape::<Self>().error_type()
                })
            }
            _ => quote!(#private::Shape::<#shape>::NEW.error_type()),
        },
    );
    Some(quote! {
        #cfgs
        impl #private::Declares<{ #private::name_hash(#name) }, { #block_hash }> for #proxy {
            fn method() -> #private::Method {
                #private::Method { name: #name, error: #error }
            }
        }
    })
}

/// A type with the method's error type, if a test could inject a value of that.
pub(super) fn failure_shape(block: &Block, sig: &Signature) -> Option<Type> {
    let shape = Returns::of(sig).failure_shape(&[&sig.generics, &block.generics])?;
    (block.generics.params.is_empty() || !tokens::mentions(&shape, "Self")).then_some(shape)
}
