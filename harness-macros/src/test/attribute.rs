//! The stages of `#[session_test]`, in order.

use proc_macro2::TokenStream;

use super::options::Options;
use super::{expand, validate};
use crate::errors::Errors;
use crate::function::Function;

pub(crate) fn attribute(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let options = Options::parse(arguments, &mut errors);
    let parsed = syn::parse2::<Function>(item.clone()).map_err(|error| {
        syn::Error::new(
            error.span(),
            format!("`#[session_test]` goes on a function: {error}"),
        )
    });
    let Some(function) = errors.ok(parsed) else {
        return errors.before(item);
    };
    if errors.fails(validate::function(&function)) {
        return errors.before(expand::fallback(function));
    }
    errors.before(expand::test(&function, &options))
}
