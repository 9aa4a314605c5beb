//! `#[session_test(…)]` on a module.
//!
//! Each test inside gets the attribute, with the module's options in one option of its own. The module
//! stays tokens, so that this also reaches the tests that a macro is given or will write.

use std::mem;

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, TokenStreamExt, format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Token, Visibility, parse_quote};

use super::options::DEFAULTS;
use super::renamed::{self, Aliases};
use super::stacking::{is_builtin_test, is_from};
use crate::arguments::Argument;
use crate::errors::Errors;
use crate::function::is_named;
use crate::tokens::is_punct;

struct Rewriter<'a> {
    library: &'a TokenStream,
    /// The option that carries the module's.
    defaults: TokenStream,
    /// Whether those keep tests apart, so that a test which they do not reach is a danger.
    keeps_tests_apart: bool,
    aliases: Aliases,
    errors: &'a mut Errors,
}

/// How far the rewriter is in a function that an unknown attribute may turn into a test.
enum Doubtful {
    No,
    BeforeName,
    Named(Ident),
}

pub(super) fn is_module(item: &TokenStream) -> bool {
    let begins_as_one = |input: ParseStream<'_>| {
        input.call(Attribute::parse_outer)?;
        input.parse::<Visibility>()?;
        input.parse::<Token![mod]>()?;
        input.parse::<TokenStream>()
    };
    begins_as_one.parse2(item.clone()).is_ok()
}

