//! The functions that only the harness calls, as constants with their types erased.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, Signature};

use super::model::{Block, Hook, HookKind, Method, Sharing};
use super::signature::{self, Returns};
use super::validate::takes_only_the_id;
use crate::function::{Function, cfgs, parameters};
use crate::tokens::{generated_at, local};

pub(super) fn expand(block: &Block) -> TokenStream {
    let (proxy, private) = (&block.proxy, block.private());
    let mut items: Vec<_> = block
        .hooks
        .iter()
        .flat_map(|hook| [definition(hook), constant(block, hook)])
        .collect();
    items.extend(
        block
            .methods
            .iter()
            .filter(|method| method.roles.exists.is_some())
            .map(|method| exists(block, method)),
    );
    let mut fixtures: Vec<_> = block
        .hooks
        .iter()
        .filter_map(|hook| fixture(block, hook))
        .collect();

    if block.declaration.is_some() {
        // These stand in only beside a compile error, to keep further errors away.
        let broken = quote!(::core::unreachable!());
        match block
            .default_cleanup()
            .filter(|method| takes_only_the_id(method))
        {
            Some(method) => items.push(cleanup(
                block,
                &method.function,
                &method_callee(block, method),
            )),
            None if block.has_cleanup_hook() => {}
            None => items.push(
                quote!(const SESSION_TEST_CLEANUP: #private::Cleanup<Self> = |_, _| #broken;),
            ),
        }
        if fixtures.is_empty() {
            fixtures.push(fixture_impl(
                block,
                &quote!({ let _ = session_test_scope; #broken }),
                &TokenStream::new(),
                &TokenStream::new(),
            ));
        }
    }
    quote!(impl #proxy { #(#items)* } #(#fixtures)*)
}

/// A hook with a body is kept under another name, so that its own still reaches the manager.
fn private_name(hook: &Hook) -> Ident {
    format_ident!(
        "session_test_{}",
        hook.name,
        span = generated_at(hook.function.sig.ident.span())
    )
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
    let (sig, body) = (
        Signature {
            ident: private_name(hook),
            ..sig.clone()
        },
        body.around(body.statements.clone()),
    );
    quote!(#(#attrs)* #sig #body)
}

/// The hook's own body, or else the manager's function of that name.
fn callee(block: &Block, hook: &Hook) -> impl Fn(&[TokenStream]) -> TokenStream {
    let (name, own, bare, runtime) = (
        &hook.function.sig.ident,
        private_name(hook),
        block.declared("Bare"),
        &block.runtime,
    );
    move |arguments| match (&hook.function.body, &hook.kind, arguments) {
        (None, HookKind::Cleanup, [this, id]) => quote!(#runtime::Proxy::manager(#this).#name(#id)),
        (None, HookKind::Audit | HookKind::Shutdown, [manager]) => quote!(#manager.#name()),
        (None, ..) => quote!(<#bare>::#name(#(#arguments),*)),
        (Some(_), ..) => quote!(Self::#own(#(#arguments),*)),
    }
}

fn method_callee(block: &Block, method: &Method) -> impl Fn(&[TokenStream]) -> TokenStream {
    let (name, owner) = (
        &method.function.sig.ident,
        block
            .trait_
            .as_ref()
            .map_or_else(|| quote!(Self), |path| quote!(<Self as #path>)),
    );
    move |arguments| quote!(#owner::#name(#(#arguments),*))
}

/// Awaits `call` if need be, and gives a `Result` whose error is text.
fn outcome(block: &Block, function: &Function, call: &TokenStream) -> TokenStream {
    let (private, output, error) = (block.private(), local("output"), local("error"));
    let awaiting = Returns::of(&function.sig).awaiting();
    quote_spanned! {generated_at(function.sig.ident.span())=>
        match #call #awaiting {
            #output => #private::Shape::of(&#output).result(#output).map_err(|#error| #private::Describe::new(#error).text()),
        }
    }
}

fn boxed(work: &TokenStream) -> TokenStream {
    quote!(::std::boxed::Box::pin(async move { #work }))
}

/// `|proxy, id| …`, for a function whose one parameter is an id, borrowed or not.
fn with_id(
    block: &Block,
    function: &Function,
    callee: &dyn Fn(&[TokenStream]) -> TokenStream,
    then: &TokenStream,
) -> TokenStream {
    let (this, id) = (local("proxy"), local("id"));
    let argument = match parameters(&function.sig).next() {
        Some(parameter) if signature::reference(&parameter.ty).is_none() => {
            quote_spanned!(generated_at(parameter.ty.span())=> ::core::clone::Clone::clone(#id))
        }
        _ => quote!(#id),
    };
    let outcome = outcome(block, function, &callee(&[quote!(#this), argument]));
    let work = boxed(&quote!((#outcome)#then));
    quote!(|#this, #id| #work)
}

fn cleanup(
    block: &Block,
    function: &Function,
    callee: &dyn Fn(&[TokenStream]) -> TokenStream,
) -> TokenStream {
    let (private, cfgs) = (block.private(), cfgs(&function.attrs));
    let closure = with_id(block, function, callee, &quote!(.map(|_| ())));
    quote!(#cfgs const SESSION_TEST_CLEANUP: #private::Cleanup<Self> = #closure;)
}

fn exists(block: &Block, method: &Method) -> TokenStream {
    let closure = with_id(
        block,
        &method.function,
        &method_callee(block, method),
        &TokenStream::new(),
    );
    optional(block, &method.function, "Exists", &closure)
}

/// A constant that hides the one of its name in the runtime's `AbsentRoles`.
fn optional(block: &Block, function: &Function, role: &str, value: &TokenStream) -> TokenStream {
    let (private, cfgs) = (block.private(), cfgs(&function.attrs));
    let (name, ty) = (
        format_ident!("SESSION_TEST_{}", role.to_uppercase()),
        format_ident!("{role}"),
    );
    quote! {
        #cfgs
        #[doc(hidden)]
        pub const #name: ::core::option::Option<#private::#ty<Self>> = ::core::option::Option::Some(#value);
    }
}

fn constant(block: &Block, hook: &Hook) -> TokenStream {
    let (function, callee, manager) = (&hook.function, callee(block, hook), local("manager"));
    let on_manager = |then| {
        let outcome = outcome(block, function, &callee(&[quote!(#manager)]));
        let work = boxed(&quote!((#outcome).map(#then)));
        quote!(|#manager| #work)
    };
    match &hook.kind {
        HookKind::Shared(sharing) => {
            optional(block, function, "Sharing", &shared(block, hook, sharing))
        }
        HookKind::PerTest => TokenStream::new(),
        HookKind::Cleanup => cleanup(block, function, &callee),
        HookKind::Audit => optional(
            block,
            function,
            "Audit",
            &on_manager(quote!(::core::iter::FromIterator::from_iter)),
        ),
        HookKind::Shutdown => optional(block, function, "Shutdown", &on_manager(quote!(|_| ()))),
    }
}

/// Calls a constructor. A result that is not the manager is blamed on its return type.
fn construct(block: &Block, hook: &Hook, arguments: &[TokenStream]) -> TokenStream {
    let (outcome, manager) = (
        outcome(block, &hook.function, &callee(block, hook)(arguments)),
        block.declared("Manager"),
    );
    quote_spanned! {generated_at(hook.function.sig.output.span())=>
        (#outcome).map(|session_test_built| -> #manager { session_test_built })
    }
}

fn shared(
    block: &Block,
    hook: &Hook,
    Sharing {
        runtime,
        slots,
        external,
    }: &Sharing,
) -> TokenStream {
    let (private, proxy, scope) = (block.private(), &block.proxy, local("scope"));
    let arguments: Vec<_> = parameters(&hook.function.sig)
        .map(|syn::PatType { ty, .. }| quote!(<#ty as #private::SharedParameter>::from_scope(&#scope)))
        .collect();
    let build = boxed(&construct(block, hook, &arguments));
    let option = |value: Option<TokenStream>| {
        value.map_or_else(
            || quote!(::core::option::Option::None),
            |value| quote!(::core::option::Option::Some(#value)),
        )
    };
    let slots = option(slots.as_ref().map(|slots| quote!(|| #slots)));
    let external = option(external.as_ref().map(|name| {
        let package = std::env::var("CARGO_PKG_NAME").unwrap_or_default();
        let site = quote!([#package, ::core::file!(), ::core::module_path!()]);
        quote_spanned! {generated_at(name.span())=>
            #private::External::new(|| ::std::string::ToString::to_string(&#name), #site)
        }
    }));
    quote! {
        #private::Sharing {
            state: || {
                static STATE: #private::Shared<#proxy> = #private::Shared::new();
                &STATE
            },
            build: |#scope| #build,
            runtime: #runtime,
            slots: #slots,
            external: #external,
        }
    }
}

fn fixture(block: &Block, hook: &Hook) -> Option<TokenStream> {
    let (private, cfgs) = (block.private(), cfgs(&hook.function.attrs));
    let types: Vec<_> = parameters(&hook.function.sig)
        .map(|parameter| &parameter.ty)
        .collect();
    Some(match hook.kind {
        HookKind::Shared(_) => fixture_impl(
            block,
            &quote!({ #private::hold(session_test_scope).await }),
            &TokenStream::new(),
            &cfgs,
        ),
        HookKind::PerTest => {
            let arguments: Vec<_> = types
                .iter()
                .map(|ty| quote!(session_test_scope.fixture::<#ty>().await?))
                .collect();
            let (built, manager) = (construct(block, hook, &arguments), local("manager"));
            let setup = quote!({
                let #manager = (#built)?;
                #private::own(session_test_scope, #manager).await
            });
            fixture_impl(
                block,
                &setup,
                &quote!(#(session_test_needs.fixture::<#types>();)*),
                &cfgs,
            )
        }
        _ => return None,
    })
}

fn fixture_impl(
    block: &Block,
    setup: &TokenStream,
    needs: &TokenStream,
    cfgs: &TokenStream,
) -> TokenStream {
    let (runtime, private, proxy) = (&block.runtime, block.private(), &block.proxy);
    quote! {
        #cfgs
        #[automatically_derived]
        impl #runtime::Fixture for #proxy {
            async fn setup(session_test_scope: &#runtime::Scope) -> ::core::result::Result<Self, #runtime::BoxError> #setup

            fn needs(session_test_needs: &mut #runtime::Needs) {
                #private::declare::<Self>(session_test_needs);
                #needs
            }
        }
    }
}
