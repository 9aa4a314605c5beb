//! `#[session_proxy]`.

mod declaration;
mod expand;
mod forward;
mod hooks;
mod lookup;
mod method;
mod model;
mod parse;
mod roles;
mod signature;
mod steps;
mod validate;

use proc_macro2::TokenStream;

use crate::errors::Errors;

pub(crate) fn attribute(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let expansion = parse::block(arguments, item, &mut errors).map(|mut block| {
        validate::block(&mut block, &mut errors);
        expand::block(&block)
    });
    errors.before(expansion.unwrap_or_default())
}
