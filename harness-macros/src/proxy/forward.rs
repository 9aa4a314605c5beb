//! The call of the manager's own method, for a method that has no body.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Ident, Signature};

use super::model::Block;
use crate::function::{cfgs, parameters};
use crate::tokens::{self, generated_at};
use crate::types;

/// `manager` is `None` for a function without `self`. `names` are those of the parameters.
pub(super) fn call(
    block: &Block,
    sig: &Signature,
    manager: Option<&TokenStream>,
    names: &[Ident],
) -> TokenStream {
    let mut arguments = Vec::new();
    for (parameter, name) in parameters(sig).zip(names) {
        let cfgs = cfgs(&parameter.attrs);
        if types::is_mutable_reference(&parameter.ty) {
            // It is reborrowed, so that an `id` expression can still read it afterwards.
            arguments.push(quote!(#cfgs &mut *#name));
        } else {
            arguments.push(quote!(#cfgs #name));
        }
    }

    let name = &sig.ident;
    let span = generated_at(name.span());
    let turbofish = turbofish(sig, block.trait_.is_some());
    let bare = block.declared("Bare");
    let function = match (&block.trait_, manager) {
        (None, Some(manager)) => quote_spanned!(span=> #manager.#name),
        (None, None) => quote_spanned!(span=> <#bare>::#name),
        (Some(path), None) => quote_spanned!(span=> <#bare as #path>::#name),
        (Some(path), Some(manager)) => {
            arguments.insert(0, implementor(block, path, manager));
            quote_spanned!(span=> <_ as #path>::#name)
        }
    };
    quote_spanned!(span=> #function #turbofish(#(#arguments),*))
}

/// Derefs the manager until it implements the trait. Plain method syntax would do that too, but
/// would prefer an inherent method of the same name.
fn implementor(block: &Block, path: &syn::Path, manager: &TokenStream) -> TokenStream {
    if !block.generics.params.is_empty() {
        // The helper below would have to repeat the block's generics. A coercion covers all but
        // aliases of pointers.
        let private = block.private();
        let bare = block.declared("Bare");
        return quote!(#private::call::<&#bare>(|| #manager));
    }
    quote!({
        trait SessionTestImplementor {
            fn session_test_implementor(&self) -> &Self {
                self
            }
        }
        impl<SessionTestManager> SessionTestImplementor for SessionTestManager
        where
            SessionTestManager: ?::core::marker::Sized + #path,
        {}
        #manager.session_test_implementor()
    })
}

/// The manager's inherent method may write `impl Trait` where the proxy's names a type, so its
/// generics are passed only when one of them cannot be inferred.
fn turbofish(sig: &Signature, is_trait: bool) -> Option<TokenStream> {
    let names: Vec<_> = types::parameter_names(&sig.generics).collect();
    let Signature { inputs, output, .. } = sig;
    let is_inferred =
        |name: &&Ident| !is_trait && tokens::mentions(quote!(#inputs #output), &name.to_string());
    if names.iter().all(is_inferred) {
        None
    } else {
        Some(quote!(::<#(#names),*>))
    }
}
