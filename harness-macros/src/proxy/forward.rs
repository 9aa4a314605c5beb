//! The call of the manager's own method, for a method that has no body.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{GenericParam, Ident, Signature};

use super::model::Block;
use super::signature;
use crate::function::{cfgs, parameters};
use crate::tokens::{self, generated_at};

/// `manager` is nothing for a function without `self`.
pub(super) fn call(
    block: &Block,
    sig: &Signature,
    manager: Option<&TokenStream>,
    names: &[Ident],
) -> TokenStream {
    let arguments = parameters(sig).zip(names).map(|(parameter, name)| {
        let cfgs = cfgs(&parameter.attrs);
        match signature::reference(&parameter.ty) {
            // Reborrowed, so that an `id` expression can still read it afterwards.
            Some(reference) if reference.mutability.is_some() => quote!(#cfgs &mut *#name),
            _ => quote!(#cfgs #name),
        }
    });
    let (name, turbofish, bare) = (
        &sig.ident,
        turbofish(sig, block.trait_.is_some()),
        block.declared("Bare"),
    );
    let span = generated_at(name.span());
    match (&block.trait_, manager) {
        (None, Some(manager)) => quote_spanned!(span=> #manager.#name #turbofish(#(#arguments),*)),
        (None, None) => quote_spanned!(span=> <#bare>::#name #turbofish(#(#arguments),*)),
        (Some(path), None) => {
            quote_spanned!(span=> <#bare as #path>::#name #turbofish(#(#arguments),*))
        }
        (Some(path), Some(manager)) => {
            let implementor = implementor(block, path, manager);
            quote_spanned!(span=> <_ as #path>::#name #turbofish(#implementor, #(#arguments),*))
        }
    }
}

/// Derefs the manager until it implements the trait. Plain method syntax would do that too, but
/// would prefer an inherent method of the same name.
fn implementor(block: &Block, path: &syn::Path, manager: &TokenStream) -> TokenStream {
    if !block.generics.params.is_empty() {
        // The helper would have to repeat the block's generics; this covers all but aliases of pointers.
        let (private, bare) = (block.private(), block.declared("Bare"));
        return quote!(#private::call::<&#bare>(|| #manager));
    }
    quote!({
        trait SessionTestImplementor {
            fn session_test_implementor(&self) -> &Self {
                self
            }
        }
        impl<SessionTestManager: ?::core::marker::Sized + #path> SessionTestImplementor for SessionTestManager {}
        #manager.session_test_implementor()
    })
}

/// The manager's inherent method may write `impl Trait` where the proxy's names a type, so its
/// generics are passed only when one of them cannot be inferred.
fn turbofish(sig: &Signature, is_trait: bool) -> Option<TokenStream> {
    let names = sig
        .generics
        .params
        .iter()
        .filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(&parameter.ident),
            GenericParam::Const(parameter) => Some(&parameter.ident),
            GenericParam::Lifetime(_) => None,
        });
    let names: Vec<_> = names.collect();
    let mut visible = sig.inputs.to_token_stream();
    sig.output.to_tokens(&mut visible);
    let is_needed = names
        .iter()
        .any(|name| is_trait || !tokens::mentions(&visible, &name.to_string()));
    is_needed.then(|| quote!(::<#(#names),*>))
}
