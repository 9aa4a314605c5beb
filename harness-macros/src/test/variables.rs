//! What stands in `env(…)`.

use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, LitStr, Token};

use crate::arguments::Argument;
use crate::errors::error_at;

pub(super) struct Variable {
    pub name: String,
    /// `None` removes it.
    pub value: Option<Expr>,
}

pub(super) fn parse(argument: &Argument) -> syn::Result<Punctuated<Variable, Token![,]>> {
    Punctuated::parse_terminated.parse2(argument.list_tokens("KEY = \"value\"")?)
}

impl Parse for Variable {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let name = name(input)?;
        if input.parse::<Option<Token![=]>>()?.is_none() {
            let message = format!(
                "expected a value like `{0} = \"value\"`, or `{0} = None` to remove it",
                name.value()
            );
            return error_at(name, message);
        }
        let value = match input.parse()? {
            Expr::Path(path) if path.path.is_ident("None") => None,
            value => Some(value),
        };
        Ok(Self {
            name: name.value(),
            value,
        })
    }
}

fn name(input: ParseStream<'_>) -> syn::Result<LitStr> {
    if !input.peek(LitStr) {
        let name = Ident::parse_any(input).map_err(|error| {
            syn::Error::new(
                error.span(),
                "expected a variable's name, in quotes if need be",
            )
        })?;
        return Ok(LitStr::new(&name.unraw().to_string(), name.span()));
    }
    let name: LitStr = input.parse()?;
    if name.value().is_empty() || name.value().contains(['=', '\0']) {
        return error_at(
            name,
            "a variable's name is not empty, and holds neither `=` nor a NUL",
        );
    }
    Ok(name)
}
