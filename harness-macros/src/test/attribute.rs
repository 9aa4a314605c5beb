//! The stages of `#[session_test]`, in order.

use proc_macro2::TokenStream;

use super::options::Options;
use super::{expand, module, stacking, validate};
use crate::arguments::{after_move, library_path};
use crate::errors::Errors;
use crate::function::Function;

pub(crate) fn attribute(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let moved_arguments = after_move(&arguments);
    let has_moved = moved_arguments.is_some();
    let arguments = moved_arguments.unwrap_or(arguments);

    let mut errors = Errors::default();
    let options = Options::parse(arguments.clone(), &mut errors);
    if module::is_module(&item) {
        // Options that are in error would be so again in each test.
        let defaults = if errors.is_empty() {
            arguments
        } else {
            TokenStream::new()
        };
        let library = library_path(options.library.as_ref());
        let keeps_tests_apart = options.keeps_tests_apart();
        let module = module::expand(item, &library, &defaults, keeps_tests_apart, &mut errors);
        return errors.before(module);
    }
    let parsed = syn::parse2::<Function>(item.clone()).map_err(|error| {
        syn::Error::new(
            error.span(),
            format!("`#[session_test]` goes on a function or a module: {error}"),
        )
    });
    let Some(function) = errors.ok(parsed) else {
        return errors.before(item);
    };
    if function.body.is_some() && !has_moved && stacking::has_case_maker(&function) {
        // Each case parses the options again, and reports their errors.
        let library = library_path(options.library.as_ref());
        return stacking::move_below_cases(&function, &library, &arguments);
    }
    if errors.fails(validate::function(&function)) {
        return errors.before(expand::fallback(function));
    }
    errors.before(expand::test(&function, &options))
}
