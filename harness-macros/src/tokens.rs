//! Looks through and rewrites tokens. syn's visitors would do it too, but would have every user
//! compile a second set of its features.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;

/// A variable of generated code, which the user's code can neither see nor shadow.
///
/// Hygiene does not cover constants and unit structs, so the name is also an unlikely one.
pub(crate) fn local(name: &str) -> Ident {
    Ident::new(&format!("session_test_{name}"), Span::mixed_site())
}

/// Counts as generated for lints, while errors point at `at`.
pub(crate) fn generated_at(at: Span) -> Span {
    Span::call_site().located_at(at)
}

/// Moves a path to `at`, so that an error about an expression that starts with it points there.
pub(crate) fn locate(path: &TokenStream, at: Span) -> TokenStream {
    let relocate = |mut tree: TokenTree| {
        tree.set_span(tree.span().located_at(at));
        tree
    };
    path.clone().into_iter().map(relocate).collect()
}

/// Whether any token, at any depth, satisfies `test`, which also gets the token before it.
pub(crate) fn any(
    tokens: impl ToTokens,
    test: &impl Fn(Option<&TokenTree>, &TokenTree) -> bool,
) -> bool {
    let trees: Vec<_> = tokens.into_token_stream().into_iter().collect();
    trees.iter().enumerate().any(|(index, tree)| {
        test(index.checked_sub(1).map(|before| &trees[before]), tree)
            || matches!(tree, TokenTree::Group(group) if any(group.stream(), test))
    })
}

/// Whether `name` occurs, other than as a field or method. A format string may name it too.
pub(crate) fn mentions(tokens: impl ToTokens, name: &str) -> bool {
    any(tokens, &|before, tree| match tree {
        TokenTree::Literal(text) => ["}", ":"]
            .iter()
            .any(|end| text.to_string().contains(&format!("{{{name}{end}"))),
        _ => is_ident(tree, name) && !before.is_some_and(|before| is_punct(before, '.')),
    })
}

pub(crate) fn is_ident(tree: &TokenTree, name: &str) -> bool {
    matches!(tree, TokenTree::Ident(ident) if ident == name)
}

pub(crate) fn is_punct(tree: &TokenTree, punct: char) -> bool {
    matches!(tree, TokenTree::Punct(found) if found.as_char() == punct)
}

/// Rewrites at any depth. `rule` gets the tokens from each position on, and may give how many of
/// them to replace and with what.
pub(crate) fn rewrite(
    tokens: impl ToTokens,
    rule: &impl Fn(&[TokenTree]) -> Option<(usize, TokenStream)>,
) -> TokenStream {
    let trees: Vec<_> = tokens.into_token_stream().into_iter().collect();
    let (mut rest, mut rewritten) = (&trees[..], TokenStream::new());
    while let Some(tree) = rest.first() {
        let (taken, replacement) = rule(rest).unwrap_or_else(|| match tree {
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), rewrite(group.stream(), rule));
                inner.set_span(group.span());
                (1, inner.into_token_stream())
            }
            _ => (1, tree.into_token_stream()),
        });
        rewritten.extend(replacement);
        rest = &rest[taken..];
    }
    rewritten
}

/// Puts `name` for each `self` that is the receiver: not a path's first segment, nor a nested function's own.
pub(crate) fn replace_self(tokens: TokenStream, name: &Ident) -> TokenStream {
    rewrite(tokens, &|trees| match trees {
        [keyword, TokenTree::Ident(_), ..] if is_ident(keyword, "fn") => {
            let is_body = |tree: &TokenTree| matches!(tree, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
            let item = &trees[..=trees
                .iter()
                .position(|tree| is_body(tree) || is_punct(tree, ';'))?];
            Some((item.len(), item.iter().cloned().collect()))
        }
        [_, colon, ..] if is_punct(colon, ':') => None,
        [word, ..] => is_ident(word, "self").then(|| (1, name.to_token_stream())),
        [] => None,
    })
}

/// A type that can stand in an expression: each `impl Trait` in it is left to inference.
pub(crate) fn inferring_impl(ty: impl ToTokens) -> TokenStream {
    rewrite(ty, &|trees| {
        let [first, bounds @ ..] = trees else {
            return None;
        };
        is_ident(first, "impl").then(|| (1 + type_length(bounds), quote::quote!(_)))
    })
}

/// How many tokens there are before the comma or angle bracket that ends the present type.
fn type_length(trees: &[TokenTree]) -> usize {
    let mut depth = 0;
    for (index, tree) in trees.iter().enumerate() {
        let is_arrow = index > 0 && is_punct(&trees[index - 1], '-');
        let closes = is_punct(tree, '>') && !is_arrow;
        if depth == 0 && (closes || is_punct(tree, ',') || is_punct(tree, ';')) {
            return index;
        }
        depth += i32::from(is_punct(tree, '<')) - i32::from(closes);
    }
    trees.len()
}
