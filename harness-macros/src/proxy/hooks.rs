//! The functions that only the harness calls, as constants with their types erased.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, PatType, Signature};

use super::invoke;
use super::model::{Block, Hook, HookKind, Sharing};
use crate::call::roles::{Closes, Method};
use crate::call::signature;
use crate::call::stages::refuse_unawaited;
use crate::function::{Function, cfg_conditions, cfgs, parameters};
use crate::tokens::{self, generated_at, local};
use crate::types;

pub(super) fn expand(block: &Block) -> TokenStream {
    let mut items = Vec::new();
    for hook in &block.hooks {
        items.push(definition(hook));
        items.push(constant(block, hook));
    }
    for method in &block.methods {
        if method.roles.exists.is_some() {
            items.push(exists(block, method));
        }
    }
    if block.declaration.is_some() {
        items.extend(list(block));
    }
    if block.declaration.is_some() && !block.has_cleanup_hook() {
        items.push(default_cleanup(block));
    }
    let checks = block
        .methods
        .iter()
        .map(|method| require_exists(block, method));
    let proxy = &block.proxy;
    quote! {
        impl #proxy {
            #(#items)*
        }
        #(#checks)*
    }
}

/// `#[exists]` may stand in any block, so only the compiler can tell whether `verify` has one.
fn require_exists(block: &Block, method: &Method) -> Option<TokenStream> {
    let Closes { verify, .. } = method.roles.closes.as_ref()?;
    let span = generated_at(verify.as_ref()?.span());
    let cfgs = cfgs(&method.function.attrs);
    let exists = block.declared("EXISTS");
    let message = "`verify` asks `#[exists]`, which this proxy lacks; \
                   declare `#[exists] fn exists(&self, id: &Id) -> bool`";
    Some(quote_spanned! {span=>
        #cfgs
        const _: () = ::core::assert!(#exists.is_some(), #message);
    })
}

/// Returns the constant that gives the ids in the first listing that the harness can call.
fn list(block: &Block) -> Option<TokenStream> {
    let method = block
        .listings()
        .find(|method| is_callable(&method.function.sig))?;
    let lists = method.roles.lists.as_ref()?;
    let [proxy, listing, item, value, ids] =
        ["proxy", "listing", "item", "value", "ids"].map(local);
    let result = invoke::method(block, method, &[quote!(#proxy)]);
    let id = block
        .stages(method)
        .ids
        .in_value(lists.id.as_ref(), lists.name.span());
    let job = boxed(&quote! {
        (#result).map(|#listing| {
            let mut #ids = ::std::vec::Vec::new();
            for #item in #listing {
                let #value = &#item;
                ::core::iter::Extend::extend(&mut #ids, #id);
            }
            #ids
        })
    });
    Some(optional_role(
        block,
        &method.function,
        "List",
        &quote!(|#proxy| #job),
    ))
}

fn is_callable(sig: &Signature) -> bool {
    signature::takes_shared_self(sig)
        && signature::is_safe(sig)
        && parameters(sig).next().is_none()
        && types::parameter_names(&sig.generics).next().is_none()
}

fn definition(hook: &Hook) -> TokenStream {
    let Function {
        attrs,
        sig,
        body: Some(body),
        ..
    } = &hook.function
    else {
        return TokenStream::new();
    };
    let sig = Signature {
        ident: invoke::private_name(hook),
        ..sig.clone()
    };
    let body = body.around(body.statements.clone());
    quote!(#(#attrs)* #sig #body)
}

fn constant(block: &Block, hook: &Hook) -> TokenStream {
    let function = &hook.function;
    let manager = local("manager");
    let on_manager = || invoke::hook(block, hook, &[quote!(#manager)]);
    match &hook.kind {
        HookKind::PerTest { owns_all: None } => TokenStream::new(),
        HookKind::PerTest { owns_all: Some(_) } => {
            let cfgs = cfgs(&function.attrs);
            quote!(#cfgs const SESSION_TEST_OWNS_ALL: ::core::primitive::bool = true;)
        }
        HookKind::Shared(options) => {
            optional_role(block, function, "Sharing", &sharing(block, options))
        }
        HookKind::Cleanup => {
            let result = invoke::hook(block, hook, &proxy_and_id(function));
            cleanup(
                block,
                &cfgs(&function.attrs),
                &discarding_value(block, function, &result),
            )
        }
        HookKind::Audit => {
            let listed = on_manager();
            let job = boxed(&quote!((#listed).map(::core::iter::FromIterator::from_iter)));
            optional_role(block, function, "Audit", &quote!(|#manager| #job))
        }
        HookKind::Shutdown => {
            let job = boxed(&discarding_value(block, function, &on_manager()));
            let private = block.private();
            let is_async = signature::Returns::of(&function.sig).is_async();
            let shutdown =
                quote!(#private::ShutdownRole { run: |#manager| #job, is_async: #is_async });
            optional_role(block, function, "Shutdown", &shutdown)
        }
    }
}

/// Closes under a `cfg` may be alternatives. Each is the cleanup wherever no earlier one exists.
fn default_cleanup(block: &Block) -> TokenStream {
    let mut constants = TokenStream::new();
    let mut earlier_conditions = Vec::new();
    for close in block.cleanup_candidates() {
        if !close.takes_only_the_id() {
            break;
        }
        let conditions = cfg_conditions(&close.function.attrs);
        let cfg = quote!(#[cfg(all(#(#conditions,)* not(any(#(#earlier_conditions),*))))]);
        let result = invoke::method(block, close, &proxy_and_id(&close.function));
        constants.extend(cleanup(block, &cfg, &quote!((#result).map(|_| ()))));
        if conditions.is_empty() {
            break;
        }
        earlier_conditions.push(quote!(all(#(#conditions),*)));
    }
    if !constants.is_empty() {
        return constants;
    }
    // This stands only beside a compile error, to keep further errors away.
    let private = block.private();
    quote! {
        const SESSION_TEST_CLEANUP: #private::Cleanup<Self> = |_, _| ::core::unreachable!();
    }
}

fn cleanup(block: &Block, cfgs: &TokenStream, result: &TokenStream) -> TokenStream {
    let private = block.private();
    let [proxy, id] = ["proxy", "id"].map(local);
    let job = boxed(result);
    quote! {
        #cfgs
        const SESSION_TEST_CLEANUP: #private::Cleanup<Self> = |#proxy, #id| #job;
    }
}

/// Turns a hook's `Result<T, String>` into a `Result<(), String>`.
fn discarding_value(block: &Block, hook: &Function, result: &TokenStream) -> TokenStream {
    let value = local("value");
    let check = refuse_unawaited(&block.private(), &hook.sig, &quote!(&#value));
    quote!((#result).map(|#value| { #check }))
}

fn exists(block: &Block, method: &Method) -> TokenStream {
    let [proxy, id] = ["proxy", "id"].map(local);
    let job = boxed(&invoke::method(
        block,
        method,
        &proxy_and_id(&method.function),
    ));
    optional_role(
        block,
        &method.function,
        "Exists",
        &quote!(|#proxy, #id| #job),
    )
}

/// Returns the arguments for a method whose one parameter is an id, borrowed or not.
fn proxy_and_id(function: &Function) -> [TokenStream; 2] {
    let [proxy, id] = ["proxy", "id"].map(local);
    let id = match parameters(&function.sig).next() {
        Some(PatType { ty, .. }) if types::reference(ty).is_none() => {
            quote_spanned!(generated_at(ty.span())=> ::core::clone::Clone::clone(#id))
        }
        _ => quote!(#id),
    };
    [quote!(#proxy), id]
}

/// Returns a constant that hides the one of its name in the library's `AbsentRoles`.
fn optional_role(
    block: &Block,
    function: &Function,
    role: &str,
    value: &TokenStream,
) -> TokenStream {
    let private = block.private();
    let cfgs = cfgs(&function.attrs);
    let name = format_ident!("SESSION_TEST_{}", role.to_uppercase());
    let ty = format_ident!("{role}Role");
    quote! {
        #cfgs
        #[doc(hidden)]
        pub const #name: ::core::option::Option<#private::#ty<Self>> =
            ::core::option::Option::Some(#value);
    }
}

fn sharing(block: &Block, options: &Sharing) -> TokenStream {
    let private = block.private();
    let proxy = &block.proxy;
    let allow_strays = options.allow_strays;
    let slots = tokens::option(options.slots.as_ref().map(|slots| quote!(|| #slots)));
    let external = tokens::option(options.external.as_ref().map(|name| external(block, name)));
    quote! {
        #private::SharingRole {
            fixture: <#proxy as #private::Shared>::fixture,
            slot: || {
                static SLOT: #private::SharedSlot<#proxy> = #private::SharedSlot::new();
                &SLOT
            },
            slots: #slots,
            external: #external,
            allow_strays: #allow_strays,
        }
    }
}

fn external(block: &Block, name: &Expr) -> TokenStream {
    let private = block.private();
    let id = block.declared("Id");
    let package = std::env::var("CARGO_PKG_NAME").unwrap_or_default();
    let declared_in = quote!([#package, ::core::file!(), ::core::module_path!()]);
    quote_spanned! {generated_at(name.span())=>
        #private::External::new::<#id>(|| ::std::string::ToString::to_string(&#name), #declared_in)
    }
}

fn boxed(work: &TokenStream) -> TokenStream {
    quote!(::std::boxed::Box::pin(async move { #work }))
}
