//! The stages of `#[track]`, in order.

use proc_macro2::TokenStream;

use super::{expand, parse, validate};
use crate::arguments::after_move;
use crate::errors::Errors;
use crate::function::is_named;

pub(crate) fn attribute(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let moved_arguments = after_move(&arguments);
    let has_moved = moved_arguments.is_some();
    let arguments = moved_arguments.unwrap_or(arguments);

    let mut errors = Errors::default();
    let Some(mut block) = parse::block(arguments.clone(), item.clone(), &mut errors) else {
        return errors.before(item);
    };
    if let Some(outer) = &block.outer
        && outer
            .header
            .attrs
            .iter()
            .any(|attr| is_named(attr, "async_trait"))
        && !has_moved
    {
        return expand::move_to_the_end(&block, outer, &arguments);
    }
    validate::prune(&mut block, &mut errors);
    parse::tell_kinds_apart(&mut block);
    errors.before(expand::block(&block))
}