pub(super) fn expand(
    module: TokenStream,
    library: &TokenStream,
    options: &TokenStream,
    keeps_tests_apart: bool,
    errors: &mut Errors,
) -> TokenStream {
    let name = format_ident!("{DEFAULTS}");
    let defaults = quote!(#name(#options));
    let mut rewriter = Rewriter {
        library,
        defaults,
        keeps_tests_apart,
        aliases: Aliases::in_module(&module),
        errors,
    };
    let mut rewritten = TokenStream::new();
    if !rewriter.aliases.is_empty() {
        // No attribute is left that uses such an import.
        rewritten.extend(quote!(#[allow(unused_imports)]));
    }
    rewritten.extend(rewriter.rewrite(module));
    rewritten
}

impl Rewriter<'_> {
    fn rewrite(&mut self, tokens: TokenStream) -> TokenStream {
        let mut rewritten = TokenStream::new();
        let mut attrs = Vec::new();
        // A test's body stays as it is, and an inner module with our attribute rewrites itself.
        let mut keeps_next_block = false;
        let mut is_after_fn = false;
        let mut doubtful = Doubtful::No;
        let mut previous_word = None;
        let mut trees = tokens.into_iter().peekable();
        while let Some(tree) = trees.next() {
            if let Some(attr) = outer_attribute(&tree, trees.peek()) {
                trees.next();
                attrs.push(attr);
                continue;
            }
            if self.make_session_test(&mut attrs) {
                keeps_next_block = true;
                is_after_fn = false;
            } else if self.keeps_tests_apart && renamed::may_make_a_test(&attrs) {
                doubtful = Doubtful::BeforeName;
            }
            doubtful = doubtful.after(previous_word.take(), &tree);
            if let TokenTree::Ident(word) = &tree {
                previous_word = Some(word.clone());
                is_after_fn |= word == "fn";
                // In a macro's definition, the test before may have had `$body` for its block.
                keeps_next_block &= !(is_after_fn && word == "mod");
            }
            rewritten.append_all(attrs.drain(..));
            match tree {
                TokenTree::Group(block) if keeps_next_block => {
                    keeps_next_block = !is_block(&block);
                    rewritten.append(block);
                }
                TokenTree::Group(group) => {
                    let mut inner = Group::new(group.delimiter(), self.rewrite(group.stream()));
                    inner.set_span(group.span());
                    if group.delimiter() == Delimiter::Brace
                        && let Doubtful::Named(name) = mem::replace(&mut doubtful, Doubtful::No)
                    {
                        inner = renamed::guard(&inner, &name, self.library);
                    }
                    rewritten.append(inner);
                }
                other => rewritten.append(other),
            }
        }
        self.make_session_test(&mut attrs);
        rewritten.append_all(attrs);
        rewritten
    }

    /// Changes the attributes of one item. Returns false if they are not those of a test.
    fn make_session_test(&mut self, attrs: &mut Vec<Attribute>) -> bool {
        let library = self.library;
        let defaults = self.defaults.clone();
        if attrs.iter().any(is_ours) {
            attrs.retain(|attr| !is_builtin_test(attr));
            for attr in attrs.iter_mut().filter(|attr| is_ours(attr)) {
                let path = attr.path();
                let own = arguments_of(attr);
                attr.meta = parse_quote!(#path(#defaults, #own));
            }
            return true;
        }
        let mut is_conditional_test = false;
        for attr in attrs.iter_mut() {
            if attr.path().is_ident("cfg_attr") {
                is_conditional_test |= self.rewrite_conditional(attr);
            }
            self.aliases.resolve(attr);
        }

        if let Some(foreign) = attrs.iter().find(|attr| is_foreign_test(attr)) {
            self.check_foreign_test(foreign);
            return false;
        }
        let is_replaced = |attr: &Attribute| is_builtin_test(attr) || is_tokio_test(attr);
        let is_test = attrs
            .iter()
            .any(|attr| is_replaced(attr) || makes_tests(attr));
        if !is_test || attrs.iter().any(|attr| is_named(attr, "template")) {
            return is_conditional_test;
        }
        let own = attrs
            .iter()
            .find(|attr| is_tokio_test(attr))
            .map(tokio_options);
        attrs.retain(|attr| !is_replaced(attr));
        attrs.insert(0, parse_quote!(#[#library::session_test(#defaults, #own)]));
        true
    }

    fn check_foreign_test(&mut self, attr: &Attribute) {
        if self.keeps_tests_apart {
            self.errors.push(syn::Error::new_spanned(
                attr,
                "the module's options cannot reach a test with this attribute, so it would run \
                 beside the others; write `#[tokio::test]`, or move it out of the module",
            ));
        }
    }

    /// Rewrites a test attribute that stands in `#[cfg_attr(condition, …)]`. Returns false if it has none.
    fn rewrite_conditional(&mut self, attr: &mut Attribute) -> bool {
        let parsed = attr.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
        let mut metas = parsed.into_iter().flatten();
        let Some(condition) = metas.next() else {
            return false;
        };
        let mut attrs = metas.map(|meta| parse_quote!(#[#meta])).collect();
        let is_test = self.make_session_test(&mut attrs);
        if is_test {
            let metas = attrs.iter().map(|attr| &attr.meta);
            attr.meta = parse_quote!(cfg_attr(#condition, #(#metas),*));
        }
        is_test
    }
}

impl Doubtful {
    /// `previous` is the word just before `tree`, if there is one.
    fn after(self, previous: Option<Ident>, tree: &TokenTree) -> Self {
        match (self, tree) {
            (_, end) if is_punct(end, ';') => Self::No,
            (Self::BeforeName, TokenTree::Ident(word)) if word == "const" => Self::No,
            (Self::BeforeName, TokenTree::Ident(word))
                if previous.is_some_and(|word| word == "fn") =>
            {
                Self::Named(word.clone())
            }
            (unchanged, _) => unchanged,
        }
    }
}

/// A macro's `$body` comes wrapped in a group that has no delimiters.
fn is_block(group: &Group) -> bool {
    match (group.delimiter(), group.stream().into_iter().next()) {
        (Delimiter::None, Some(TokenTree::Group(inner))) => is_block(&inner),
        (delimiter, _) => delimiter == Delimiter::Brace,
    }
}

/// Returns the attribute that these two trees are, if they are one.
fn outer_attribute(pound: &TokenTree, brackets: Option<&TokenTree>) -> Option<Attribute> {
    if !is_punct(pound, '#') {
        return None;
    }
    let tokens = quote!(#pound #brackets);
    Attribute::parse_outer.parse2(tokens).ok()?.pop()
}

fn is_ours(attr: &Attribute) -> bool {
    is_named(attr, "session_test") || (is_from(attr, "session_test") && is_named(attr, "test"))
}

fn is_tokio_test(attr: &Attribute) -> bool {
    is_from(attr, "tokio") && is_named(attr, "test")
}

/// These add a `#[test]` of their own unless they find one.
fn makes_tests(attr: &Attribute) -> bool {
    let is_test_log = is_from(attr, "test_log") && matches!(attr.meta, Meta::Path(_));
    is_test_log
        || ["rstest", "test_case", "test_matrix"]
            .iter()
            .any(|name| is_named(attr, name))
}

/// Whether it makes a test that runs on another runtime or harness.
fn is_foreign_test(attr: &Attribute) -> bool {
    // The built-in attribute takes no arguments, so `#[test(…)]` is an imported one.
    let is_builtin = is_builtin_test(attr) && matches!(attr.meta, Meta::Path(_));
    let is_known = is_builtin || is_tokio_test(attr) || makes_tests(attr);
    is_named(attr, "test_attr") || (is_named(attr, "test") && !is_known)
}

fn arguments_of(attr: &Attribute) -> TokenStream {
    match &attr.meta {
        Meta::List(list) => list.tokens.clone(),
        _ => TokenStream::new(),
    }
}

/// They are ours too, but for `crate`, which names tokio.
fn tokio_options(attr: &Attribute) -> TokenStream {
    let written = arguments_of(attr);
    let Ok(all) = Punctuated::<Argument, Token![,]>::parse_terminated.parse2(written.clone())
    else {
        return written;
    };
    let kept = all.iter().filter(|argument| argument.name != "crate");
    let kept = kept.map(ToTokens::to_token_stream);
    quote!(#(#kept),*)
}
