//! Calls of the user's functions, as the harness makes them.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::Ident;
use syn::spanned::Spanned;

use super::model::{Block, Hook, HookKind};
use crate::call::roles::Method;
use crate::call::signature::Returns;
use crate::call::stages;
use crate::function::Function;
use crate::tokens::generated_at;

/// A hook with a body is kept under this name, so that its own still reaches the manager.
pub(super) fn private_name(hook: &Hook) -> Ident {
    let span = generated_at(hook.function.sig.ident.span());
    format_ident!("session_test_{}", hook.name, span = span)
}

/// Calls the hook's own body, or else the manager's function of that name.
pub(super) fn hook(block: &Block, hook: &Hook, arguments: &[TokenStream]) -> TokenStream {
    let Block { library, proxy, .. } = block;
    let bare = block.declared("Bare");
    let name = &hook.function.sig.ident;
    let private_name = private_name(hook);
    let call = match (&hook.kind, arguments) {
        _ if hook.function.body.is_some() => quote!(<#proxy>::#private_name(#(#arguments),*)),
        (HookKind::Cleanup, [proxy, id]) => quote!(#library::Proxy::manager(#proxy).#name(#id)),
        (HookKind::Audit | HookKind::Shutdown, [manager]) => quote!(#manager.#name()),
        _ => quote!(<#bare>::#name(#(#arguments),*)),
    };
    as_result(block, &hook.function, &call)
}

/// Calls a method of the proxy. The proxy is the first of the arguments.
pub(super) fn method(block: &Block, method: &Method, arguments: &[TokenStream]) -> TokenStream {
    let name = &method.function.sig.ident;
    let call = match &block.trait_ {
        Some(path) => quote!(<Self as #path>::#name(#(#arguments),*)),
        None => quote!(Self::#name(#(#arguments),*)),
    };
    as_result(block, &method.function, &call)
}

/// Calls a constructor. A result that is not the manager is blamed on its return type.
pub(super) fn constructor(
    block: &Block,
    constructor: &Hook,
    arguments: &[TokenStream],
) -> TokenStream {
    let result = hook(block, constructor, arguments);
    let manager = block.declared("Manager");
    quote_spanned! {generated_at(constructor.function.sig.output.span())=>
        (#result).map(|session_test_built| -> #manager { session_test_built })
    }
}

/// Awaits `call` if need be, and makes its output a `Result` whose error is text.
fn as_result(block: &Block, function: &Function, call: &TokenStream) -> TokenStream {
    let awaiting = Returns::of(&function.sig).awaiting();
    stages::as_result(
        &block.private(),
        &quote!(#call #awaiting),
        function.sig.ident.span(),
    )
}
