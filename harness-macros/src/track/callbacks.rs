//! Chooses the calls that the harness makes on a tracked manager: its close, and those of `exists`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Expr;

use super::exists::questions;
use super::invoke::{
    Invocation, Need, call_closure, call_method, call_path, converted_argument, takes,
    takes_one_argument,
};
use super::model::Block;
use crate::call::roles::{Method, Role};
use crate::function::cfgs;
use crate::tokens::{self, local};

/// Returns the library's `Access`.
pub(super) fn access(block: &Block) -> TokenStream {
    let private = block.private();
    let id_type = &block.id;
    let [value, handle] = ["value", "handle"].map(local);
    let mut locate = None;
    if !block.is_functions() {
        let shared_by = tokens::option(
            block
                .shared_by(&handle)
                .map(|place| quote!(|#handle| #place)),
        );
        locate = Some(quote!(|#value| #private::locate::<Self>(#value, #shared_by)));
    }
    let locate = tokens::option(locate);
    let close = first_that_exists(block, closes(block), &quote!(CloseFn));
    let exists = first_that_exists(block, questions(block, false), &quote!(ExistsFn));
    let sendable = first_that_exists(block, questions(block, true), &quote!(QuestionFn));
    quote! {
        #private::Access {
            locate: #locate,
            id_type: ::core::any::TypeId::of::<#id_type>,
            callbacks: #private::Callbacks {
                close: #close,
                exists: #exists,
                exists_sendable: #sendable,
            },
        }
    }
}

/// Each candidate is its `cfg`s, and an expression for its boxed future.
fn first_that_exists(
    block: &Block,
    candidates: Vec<(TokenStream, TokenStream)>,
    alias: &TokenStream,
) -> TokenStream {
    let private = block.private();
    let id_type = &block.id;
    let ty = quote!(#private::#alias);
    let [value, id, callback] = ["value", "id", "callback"].map(local);
    let mut statements = TokenStream::new();
    for (cfgs, future) in candidates.iter().rev() {
        statements.extend(quote! {
            #cfgs
            let #callback: ::core::option::Option<#ty> = ::core::option::Option::Some(|#value, #id| {
                let #id = #id.get::<#id_type>();
                #future
            });
        });
    }
    quote!({
        let #callback: ::core::option::Option<#ty> = ::core::option::Option::None;
        #statements
        #callback
    })
}

fn closes(block: &Block) -> Vec<(TokenStream, TokenStream)> {
    let job = |call: Invocation| {
        let result = &call.result;
        Invocation {
            result: quote!((#result).map(|_| ())),
            ..call
        }
        .boxed()
    };
    let call = |method: &Method, need| {
        (
            cfgs(&method.function.attrs),
            job(call_method(block, method, need)),
        )
    };
    let named: Vec<_> = named_cleanups(block)
        .map(|method| call(method, Need::Required))
        .collect();
    match &block.cleanup {
        Some(_) if !named.is_empty() => named,
        Some(Expr::Closure(closure)) => {
            vec![(TokenStream::new(), job(call_closure(block, closure)))]
        }
        Some(path) => vec![(TokenStream::new(), job(call_path(block, path)))],
        None => {
            let need = if block.shared.is_some() {
                Need::Required
            } else {
                Need::Optional
            };
            default_closes(block)
                .into_iter()
                .map(|method| call(method, need))
                .collect()
        }
    }
}

/// Returns the methods of the block that `cleanup` names, as `name` or `Self::name`.
pub(super) fn named_cleanups(block: &Block) -> impl Iterator<Item = &Method> {
    let mut name = None;
    if let (Some(Expr::Path(path)), Some(_)) = (&block.cleanup, &block.outer) {
        let segments: Vec<_> = path
            .path
            .segments
            .iter()
            .map(|segment| &segment.ident)
            .collect();
        name = match segments[..] {
            [name] => Some(name),
            [first, name] if first == "Self" => Some(name),
            _ => None,
        };
    }
    name.into_iter().flat_map(|name| block.methods_named(name))
}

/// Returns the first close that teardown can call, and before it those under a `cfg`.
pub(super) fn default_closes(block: &Block) -> Vec<&Method> {
    let mut closes = Vec::new();
    for method in block
        .closes
        .iter()
        .flat_map(|name| block.methods_named(name))
    {
        let sig = &method.function.sig;
        let is_callable = method.roles.has(Role::Closes)
            && method.takes_only_the_id()
            && takes_one_argument(method)
            && takes(block, sig).is_some()
            && converted_argument(block, sig, Need::Optional).is_some();
        if is_callable {
            closes.push(method);
            if cfgs(&method.function.attrs).is_empty() {
                break;
            }
        }
    }
    closes
}
