//! Chooses the calls that the harness makes on a tracked manager: its close, and `exists`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::token::SelfValue;
use syn::{Expr, Ident};

use super::invoke::{
    Invocation, Need, Takes, call_closure, call_method, call_path, converted_argument, invoke,
    takes,
};
use super::model::Block;
use crate::call::roles::{Method, Role};
use crate::call::signature::{self, Returns};
use crate::function::{cfgs, parameters};
use crate::tokens::{self, generated_at, local};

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
    let close = first_that_exists(closes(block), &quote!(#private::CloseFn<#id_type>));
    let exists = first_that_exists(
        questions(block, false),
        &quote!(#private::ExistsFn<#id_type>),
    );
    let sendable = first_that_exists(
        questions(block, true),
        &quote!(#private::QuestionFn<#id_type>),
    );
    quote! {
        #private::Access {
            locate: #locate,
            callbacks: &#private::Callbacks::<#id_type> {
                close: #close,
                exists: #exists,
                exists_sendable: #sendable,
            },
        }
    }
}

/// Each candidate is its `cfg`s, and an expression for its boxed future.
fn first_that_exists(candidates: Vec<(TokenStream, TokenStream)>, ty: &TokenStream) -> TokenStream {
    let [value, id, callback] = ["value", "id", "callback"].map(local);
    let mut statements = TokenStream::new();
    for (cfgs, future) in candidates.iter().rev() {
        statements.extend(quote! {
            #cfgs
            let #callback: ::core::option::Option<#ty> = ::core::option::Option::Some(|#value, #id| #future);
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

/// Returns the calls of `exists`. One that `is_sendable` gives a future that is `Send`.
fn questions(block: &Block, is_sendable: bool) -> Vec<(TokenStream, TokenStream)> {
    if let Some(function) = &block.exists {
        let mut call = call_path(block, function);
        call.result = as_answer(block, function, &call.result);
        return vec![(TokenStream::new(), call.boxed())];
    }
    let mut questions = Vec::new();
    for method in block
        .methods_with(Role::Exists)
        .filter(|method| takes_one_argument(method))
    {
        let sig = &method.function.sig;
        let question = match takes(block, sig) {
            _ if !is_sendable => question(block, method),
            Some(Takes::Nothing) if !block.is_generic() => question(block, method),
            Some(Takes::Reference) if !Returns::of(sig).is_async() || !block.is_generic() => {
                sendable_question(block, method)
            }
            _ => continue,
        };
        questions.push((cfgs(&method.function.attrs), question));
    }
    questions
}

fn question(block: &Block, method: &Method) -> TokenStream {
    let mut call = call_method(block, method, Need::Required);
    call.result = as_answer(block, &method.function.sig.ident, &call.result);
    call.boxed()
}

/// Puts the error for a `result` that holds no `bool` at the function's name.
fn as_answer(block: &Block, name: &Ident, result: &TokenStream) -> TokenStream {
    let private = tokens::locate(&block.private(), name.span());
    quote_spanned!(generated_at(name.span())=> #private::answer({ #result }))
}

/// A sync `exists` is asked at once, so that its manager need not be `Sync`.
fn sendable_question(block: &Block, method: &Method) -> TokenStream {
    let private = block.private();
    let [value, manager, answer] = ["value", "manager", "answer"].map(local);
    let find = quote!(let #manager = #private::without_lock::<Self>(#value););
    let result = invoke(block, method, Some(quote!(#manager?)), Need::Required);
    let result = as_answer(block, &method.function.sig.ident, &result);
    if Returns::of(&method.function.sig).is_async() {
        return quote!({ #find ::std::boxed::Box::pin(async move { #result }) });
    }
    quote!({
        #find
        let #answer = #private::call(|| #result);
        ::std::boxed::Box::pin(::core::future::ready(#answer))
    })
}

/// Returns the statements by which a create asks a sync `exists` of its own block, where the harness
/// cannot: under the manager's lock, or on an instance that it has not been given.
pub(super) fn ask_exists(block: &Block, create: &Method, this: &SelfValue) -> TokenStream {
    let private = block.private();
    let [call, ids, id] = ["call", "ids", "id"].map(local);
    let mut statements = TokenStream::new();
    if create
        .roles
        .creates
        .as_ref()
        .is_none_or(|creates| creates.claims.is_none())
    {
        return statements;
    }
    for method in block
        .methods_with(Role::Exists)
        .filter(|method| takes_one_argument(method))
    {
        let sig = &method.function.sig;
        let manager = match (takes(block, sig), takes(block, &create.function.sig)) {
            _ if Returns::of(sig).is_async() => continue,
            (Some(Takes::Reference), _) => quote!(&#this),
            (Some(Takes::MutableReference), Some(Takes::MutableReference)) => quote!(&mut *#this),
            _ => continue,
        };
        let cfgs = cfgs(&method.function.attrs);
        let result = invoke(block, method, Some(manager), Need::Required);
        let result = as_answer(block, &sig.ident, &result);
        statements.extend(quote! {
            #cfgs
            if let ::core::option::Option::Some(#id) = &#ids.claimed {
                if #call.must_ask_exists(#id) {
                    #ids.exists_already = ::core::option::Option::Some(#private::call(|| #result));
                }
            }
        });
    }
    statements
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

pub(super) fn takes_one_argument(method: &Method) -> bool {
    let sig = &method.function.sig;
    parameters(sig).count() == 1 && signature::is_safe(sig)
}
