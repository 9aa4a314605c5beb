//! Asks a tracked manager whether a session is there.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ExprClosure;
use syn::spanned::Spanned;
use syn::token::SelfValue;

use super::invoke::{
    Need, Takes, call_method, call_path, invoke, takes, takes_one_argument, with_manager,
};
use super::model::{Block, ExistsOption};
use crate::call::roles::{Method, Role};
use crate::call::signature::Returns;
use crate::call::stages::as_result;
use crate::function::cfgs;
use crate::tokens::{self, generated_at, local};

/// Returns the calls of `exists`. One that `is_sendable` gives a future that is `Send`.
pub(super) fn questions(block: &Block, is_sendable: bool) -> Vec<(TokenStream, TokenStream)> {
    match &block.exists {
        Some(ExistsOption::Function(function)) => {
            let mut call = call_path(block, function);
            call.result = as_answer(block, function.span(), &call.result);
            return vec![(TokenStream::new(), call.boxed())];
        }
        Some(ExistsOption::Closure(closure)) if closure.asyncness.is_some() => {
            if is_sendable {
                return Vec::new();
            }
            return vec![(
                TokenStream::new(),
                question_of_async_closure(block, closure),
            )];
        }
        Some(ExistsOption::Closure(closure)) => {
            let question = question_of_closure(block, closure, is_sendable);
            return vec![(TokenStream::new(), question)];
        }
        None => {}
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
    call.result = as_answer(block, method.function.sig.ident.span(), &call.result);
    call.boxed()
}

/// Puts the error for a `result` that holds no `bool` at the user's code.
fn as_answer(block: &Block, at: Span, result: &TokenStream) -> TokenStream {
    let private = tokens::locate(&block.private(), at);
    quote_spanned!(generated_at(at)=> #private::answer({ #result }))
}

/// A sync `exists` is asked at once, so that its manager need not be `Sync`.
fn sendable_question(block: &Block, method: &Method) -> TokenStream {
    let private = block.private();
    let [value, manager] = ["value", "manager"].map(local);
    let find = quote!(let #manager = #private::without_lock::<Self>(#value););
    let result = invoke(block, method, Some(quote!(#manager?)), Need::Required);
    let result = as_answer(block, method.function.sig.ident.span(), &result);
    if Returns::of(&method.function.sig).is_async() {
        return quote!({ #find ::std::boxed::Box::pin(async move { #result }) });
    }
    answered_at_once(block, &find, &result)
}

fn answered_at_once(block: &Block, find: &TokenStream, result: &TokenStream) -> TokenStream {
    let private = block.private();
    let answer = local("answer");
    quote!({
        #find
        let #answer = #private::call(|| #result);
        ::std::boxed::Box::pin(::core::future::ready(#answer))
    })
}

fn question_of_closure(block: &Block, closure: &ExprClosure, is_sendable: bool) -> TokenStream {
    let private = block.private();
    let [value, manager] = ["value", "manager"].map(local);
    if closure.inputs.len() == 1 {
        let result = ask_closure(block, closure, None);
        return answered_at_once(block, &TokenStream::new(), &result);
    }
    if is_sendable {
        let find = quote!(let #manager = #private::without_lock::<Self>(#value););
        let result = ask_closure(block, closure, Some(quote!(#manager?)));
        return answered_at_once(block, &find, &result);
    }
    let ask = |manager| ask_closure(block, closure, manager);
    with_manager(block, Takes::Reference, ask).boxed()
}

fn question_of_async_closure(block: &Block, closure: &ExprClosure) -> TokenStream {
    let private = block.private();
    let takes = if closure.inputs.len() == 2 {
        Takes::Reference
    } else {
        Takes::Nothing
    };
    let ask = |manager| {
        let call = call_of(block, closure, manager);
        let output = quote!(#private::OwnMethod::seeing_all().around(#call).await);
        let result = as_result(&private, &output, closure.span());
        as_answer(block, closure.body.span(), &result)
    };
    with_manager(block, takes, ask).boxed()
}

fn call_of(block: &Block, closure: &ExprClosure, manager: Option<TokenStream>) -> TokenStream {
    let private = block.private();
    let id = local("id");
    match manager.filter(|_| closure.inputs.len() == 2) {
        Some(manager) => quote!(#private::call_with_both::<&Self, _, _>(#manager, #id, #closure)),
        None => quote!(#private::call_with(#id, #closure)),
    }
}

/// The closure sees whole listings, as an `exists` method does.
fn ask_closure(block: &Block, closure: &ExprClosure, manager: Option<TokenStream>) -> TokenStream {
    let private = block.private();
    let call = call_of(block, closure, manager);
    let result = as_result(&private, &call, closure.span());
    let answer = as_answer(block, closure.body.span(), &result);
    quote!(#private::seeing_everything_now(|| #answer))
}

/// Returns the statements by which a create asks a sync `exists` of its own block, where the harness
/// cannot: under the manager's lock, or on an instance that it has not been given.
pub(super) fn ask_exists(block: &Block, create: &Method, this: &SelfValue) -> TokenStream {
    let creates = create.roles.creates.as_ref();
    if creates.is_none_or(|creates| creates.claims.is_none()) {
        return TokenStream::new();
    }
    if let Some(ExistsOption::Closure(closure)) = &block.exists {
        let result = ask_closure(block, closure, Some(quote!(&#this)));
        return ask_about_claim(block, &result);
    }
    let mut statements = TokenStream::new();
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
        let result = invoke(block, method, Some(manager), Need::Required);
        let result = as_answer(block, sig.ident.span(), &result);
        statements.extend(cfgs(&method.function.attrs));
        statements.extend(ask_about_claim(block, &result));
    }
    statements
}

fn ask_about_claim(block: &Block, result: &TokenStream) -> TokenStream {
    let private = block.private();
    let id_type = &block.id;
    let [call, ids, id] = ["call", "ids", "id"].map(local);
    quote! {
        if let ::core::option::Option::Some(#id) = &#ids.claimed {
            if #call.must_ask_exists(#id) {
                let #id = #id.get::<#id_type>();
                #ids.exists_already = ::core::option::Option::Some(#private::call(|| #result));
            }
        }
    }
}
