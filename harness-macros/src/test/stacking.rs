//! How the attribute works together with other macros that make tests.
//!
//! Attributes expand from the top. Ours sees those below it, but of those above only their output.
//! A macro that makes cases has to expand first, so ours moves below it. And each case must get
//! exactly one built-in `#[test]`: with two it runs twice, and the compiler says nothing.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Meta, parse_quote};

use crate::function::{Function, is_named, parameters};
use crate::tokens;

/// Whether an attribute that has yet to expand turns the function into cases.
pub(super) fn has_case_maker(function: &Function) -> bool {
    function
        .attrs
        .iter()
        .any(|attr| makes_cases(attr, function))
}

/// Returns the function with our attribute below its cases, under the name that rstest recognises.
pub(super) fn move_below_cases(
    function: &Function,
    library: &TokenStream,
    arguments: &TokenStream,
) -> TokenStream {
    let Function {
        attrs,
        vis,
        sig,
        body: Some(body),
    } = function
    else {
        return TokenStream::new();
    };
    let last_case = attrs
        .iter()
        .rposition(|attr| makes_cases(attr, function) || is_from(attr, "case"));
    let (above, below) = attrs.split_at(last_case.map_or(0, |index| index + 1));
    let block = body.around(body.statements.clone());
    quote! {
        #(#above)*
        #[#library::test(@ #arguments)]
        #(#below)*
        #vis #sig #block
    }
}

/// Returns the function's attributes, such that it is registered as a test exactly once.
pub(super) fn registering_attributes(function: &Function) -> Vec<Attribute> {
    let mut attrs = function.attrs.clone();
    // test-case puts the built-in attribute above all others of a sync function.
    if function.sig.asyncness.is_none() && is_made_by_test_case(function) {
        attrs.retain(|attr| !is_builtin_test(attr));
        for attr in &mut attrs {
            keep_test_log_from_registering(attr);
        }
    } else if !attrs.iter().any(is_builtin_test) {
        // It comes last, so that other attributes see it and do not add a second one.
        attrs.push(parse_quote!(#[::core::prelude::v1::test]));
    }
    attrs
}

/// Whether the function is one of test-case's cases, which all allow one lint and bind `_result`.
///
/// To mistake another function for one would drop its test, so the `allow` must be generated too.
fn is_made_by_test_case(function: &Function) -> bool {
    let has_its_lint = function.attrs.iter().any(|attr| {
        is_generated_allow(attr) && tokens::mentions(&attr.meta, "bool_assert_comparison")
    });
    has_its_lint && tokens::mentions(&function.body, "_result")
}

/// Whether the attribute's path starts with `krate`.
pub(super) fn is_from(attr: &Attribute, krate: &str) -> bool {
    let first = attr.path().segments.first();
    first.is_some_and(|segment| segment.ident == krate)
}

fn makes_cases(attr: &Attribute, function: &Function) -> bool {
    if is_named(attr, "apply") {
        // Other crates than rstest_reuse have an `apply` too.
        return is_from(attr, "rstest_reuse") || has_rstest_parameter(function);
    }
    let names = ["rstest", "test_case", "test_matrix"];
    is_from(attr, "test_case") || names.iter().any(|name| is_named(attr, name))
}

/// test-log writes the attribute that it is given in place of `#[test]`, so it gets an idle one.
fn keep_test_log_from_registering(attr: &mut Attribute) {
    if let Meta::Path(path) = &attr.meta
        && is_from(attr, "test_log")
    {
        attr.meta = parse_quote!(#path(allow(dead_code)));
    }
}

fn has_rstest_parameter(function: &Function) -> bool {
    let mut attrs = parameters(&function.sig).flat_map(|parameter| &parameter.attrs);
    attrs.any(|attr| is_named(attr, "case") || is_named(attr, "values") || is_named(attr, "ignore"))
}

fn is_generated_allow(attr: &Attribute) -> bool {
    let Some(name) = attr.path().get_ident() else {
        return false;
    };
    name == "allow"
        && name
            .span()
            .source_text()
            .is_some_and(|text| text != "allow")
}

pub(super) fn is_builtin_test(attr: &Attribute) -> bool {
    let second_segment = attr.path().segments.iter().nth(1);
    let is_from_prelude = second_segment.is_some_and(|segment| segment.ident == "prelude");
    attr.path().is_ident("test") || (is_from_prelude && is_named(attr, "test"))
}
