//! A method of the proxy: its signature, and the future that its statements run in.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Signature, Visibility, parse_quote};

use super::forward;
use super::model::{Block, Method};
use super::signature::{self, Style};
use super::steps::Expansion;
use crate::function::{is_named, parameters};
use crate::tokens::{self, generated_at, inferring_impl, local};

pub(super) fn expand(block: &Block, method: &Method) -> TokenStream {
    let function = &method.function;
    let expansion = Expansion::new(block, method);
    let (sig, statements) = match (function.sig.receiver(), &function.body) {
        (None, Some(body)) => (function.sig.clone(), body.statements.clone()),
        (None, None) => {
            let (call, awaiting) = (
                forward::call(block, &function.sig, None, &expansion.names),
                function.sig.asyncness.map(|_| quote!(.await)),
            );
            (expansion.sig, quote!(#call #awaiting))
        }
        (Some(receiver), _) => expansion.method(&receiver.self_token),
    };
    // Never private: a caller that could not see it would reach the manager's through `Deref`, unrecorded.
    let vis = match &function.vis {
        Visibility::Inherited if block.trait_.is_none() => quote!(pub),
        given => given.to_token_stream(),
    };
    let attrs = function
        .attrs
        .iter()
        .filter(|attr| !attr.path().is_ident("track_caller"));
    let track_caller = sig.asyncness.is_none().then(|| quote!(#[track_caller]));
    quote!(#(#attrs)* #track_caller #vis #sig { #statements })
}

impl Expansion<'_> {
    fn method(&self, this: &syn::token::SelfValue) -> (Signature, TokenStream) {
        let (private, handle, caller, mut sig) = (
            &self.private,
            local("handle"),
            local("caller"),
            self.sig.clone(),
        );
        // async-trait turns the method into a function that cannot track its caller.
        let stays_async = sig.asyncness.is_some()
            && self
                .block
                .attrs
                .iter()
                .any(|attr| is_named(attr, "async_trait"));
        let location = match stays_async {
            true => quote!(::core::option::Option::None),
            false => quote!(::core::option::Option::Some(
                ::core::panic::Location::caller()
            )),
        };
        let mut prelude = quote!(let #caller = #location;);
        let work = if self
            .method
            .roles
            .creates
            .as_ref()
            .is_some_and(|creates| creates.shield.is_some())
        {
            let (proxy, scope) = (local("proxy"), local("scope"));
            let (copies, borrows) = self.owned_arguments();
            prelude.extend(quote!(let #proxy = ::core::clone::Clone::clone(#this); let #scope = ::core::clone::Clone::clone(#proxy.session_test_handle.scope()); #copies));
            let steps = tokens::replace_self(self.steps(&self.ids(), &self.inner()), &proxy);
            quote!(#private::Shield::new(#scope, async move { let #proxy = &#proxy; let #handle = &#proxy.session_test_handle; #borrows #steps }))
        } else if self.returns.is_detached() {
            let [begun, future, claim, id] = ["begun", "future", "claim", "id"].map(local);
            let (name, ids, captures, value) = (
                sig.ident.to_string(),
                self.ids(),
                self.captures(),
                self.value(),
            );
            let may_leak = self
                .method
                .roles
                .creates
                .as_ref()
                .is_some_and(|creates| creates.cancel_safe.is_none());
            prelude.extend(quote! {
                let #handle = &#this.session_test_handle;
                #ids
                let #begun = #private::Begun::new(#handle, &#name, #caller, [#claim.as_ref(), #id.as_ref()], #may_leak);
                let #future = { #captures #value };
            });
            let steps = self.steps(
                &quote!(let #handle = &#begun.polled();),
                &future.to_token_stream(),
            );
            quote!(async move { #steps })
        } else {
            // A body that takes `self` mutably or by value must not find it borrowed.
            let borrow = match signature::takes_shared_self(&sig) {
                true => quote!(let #handle = &#this.session_test_handle;),
                false => {
                    quote!(let #handle = &::core::clone::Clone::clone(&#this.session_test_handle);)
                }
            };
            let (ids, inner) = (self.ids(), self.inner());
            let steps = self.steps(&quote!(#borrow #ids), &inner);
            if self.returns.is_async() {
                quote!(async move { #steps })
            } else {
                steps
            }
        };

        let output = &self.returns.output;
        let work = match &self.returns.style {
            _ if stays_async => quote!(#work.await),
            Style::Boxed { .. } => quote!(::std::boxed::Box::pin(#work)),
            // Written here, the `impl` captures every argument's lifetime, in a 2021 crate too.
            Style::Opaque {
                bounds,
                detached: false,
            } => {
                sig.output = parse_quote!(-> impl #(#bounds)+*);
                work
            }
            // `#[track_caller]` does nothing on an `async fn`.
            Style::AsyncFn => {
                (sig.asyncness, sig.output) = (
                    None,
                    parse_quote!(-> impl ::core::future::Future<Output = #output>),
                );
                work
            }
            Style::Opaque { detached: true, .. } | Style::Sync => work,
        };
        (sig, quote!(#prelude #work))
    }

    /// For a shielded call: statements that copy the borrowed arguments, and that borrow the copies.
    fn owned_arguments(&self) -> (TokenStream, TokenStream) {
        let borrowed = parameters(&self.sig)
            .zip(&self.names)
            .filter(|(parameter, _)| {
                signature::reference(&parameter.ty).is_some_and(|reference| {
                    reference
                        .lifetime
                        .as_ref()
                        .is_none_or(|lifetime| lifetime.ident != "static")
                })
            });
        let statements = borrowed.filter_map(|(parameter, name)| {
            let (ty, span) = (
                inferring_impl(&signature::reference(&parameter.ty)?.elem),
                generated_at(parameter.ty.span()),
            );
            Some((
                quote_spanned!(span=> let #name = ::std::borrow::ToOwned::to_owned(#name);),
                quote_spanned!(span=> let #name = ::core::borrow::Borrow::<#ty>::borrow(&#name);),
            ))
        });
        statements.unzip()
    }
}
