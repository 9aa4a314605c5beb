//! Turns a test into a description and one call.
//!
//! The body stays inside a closure of the test function, and never moves to a function of
//! another name: insta and others name things after the enclosing function.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Expr, FnArg, Ident, Meta, PatType, ReturnType, Signature, Type};

use super::invocation::Invocation;
use super::options::Options;
use crate::arguments::runtime_path;
use crate::function::{Function, cfgs, is_named, parameters};
use crate::tokens::{self, generated_at, local};

pub(super) fn test(function: Function, options: &Options) -> TokenStream {
    let Function {
        attrs,
        vis,
        sig,
        body: Some(body),
    } = function
    else {
        return TokenStream::new();
    };
    let runtime = runtime_path(options.runtime.clone());
    let private = quote!(#runtime::__private);
    let (context, invocation) = (local("body"), Invocation::read());

    let (table, bindings): (Vec<_>, Vec<_>) = parameters(&sig)
        .map(|PatType { attrs, pat, ty, .. }| {
            let cfgs = cfgs(attrs);
            // `#[ignore]` is for rstest, which may leave it in place.
            let attrs = attrs.iter().filter(|attr| !attr.path().is_ident("ignore"));
            (
                quote!(#cfgs <#ty as #private::AsParameter>::PARAMETER),
                quote!(#(#attrs)* let #pat: #ty = #context.argument();),
            )
        })
        .unzip();
    let (origin, settings) = (
        invocation.origin(&sig.ident),
        settings(options, &sig, &attrs, &private),
    );
    let call = call(&sig, &quote!({ #(#bindings)* #body }), &context, &private);
    let statements = body
        .around(quote!(#private::run(#origin, #settings, &[#(#table),*], |#context| { #call });));
    // Outside a test build the function is dropped unchecked, and with it any mistake in its description.
    let check = (!invocation.is_test_build).then(|| {
        quote!(#[cfg(not(test))] const _: (&#private::Options, &[#private::Parameter]) = (#settings, &[#(#table),*]);)
    });

    // Last, so that other attributes see it and do not add a second one, which would run the test twice.
    let test = (!attrs.iter().any(is_builtin_test)).then(|| quote!(#[::core::prelude::v1::test]));
    let Signature {
        fn_token, ident, ..
    } = &sig;
    quote!(#(#attrs)* #test #vis #fn_token #ident() #statements #check)
}

/// The function as it was, less what would add errors of its own.
pub(super) fn fallback(function: Function) -> TokenStream {
    let Function {
        vis, mut sig, body, ..
    } = function;
    sig.inputs = parameters(&sig)
        .map(|parameter| {
            FnArg::Typed(PatType {
                attrs: Vec::new(),
                ..parameter.clone()
            })
        })
        .collect();
    body.map(|body| quote!(#[allow(dead_code)] #vis #sig #body))
        .unwrap_or_default()
}

fn call(
    sig: &Signature,
    body: &TokenStream,
    context: &Ident,
    private: &TokenStream,
) -> TokenStream {
    let output = match &sig.output {
        ReturnType::Type(_, ty) if matches!(**ty, Type::Never(_)) => {
            Some(quote!(::core::convert::Infallible))
        }
        ReturnType::Type(_, ty) => Some(tokens::inferring_impl(ty)),
        ReturnType::Default => None,
    };
    let future = quote!(::core::pin::pin!(async #body));
    let value = match (output, sig.asyncness) {
        (None, None) => return body.clone(),
        (None, Some(_)) => return quote!(#context.block_on::<()>(#future);),
        (Some(output), None) => {
            quote!(::core::option::Option::Some(#private::call::<#output>(|| #body)))
        }
        (Some(output), Some(_)) => quote!(#context.block_on::<#output>(#future)),
    };
    // An `impl Trait` is left to inference above, and yet its import must not become unused.
    let mention = match &sig.output {
        ReturnType::Type(_, ty) if tokens::mentions(ty, "impl") => {
            Some(quote!(#[allow(dead_code)] fn session_test_output(_: #ty) {}))
        }
        _ => None,
    };
    quote_spanned!(generated_at(sig.output.span())=> #mention #private::Returned::new(#value).judge(#context);)
}

fn settings(
    options: &Options,
    sig: &Signature,
    attrs: &[Attribute],
    private: &TokenStream,
) -> TokenStream {
    let some = quote!(::core::option::Option::Some);
    let mut fields = Vec::new();
    fields.extend(
        attrs
            .iter()
            .find_map(should_panic)
            .map(|variant| quote!(should_panic: #private::ShouldPanic::#variant)),
    );
    fields.extend(
        options
            .flavor
            .iter()
            .map(|flavor| quote!(flavor: #private::Flavor::#flavor)),
    );
    fields.extend(
        options
            .worker_threads
            .iter()
            .map(|count| quote!(worker_threads: #some(#count))),
    );
    fields.extend(
        options
            .start_paused
            .iter()
            .map(|_| quote!(start_paused: true)),
    );
    fields.extend(
        options
            .runtime_name
            .iter()
            .map(|name| quote!(runtime_name: #some(#name))),
    );
    fields.extend(
        options
            .deny_task_panics
            .then(|| quote!(deny_task_panics: true)),
    );
    fields.extend(options.limits.iter().map(|(name, text)| {
        let message = format!("`{name} = {:?}` is not a duration; write it like \"500ms\", \"1.5s\" or \"2 min\"", text.value());
        let field = quote::format_ident!("{name}", span = proc_macro2::Span::call_site());
        // Evaluated in a constant, so the runtime's own parser gives the compile error.
        let private = tokens::locate(private, text.span());
        let checked = quote_spanned!(generated_at(text.span())=> ::core::option::Option::expect(#private::parse_duration(#text), #message));
        quote!(#field: #some(#checked))
    }));
    let (locks, (names, values)): (_, (Vec<_>, Vec<_>)) =
        (&options.locks, options.env.iter().cloned().unzip());
    fields.extend((!locks.is_empty()).then(|| quote!(locks: &[#(#locks),*])));
    fields.extend(
        (options.isolate || !names.is_empty())
            .then(|| quote!(isolate: true, env: &[#((#names, #values)),*])),
    );

    let base = if sig.asyncness.is_some() {
        quote!(#private::Options::ASYNC)
    } else {
        quote!(#private::Options::SYNC)
    };
    if fields.is_empty() {
        // A constant of its own would be a good part of the time that such a test takes to compile.
        return base;
    }
    quote!({
        const OPTIONS: &#private::Options = &#private::Options { #(#fields,)* ..*#base };
        OPTIONS
    })
}

/// The variant of the runtime's `ShouldPanic`, if this is that attribute.
fn should_panic(attr: &Attribute) -> Option<TokenStream> {
    let expected: Option<Expr> = match &attr.meta {
        _ if !attr.path().is_ident("should_panic") => return None,
        Meta::Path(_) => None,
        Meta::NameValue(pair) => Some(pair.value.clone()),
        Meta::List(list) => list
            .parse_args::<syn::MetaNameValue>()
            .ok()
            .map(|pair| pair.value),
    };
    Some(expected.map_or_else(|| quote!(Yes), |text| quote!(Containing(#text))))
}

fn is_builtin_test(attr: &Attribute) -> bool {
    let is_prelude = attr
        .path()
        .segments
        .iter()
        .nth(1)
        .is_some_and(|segment| segment.ident == "prelude");
    attr.path().is_ident("test") || is_prelude && is_named(attr, "test")
}
