//! Spans, and searches in code that stays as tokens: bodies, and whatever is inside a macro.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, TokenStreamExt, quote};

/// Returns a variable of generated code, which the user's code can neither see nor shadow.
///
/// Hygiene does not cover constants and unit structs, so the name is also an unlikely one.
pub(crate) fn local(name: &str) -> Ident {
    Ident::new(&format!("session_test_{name}"), Span::mixed_site())
}

/// Returns a span that counts as generated for lints, while errors point at `at`.
pub(crate) fn generated_at(at: Span) -> Span {
    Span::call_site().located_at(at)
}

/// Moves a path to `at`, so that an error about an expression that starts with it points there.
pub(crate) fn locate(path: &TokenStream, at: Span) -> TokenStream {
    let mut located = TokenStream::new();
    for mut tree in path.clone() {
        tree.set_span(tree.span().located_at(at));
        located.append(tree);
    }
    located
}

/// Writes an `Option` expression.
pub(crate) fn option(value: Option<impl ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}

/// Whether `name` occurs, other than as a field or method. A format string may name it too.
pub(crate) fn mentions(tokens: impl ToTokens, name: &str) -> bool {
    let mut follows_a_dot = false;
    for tree in tokens.into_token_stream() {
        let is_mention = match &tree {
            TokenTree::Ident(ident) => ident == name && !follows_a_dot,
            TokenTree::Group(group) => mentions(group.stream(), name),
            TokenTree::Literal(literal) => {
                let text = literal.to_string();
                text.contains(&format!("{{{name}}}")) || text.contains(&format!("{{{name}:"))
            }
            TokenTree::Punct(_) => false,
        };
        if is_mention {
            return true;
        }
        follows_a_dot = is_punct(&tree, '.');
    }
    false
}

pub(crate) fn is_ident(tree: &TokenTree, name: &str) -> bool {
    matches!(tree, TokenTree::Ident(ident) if ident == name)
}

pub(crate) fn is_punct(tree: &TokenTree, punct: char) -> bool {
    matches!(tree, TokenTree::Punct(found) if found.as_char() == punct)
}

/// Puts `name` for each `self` that is the receiver. It leaves a path's first segment, and a nested
/// function's own `self`.
pub(crate) fn replace_self(tokens: TokenStream, name: &Ident) -> TokenStream {
    let mut replaced = TokenStream::new();
    let mut is_in_nested_function = false;
    let mut trees = tokens.into_iter().peekable();
    while let Some(tree) = trees.next() {
        let next = trees.peek();
        if is_in_nested_function {
            is_in_nested_function = !ends_function(&tree);
            replaced.append(tree);
        } else if let TokenTree::Group(group) = &tree {
            let mut inner = Group::new(group.delimiter(), replace_self(group.stream(), name));
            inner.set_span(group.span());
            replaced.append(inner);
        } else if is_ident(&tree, "self") && !next.is_some_and(|next| is_punct(next, ':')) {
            name.to_tokens(&mut replaced);
        } else {
            is_in_nested_function =
                is_ident(&tree, "fn") && matches!(next, Some(TokenTree::Ident(_)));
            replaced.append(tree);
        }
    }
    replaced
}

fn ends_function(tree: &TokenTree) -> bool {
    match tree {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        other => is_punct(other, ';'),
    }
}
