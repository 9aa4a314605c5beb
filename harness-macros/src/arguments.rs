//! The arguments of an attribute: `name`, `name = value` and `name(…)`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, LitBool, LitStr, Path, Token, Type, token};

use crate::errors::{Errors, choices, error_at};

#[derive(Clone)]
pub(crate) struct Argument {
    pub name: Ident,
    value: Value,
}

#[derive(Clone)]
enum Value {
    None,
    Assigned(TokenStream),
    List(TokenStream),
}

/// Parses the arguments. Those that are unknown, or repeated and not `repeatable`, are left out
/// with an error.
pub(crate) fn parse(
    tokens: TokenStream,
    known: &[&str],
    repeatable: &[&str],
    errors: &mut Errors,
) -> Vec<Argument> {
    let all = parse_any(tokens, errors);
    keep_known(all, known, repeatable, errors)
}

pub(crate) fn parse_any(tokens: TokenStream, errors: &mut Errors) -> Vec<Argument> {
    let parsed = errors.ok(Punctuated::<Argument, Token![,]>::parse_terminated.parse2(tokens));
    parsed.into_iter().flatten().collect()
}

pub(crate) fn keep_known(
    all: Vec<Argument>,
    known: &[&str],
    repeatable: &[&str],
    errors: &mut Errors,
) -> Vec<Argument> {
    let mut arguments = Vec::new();
    for argument in all {
        if !errors.fails(check_name(&argument.name, known, repeatable, &arguments)) {
            arguments.push(argument);
        }
    }
    arguments
}

fn check_name(
    ident: &Ident,
    known: &[&str],
    repeatable: &[&str],
    earlier: &[Argument],
) -> syn::Result<()> {
    let name = ident.to_string();
    if known.is_empty() {
        return error_at(
            ident,
            format!("unknown option `{name}`; this role takes none"),
        );
    }
    if !known.contains(&name.as_str()) {
        return error_at(
            ident,
            format!("unknown option `{name}`; expected {}", choices(known)),
        );
    }
    let is_repeated = earlier.iter().any(|argument| argument.name == name);
    if is_repeated && !repeatable.contains(&name.as_str()) {
        return error_at(ident, format!("`{name}` is given twice; remove one"));
    }
    Ok(())
}

impl Parse for Argument {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let name = Ident::parse_any(input)
            .map_err(|error| syn::Error::new(error.span(), "expected the name of an option"))?;
        let value = if input.peek(token::Paren) {
            let list;
            syn::parenthesized!(list in input);
            Value::List(list.parse()?)
        } else if input.parse::<Option<Token![=]>>()?.is_none() {
            Value::None
        } else if is_whole_type(input) {
            Value::Assigned(input.parse::<Type>()?.into_token_stream())
        } else {
            Value::Assigned(input.parse::<Expr>()?.into_token_stream())
        };
        Ok(Self { name, value })
    }
}

impl ToTokens for Argument {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let name = &self.name;
        tokens.extend(match &self.value {
            Value::None => quote!(#name),
            Value::Assigned(value) => quote!(#name = #value),
            Value::List(list) => quote!(#name(#list)),
        });
    }
}

/// Types go first, since as an expression `Map<A, B>` would end at its comma.
fn is_whole_type(input: ParseStream<'_>) -> bool {
    let ahead = input.fork();
    if ahead.parse::<Type>().is_err() || !(ahead.is_empty() || ahead.peek(Token![,])) {
        return false;
    }
    // A fork overlooks what is left inside a group, as in `(name.len(), 1)`. A whole parse does not.
    let mut tokens = TokenStream::new();
    let mut cursor = input.cursor();
    while cursor < ahead.cursor()
        && let Some((tree, rest)) = cursor.token_tree()
    {
        tokens.extend([tree]);
        cursor = rest;
    }
    syn::parse2::<Type>(tokens).is_ok()
}

impl Argument {
    /// Returns the value after `=`. `example` is one that would do.
    pub fn value<T: Parse>(&self, example: &str) -> syn::Result<T> {
        let message = format!("expected a value like `{} = {example}`", self.name);
        match &self.value {
            Value::Assigned(tokens) => {
                syn::parse2(tokens.clone()).or_else(|_| error_at(tokens, message))
            }
            _ => error_at(&self.name, message),
        }
    }

    pub fn is_bare(&self) -> bool {
        matches!(self.value, Value::None)
    }

    pub fn is_assigned(&self) -> bool {
        matches!(self.value, Value::Assigned(_))
    }

    /// Reads the bare name, `name = true` or `name = false`.
    pub fn flag(&self) -> syn::Result<bool> {
        match self.value {
            Value::None => Ok(true),
            _ => Ok(self.value::<LitBool>("true")?.value),
        }
    }

    pub fn list(&self, example: &str) -> syn::Result<Punctuated<Self, Token![,]>> {
        Punctuated::parse_terminated.parse2(self.list_tokens(example)?)
    }

    /// Returns what stands in the parentheses.
    pub fn list_tokens(&self, example: &str) -> syn::Result<TokenStream> {
        let name = &self.name;
        match &self.value {
            Value::List(tokens) => Ok(tokens.clone()),
            _ => error_at(name, format!("expected a list like `{name}({example})`")),
        }
    }

    /// Reads a path, or as tokio has it, a path in a string.
    pub fn crate_path(&self) -> syn::Result<Path> {
        match self.value::<LitStr>("") {
            Ok(text) => text.parse(),
            Err(_) => self.value("my_facade::session_test"),
        }
    }
}

/// Returns the user's arguments, if an attribute has moved itself with `@` before them.
///
/// The mark records the move. An attribute that the compiler cannot resolve stays on the item, and
/// ours must not move below it for ever.
pub(crate) fn after_move(arguments: &TokenStream) -> Option<TokenStream> {
    let after_mark = |input: ParseStream<'_>| {
        input.parse::<Token![@]>()?;
        input.parse()
    };
    after_mark.parse2(arguments.clone()).ok()
}

/// Returns the path by which generated code finds the library.
pub(crate) fn library_path(given: Option<&Path>) -> TokenStream {
    match given {
        Some(path) => path.to_token_stream(),
        None => quote!(::session_test),
    }
}
