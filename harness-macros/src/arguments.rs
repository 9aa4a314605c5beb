//! The arguments of an attribute: `name`, `name = value` and `name(…)`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, LitBool, LitStr, Path, Token, Type, token};

use crate::errors::{Errors, choices};

pub(crate) struct Argument {
    pub name: Ident,
    value: Value,
}

enum Value {
    None,
    Assigned(TokenStream),
    List(TokenStream),
}

/// Parses the arguments, and drops with an error those that are unknown, or repeated and not `repeatable`.
pub(crate) fn parse(
    tokens: TokenStream,
    known: &[&str],
    repeatable: &[&str],
    errors: &mut Errors,
) -> Vec<Argument> {
    let parsed = errors
        .keep(Punctuated::<Argument, Token![,]>::parse_terminated.parse2(tokens))
        .unwrap_or_default();
    let mut arguments: Vec<Argument> = Vec::new();
    for argument in parsed {
        let name = argument.name.to_string();
        if known.is_empty() {
            errors.at(
                &argument.name,
                format_args!("unknown option `{name}`; this role takes none"),
            );
        } else if !known.contains(&&*name) {
            errors.at(
                &argument.name,
                format_args!("unknown option `{name}`; expected {}", choices(known)),
            );
        } else if !repeatable.contains(&&*name)
            && arguments.iter().any(|earlier| earlier.name == name)
        {
            errors.at(
                &argument.name,
                format_args!("`{name}` is given twice; remove one"),
            );
        } else {
            arguments.push(argument);
        }
    }
    arguments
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

/// Types go first, since as an expression `Map<A, B>` would end at its comma.
fn is_whole_type(input: ParseStream<'_>) -> bool {
    let ahead = input.fork();
    ahead.parse::<Type>().is_ok() && (ahead.is_empty() || ahead.peek(Token![,]))
}

impl Argument {
    /// The value after `=`. `example` is one that would do.
    pub fn value<T: Parse>(&self, example: &str) -> syn::Result<T> {
        let message = format!("expected a value like `{} = {example}`", self.name);
        match &self.value {
            Value::Assigned(tokens) => {
                syn::parse2(tokens.clone()).map_err(|_| syn::Error::new_spanned(tokens, message))
            }
            _ => Err(syn::Error::new_spanned(&self.name, message)),
        }
    }

    /// The bare name, or `name = true`, or `name = false`.
    pub fn flag(&self) -> syn::Result<bool> {
        match self.value {
            Value::None => Ok(true),
            _ => self.value::<LitBool>("true").map(|flag| flag.value),
        }
    }

    pub fn list(&self, example: &str) -> syn::Result<Punctuated<Self, Token![,]>> {
        match &self.value {
            Value::List(tokens) => Punctuated::parse_terminated.parse2(tokens.clone()),
            _ => Err(syn::Error::new_spanned(
                &self.name,
                format_args!("expected a list like `{}({example})`", self.name),
            )),
        }
    }

    /// A path, or as tokio has it, a path in a string.
    pub fn crate_path(&self) -> syn::Result<Path> {
        self.value::<LitStr>("").map_or_else(
            |_| self.value("my_facade::session_test"),
            |path| path.parse(),
        )
    }
}

/// Where generated code finds the runtime.
pub(crate) fn runtime_path(given: Option<Path>) -> TokenStream {
    given.map_or_else(|| quote!(::session_test), ToTokens::into_token_stream)
}
