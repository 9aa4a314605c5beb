//! Marks a method without roles as the manager's own, so that a listing which it calls is whole.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::TypeParamBound;

use super::declaration;
use super::model::Block;
use crate::call::roles::{Method, Role};
use crate::call::signature::{Returns, Style};
use crate::call::stages::async_block;
use crate::function::{Function, is_named};
use crate::tokens::local;
use crate::types::inferring_impl;

/// Returns `None` for a function that is to stay as it is.
pub(super) fn expand(block: &Block, method: &Method) -> Option<TokenStream> {
    let Function {
        attrs,
        vis,
        sig,
        body,
    } = &method.function;
    let body = body.as_ref()?;
    if sig.constness.is_some() || block.id.is_none() {
        return None;
    }
    let own = own_method(block, method)?;
    let returns = Returns::of(sig);
    let statements = match &returns.style {
        Style::AsyncFn => {
            let work = local("work");
            let future = async_block(&inferring_impl(&returns.output), &body.to_token_stream());
            quote! {
                let #work = ::core::pin::pin!(#future);
                #own.run(#work).await
            }
        }
        Style::Boxed if body.is_only_a_future() => {
            // The type makes the compiler infer the output of the future inside.
            let private = block.private();
            let future = inferring_impl(returned_type(method)?);
            quote!(::std::boxed::Box::pin(#own.around(#private::call::<#future>(|| #body))))
        }
        Style::Opaque(bounds)
            if body.is_only_a_future() && bounds.iter().all(holds_for_a_wrapper) =>
        {
            quote!(#own.around(#body))
        }
        Style::Sync | Style::Boxed | Style::Opaque(_) => {
            let entered = local("entered");
            quote! {
                let #entered = #own.enter();
                #body
            }
        }
    };
    let statements = body.around(statements);
    Some(quote!(#(#attrs)* #vis #sig #statements))
}

/// Returns the library's `OwnMethod`, unless this attribute has nothing to say about the method.
fn own_method(block: &Block, method: &Method) -> Option<TokenStream> {
    let private = block.private();
    let name = declaration::full_name_in_method(block);
    if method.roles.has(Role::SeesAll) {
        return Some(quote!(#private::OwnMethod::seeing_all()));
    }
    if method.roles.has(Role::SeesOwn) {
        return Some(quote!(#private::OwnMethod::seeing_own(#name)));
    }
    // Of several `track`s on one block, the last does this.
    if block
        .outer
        .as_ref()?
        .header
        .attrs
        .iter()
        .any(|attr| is_named(attr, "track"))
    {
        return None;
    }
    Some(quote!(#private::OwnMethod::of(#name)))
}

fn returned_type(method: &Method) -> Option<&syn::Type> {
    match &method.function.sig.output {
        syn::ReturnType::Type(_, ty) => Some(ty),
        syn::ReturnType::Default => None,
    }
}

/// Whether a future that awaits another has the bound if that one has.
fn holds_for_a_wrapper(bound: &TypeParamBound) -> bool {
    let TypeParamBound::Trait(bound) = bound else {
        return true;
    };
    let name = bound.path.segments.last();
    name.is_some_and(|name| name.ident == "Future" || name.ident == "Send")
}
