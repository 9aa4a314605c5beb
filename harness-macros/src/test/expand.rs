//! Turns a test into a description and one call.
//!
//! The body stays inside a closure of the test function, and never moves to a function of
//! another name: insta and others name things after the enclosing function.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Attribute, FnArg, Ident, LitStr, Meta, MetaNameValue, PatType, ReturnType, Signature, Type,
    parse_quote,
};

use super::options::Options;
use super::variables::Variable;
use super::{invocation, stacking, unit_only};
use crate::arguments::library_path;
use crate::function::{Body, Function, cfgs, parameters};
use crate::tokens::{self, generated_at, local};
use crate::types::{self, Contents};

pub(super) fn test(function: &Function, options: &Options) -> TokenStream {
    let Function {
        vis,
        sig,
        body: Some(body),
        ..
    } = function
    else {
        return TokenStream::new();
    };
    let library = library_path(options.library.as_ref());
    let private = quote!(#library::__private);
    let context = local("body");

    let mut table = Vec::new();
    let mut bindings = Vec::new();
    for PatType { attrs, pat, ty, .. } in parameters(sig) {
        let cfgs = cfgs(attrs);
        table.push(quote!(#cfgs <#ty as #private::AsParameter>::PARAMETER));
        // `#[ignore]` is for rstest, which may leave it in place.
        let attrs = attrs.iter().filter(|attr| !attr.path().is_ident("ignore"));
        bindings.push(quote!(#(#attrs)* let #pat: #ty = #context.argument();));
    }
    let table = quote!(&[#(#table),*]);

    let origin = invocation::origin(&sig.ident);
    let options = options_constant(options, function, &private);
    let block = Body {
        brace: body.brace,
        statements: with_markers(&body.statements, &context),
    };
    let run_body = run_body(sig, &quote!({ #(#bindings)* #block }), &context, &private);
    let note = unit_only::file().map(|file| quote!(#private::note_unit_only_track(#file);));
    let statements = body.around(quote! {
        #note
        #private::run(#origin, #options, #table, |#context| {
            #run_body
        });
    });

    let attrs = stacking::registering_attributes(function);
    let Signature {
        fn_token, ident, ..
    } = sig;
    let mut expansion = quote!(#(#attrs)* #vis #fn_token #ident() #statements);
    // Outside a test build the function is dropped unchecked, and with it any mistake in these.
    if !invocation::is_test_build() {
        expansion.extend(quote! {
            #[cfg(not(test))]
            const _: (&#private::Options, &[#private::Parameter]) = (#options, #table);
        });
    }
    expansion
}

/// Returns the function as it was, less what would add errors of its own.
pub(super) fn fallback(function: Function) -> TokenStream {
    let Function {
        vis,
        mut sig,
        body: Some(body),
        ..
    } = function
    else {
        return TokenStream::new();
    };
    let without_attrs = |parameter: &PatType| {
        FnArg::Typed(PatType {
            attrs: Vec::new(),
            ..parameter.clone()
        })
    };
    sig.inputs = parameters(&sig).map(without_attrs).collect();
    quote! {
        #[allow(dead_code)]
        #vis #sig #body
    }
}

/// Adds a local after each `let` statement. By the first drop of one the library knows that the body's
/// own are next, wherever it has been left.
fn with_markers(statements: &TokenStream, context: &Ident) -> TokenStream {
    let name = local("_marker");
    let mut marked = TokenStream::new();
    let mut is_in_let = false;
    // Inside a condition, `let` follows a keyword or `&&`.
    let mut may_begin_statement = true;
    for tree in statements.clone() {
        let is_semicolon = tokens::is_punct(&tree, ';');
        is_in_let |=
            may_begin_statement && matches!(&tree, TokenTree::Ident(word) if word == "let");
        may_begin_statement = is_semicolon || matches!(tree, TokenTree::Group(_));
        marked.extend([tree]);
        if is_in_let && is_semicolon {
            is_in_let = false;
            marked.extend(quote!(let #name = #context.marker();));
        }
    }
    marked
}

/// Returns the statements that run `body`, and judge what it returns.
fn run_body(
    sig: &Signature,
    body: &TokenStream,
    context: &Ident,
    private: &TokenStream,
) -> TokenStream {
    let future = quote!(::core::pin::pin!(async #body));
    let ReturnType::Type(_, written) = &sig.output else {
        return match sig.asyncness {
            Some(_) => quote!(#context.block_on::<()>(#future);),
            None => body.clone(),
        };
    };
    let output = match **written {
        Type::Never(_) => parse_quote!(::core::convert::Infallible),
        _ => types::inferring_impl(written),
    };
    let value = match sig.asyncness {
        Some(_) => quote!(#context.block_on::<#output>(#future)),
        None => quote!(#context.call::<#output>(|| #body)),
    };

    let mut statements = TokenStream::new();
    // An `impl Trait` is left to inference above, and yet its import must not become unused.
    if Contents::of(written).has_impl {
        statements.extend(quote! {
            #[allow(dead_code)]
            fn session_test_output(_: #written) {}
        });
    }
    statements.extend(quote_spanned! {generated_at(sig.output.span())=>
        #private::Returned::new(#value).judge(#context);
    });
    statements
}

/// Returns an expression of the type `&'static Options`.
fn options_constant(options: &Options, function: &Function, private: &TokenStream) -> TokenStream {
    let defaults = match function.sig.asyncness {
        Some(_) => quote!(#private::Options::ASYNC),
        None => quote!(#private::Options::SYNC),
    };
    let mut fields = option_fields(options, private);
    if let Some(variant) = function.attrs.iter().find_map(should_panic) {
        fields.push(quote!(should_panic: #private::ShouldPanic::#variant));
    }
    if fields.is_empty() {
        // A constant of its own would be a good part of the time that such a test takes to compile.
        return defaults;
    }
    quote!({
        const OPTIONS: &#private::Options = &#private::Options {
            #(#fields,)*
            ..*#defaults
        };
        OPTIONS
    })
}

/// Returns the fields that differ from the defaults.
fn option_fields(options: &Options, private: &TokenStream) -> Vec<TokenStream> {
    let some = quote!(::core::option::Option::Some);
    let mut fields = Vec::new();
    if let Some(flavor) = &options.flavor {
        fields.push(quote!(flavor: #private::Flavor::#flavor));
    }
    if let Some(count) = &options.worker_threads {
        fields.push(quote!(worker_threads: #some(#count)));
    }
    if options.start_paused.is_some() {
        fields.push(quote!(start_paused: true));
    }
    if let Some(name) = &options.runtime_name {
        fields.push(quote!(runtime_name: #some(#name)));
    }
    if let Some(variant) = options.task_panics {
        let variant = format_ident!("{variant}");
        fields.push(quote!(task_panics: #private::TaskPanics::#variant));
    }
    if options.exclusive {
        fields.push(quote!(exclusive: true));
    }
    if options.deny_leaks {
        fields.push(quote!(deny_leaks: true));
    }
    for (name, text) in &options.limits {
        let field = format_ident!("{name}", span = Span::call_site());
        let duration = duration(name, text, private);
        fields.push(quote!(#field: #some(#duration)));
    }
    if !options.locks.is_empty() {
        let locks = &options.locks;
        fields.push(quote!(locks: &[#(#locks),*]));
    }
    if options.isolation.is_some() || !options.env.is_empty() {
        let isolation = format_ident!("{}", options.isolation.unwrap_or("Directories"));
        let variables = options.env.iter().map(|Variable { name, value }| {
            let value = tokens::option(value.as_ref());
            quote!((#name, #value))
        });
        fields.push(quote!(isolation: #private::Isolation::#isolation));
        fields.push(quote!(env: &[#(#variables),*]));
    }
    fields
}

/// It is evaluated in a constant, so the library's own parser gives the compile error.
fn duration(option: &Ident, text: &LitStr, private: &TokenStream) -> TokenStream {
    let message = format!(
        "`{option} = {:?}` is not a duration; write it like \"500ms\", \"1.5s\" or \"2 min\"",
        text.value()
    );
    let private = tokens::locate(private, text.span());
    quote_spanned! {generated_at(text.span())=>
        ::core::option::Option::expect(#private::parse_duration(#text), #message)
    }
}

/// Returns the variant of the library's `ShouldPanic`, if this is that attribute.
fn should_panic(attr: &Attribute) -> Option<TokenStream> {
    if !attr.path().is_ident("should_panic") {
        return None;
    }
    let pair = match &attr.meta {
        Meta::Path(_) => None,
        Meta::NameValue(pair) => Some(pair.clone()),
        Meta::List(list) => list.parse_args().ok(),
    };
    match pair {
        Some(MetaNameValue { value, .. }) => Some(quote!(Containing(#value))),
        None => Some(quote!(Yes)),
    }
}
