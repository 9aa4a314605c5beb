//! `#[session_test]`.

mod expand;
mod invocation;
mod options;
mod validate;

use proc_macro2::TokenStream;

use self::options::Options;
use crate::errors::Errors;
use crate::function::Function;

pub(crate) fn attribute(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let options = Options::parse(arguments, &mut errors);
    let function = syn::parse2::<Function>(item.clone()).map_err(|error| {
        syn::Error::new(
            error.span(),
            format_args!("`#[session_test]` goes on a function: {error}"),
        )
    });
    let expansion = match errors.keep(function) {
        Some(function) if validate::signature(&function, &mut errors) => {
            expand::test(function, &options)
        }
        Some(function) => expand::fallback(function),
        None => item,
    };
    errors.before(expansion)
}
