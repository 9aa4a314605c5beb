//! A method of the proxy: its signature, and the future that its stages run in.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::token::SelfValue;
use syn::{PatType, Signature, Visibility, parse_quote};

use super::model::Block;
use super::{eager, forward};
use crate::call::roles::Method;
use crate::call::signature::{self, Style};
use crate::call::stages::{CallParts, Stages};
use crate::function::{is_named, parameters};
use crate::tokens::{self, generated_at, local};
use crate::types;

pub(super) fn expand(block: &Block, method: &Method) -> TokenStream {
    let function = &method.function;
    let stages = block.stages(method);
    let (sig, statements) = match (function.sig.receiver(), &function.body) {
        (Some(receiver), _) => with_receiver(block, method, &stages, &receiver.self_token),
        (None, Some(body)) => (function.sig.clone(), body.statements.clone()),
        (None, None) => {
            let call = forward::call(block, &function.sig, None, &stages.names);
            let awaiting = function.sig.asyncness.map(|_| quote!(.await));
            (stages.sig, quote!(#call #awaiting))
        }
    };

    // A caller that could not see the method would reach the manager's through `Deref`, unrecorded.
    let vis = match &function.vis {
        Visibility::Inherited if block.trait_.is_none() => quote!(pub),
        given => given.to_token_stream(),
    };
    let mut attrs = function.attrs.clone();
    attrs.retain(|attr| !attr.path().is_ident("track_caller"));
    if sig.asyncness.is_none() {
        attrs.push(parse_quote!(#[track_caller]));
    }
    quote! {
        #(#attrs)*
        #vis #sig {
            #statements
        }
    }
}

/// Returns the signature and the statements of a method that goes through a `Call`.
fn with_receiver(
    block: &Block,
    method: &Method,
    stages: &Stages<'_>,
    this: &SelfValue,
) -> (Signature, TokenStream) {
    let mut sig = stages.sig.clone();
    let [caller, future] = ["caller", "future"].map(local);
    let mut value = value(block, method, stages, this);

    // async-trait turns the method into a function that cannot track its caller.
    if sig.asyncness.is_some() && block.attrs.iter().any(|attr| is_named(attr, "async_trait")) {
        let statements = quote! {
            let #caller = ::core::option::Option::None;
            let #future = #value;
            #future.await
        };
        return (sig, statements);
    }

    let output = &stages.returns.output;
    match &stages.returns.style {
        // `#[track_caller]` does nothing on an `async fn`.
        Style::AsyncFn => {
            sig.asyncness = None;
            sig.output = parse_quote!(-> impl ::core::future::Future<Output = #output>);
        }
        // Written here, the `impl` captures every argument's lifetime, in a 2021 crate too.
        Style::Opaque(bounds) if !stages.returns.is_eager => {
            sig.output = parse_quote!(-> impl #(#bounds)+*)
        }
        Style::Boxed => value = quote!(::std::boxed::Box::pin(#value)),
        Style::Opaque(_) | Style::Sync => {}
    }
    let statements = quote! {
        let #caller = ::core::option::Option::Some(::core::panic::Location::caller());
        #value
    };
    (sig, statements)
}

/// Returns an expression for the method's result, or for its future.
fn value(block: &Block, method: &Method, stages: &Stages<'_>, this: &SelfValue) -> TokenStream {
    if method.roles.is_shielded() {
        return shielded(block, stages, this);
    }
    let handle = local("handle");
    let bind_handle = if signature::takes_shared_self(&stages.sig) {
        quote!(let #handle = &#this.session_test_handle;)
    } else {
        // A body that takes `self` mutably or by value must not find it borrowed.
        quote!(let #handle = &::core::clone::Clone::clone(&#this.session_test_handle);)
    };
    if !stages.returns.is_async() {
        let statements = stages.of_sync_method(call_parts(block, stages));
        quote!({ #bind_handle #statements })
    } else if stages.returns.is_eager {
        let statements = stages.of_eager_future(&begin_eagerly(block, stages, this), &stop(stages));
        quote!({ #bind_handle #statements })
    } else {
        let statements = stages.of_future(call_parts(block, stages));
        quote!(async move { #bind_handle #statements })
    }
}

/// The statements expect two variables: `handle`, a reference to the proxy's handle, and `caller`.
fn call_parts(block: &Block, stages: &Stages<'_>) -> CallParts {
    let [call, ids] = ["call", "ids"].map(local);
    let patterns = &stages.patterns;
    let known_ids = stages.known_ids();
    let new_call = new_call(block, stages);
    let admit = stages.admit(&stop(stages));
    let begin = quote! {
        #patterns
        let #ids = #known_ids;
        let mut #call = #new_call;
        #admit
    };
    CallParts {
        begin,
        value: work(block, stages),
    }
}

fn new_call(block: &Block, stages: &Stages<'_>) -> TokenStream {
    let private = block.private();
    let [handle, caller] = ["handle", "caller"].map(local);
    let method = stages.description(&quote!(Proxy));
    quote!(#private::Call::through_proxy(#handle.seat(), #method, #caller))
}

/// Returns the statements for a call that is kept from the manager. Of a proxy's, only a close needs a
/// stand-in.
fn stop(stages: &Stages<'_>) -> TokenStream {
    if stages.closes() {
        return stages.stand_in_or_fail();
    }
    let error = local("error");
    let fail = stages.fail();
    quote! {
        let #error = #error.into_injected();
        #fail
    }
}

/// Returns the statements that call the manager at once, and bind `built`.
fn begin_eagerly(block: &Block, stages: &Stages<'_>, this: &SelfValue) -> TokenStream {
    let private = block.private();
    let [ids, eager, built] = ["ids", "eager", "built"].map(local);
    let patterns = &stages.patterns;
    let known_ids = stages.known_ids();
    let new_call = new_call(block, stages);
    let work = work(block, stages);
    let build =
        match eager::keeping_arguments(block, &stages.sig, &stages.names, work.clone(), this) {
            Some(build) if stages.captures().is_empty() => build,
            _ => stages.with_captures(quote!(#eager.call_now(|| #work))),
        };
    quote! {
        #patterns
        let #ids = #known_ids;
        let #eager = #private::EagerCall::new(#new_call, #ids);
        let #built = #build;
    }
}

/// Returns the user's body, or else the call of the manager's method.
fn work(block: &Block, stages: &Stages<'_>) -> TokenStream {
    if let Some(body) = stages.body() {
        return body;
    }
    let handle = local("handle");
    let manager = tokens::locate(&quote!(#handle.manager()), stages.name_span());
    forward::call(block, &stages.sig, Some(&manager), &stages.names)
}

/// The future may outlive its caller, so it owns the proxy and a copy of each borrowed argument.
fn shielded(block: &Block, stages: &Stages<'_>, this: &SelfValue) -> TokenStream {
    let mut copies = TokenStream::new();
    let mut borrows = TokenStream::new();
    for (PatType { ty, .. }, name) in parameters(&stages.sig).zip(&stages.names) {
        let Some(reference) = types::reference(ty) else {
            continue;
        };
        if reference
            .lifetime
            .as_ref()
            .is_some_and(|lifetime| lifetime.ident == "static")
        {
            continue;
        }
        let span = generated_at(ty.span());
        let borrowed = types::inferring_impl(&reference.elem);
        copies.extend(quote_spanned! {span=>
            let #name = ::std::borrow::ToOwned::to_owned(#name);
        });
        borrows.extend(quote_spanned! {span=>
            let #name = ::core::borrow::Borrow::<#borrowed>::borrow(&#name);
        });
    }

    let private = block.private();
    let [proxy, scope, handle] = ["proxy", "scope", "handle"].map(local);
    let statements = tokens::replace_self(stages.of_future(call_parts(block, stages)), &proxy);
    quote!({
        let #proxy = ::core::clone::Clone::clone(#this);
        let #scope = ::core::clone::Clone::clone(#proxy.session_test_handle.scope());
        #copies
        #private::Shield::new(#scope, async move {
            let #proxy = &#proxy;
            let #handle = &#proxy.session_test_handle;
            #borrows
            #statements
        })
    })
}
