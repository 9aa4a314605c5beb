//! The stages of `#[session_proxy]`, in order.

use proc_macro2::TokenStream;

use super::{expand, parse, prune};
use crate::errors::Errors;

pub(crate) fn attribute(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let Some(mut block) = parse::block(arguments, item, &mut errors) else {
        return errors.before(TokenStream::new());
    };
    prune::block(&mut block, &mut errors);
    errors.before(expand::block(&block))
}
