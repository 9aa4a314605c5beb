//! The attributes of `session-test`, which re-exports and documents them.
//!
//! Each goes through the same stages: parse into a small model, validate, expand. An error never
//! stops the expansion, so an editor still sees the item.

mod arguments;
mod call;
mod errors;
mod fixture;
mod function;
mod impl_block;
mod proxy;
mod test;
mod tokens;
mod track;
mod types;

use proc_macro::TokenStream;

#[expect(
    missing_docs,
    reason = "documented at its re-export, where examples can run"
)]
#[proc_macro_attribute]
pub fn session_test(arguments: TokenStream, item: TokenStream) -> TokenStream {
    test::attribute(arguments.into(), item.into()).into()
}

#[expect(
    missing_docs,
    reason = "documented at its re-export, where examples can run"
)]
#[proc_macro_attribute]
pub fn session_proxy(arguments: TokenStream, item: TokenStream) -> TokenStream {
    proxy::attribute(arguments.into(), item.into()).into()
}

#[expect(
    missing_docs,
    reason = "documented at its re-export, where examples can run"
)]
#[proc_macro_attribute]
pub fn track(arguments: TokenStream, item: TokenStream) -> TokenStream {
    track::attribute(arguments.into(), item.into()).into()
}

#[expect(
    missing_docs,
    reason = "documented at its re-export, where examples can run"
)]
#[proc_macro_attribute]
pub fn session_fixture(arguments: TokenStream, item: TokenStream) -> TokenStream {
    fixture::attribute(arguments.into(), item.into()).into()
}
