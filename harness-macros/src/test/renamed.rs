//! Test attributes that go by another name inside a module.
//!
//! A macro cannot resolve a name. It sees the imports that the module itself writes. For any other
//! attribute, only the running test can tell that it is one.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::quote;
use syn::{Attribute, Meta, parse_quote};

use crate::function::is_built_in;
use crate::tokens::is_punct;

/// The names that the module's imports give to `tokio::test`.
#[derive(Default)]
pub(super) struct Aliases(Vec<Ident>);

impl Aliases {
    pub fn in_module(module: &TokenStream) -> Self {
        let mut aliases = Self::default();
        aliases.collect(module.clone(), false);
        aliases
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn collect(&mut self, tokens: TokenStream, mut is_import_of_tokio: bool) {
        let mut words: Vec<Ident> = Vec::new();
        for tree in tokens {
            match tree {
                TokenTree::Group(group) => self.collect(group.stream(), is_import_of_tokio),
                TokenTree::Ident(word) => {
                    match words.as_slice() {
                        [.., last] if last == "use" => is_import_of_tokio = word == "tokio",
                        [.., test, r#as]
                            if is_import_of_tokio && test == "test" && r#as == "as" =>
                        {
                            self.0.push(word.clone());
                        }
                        _ => {}
                    }
                    words.push(word);
                }
                end if is_punct(&end, ';') => is_import_of_tokio = false,
                _ => {}
            }
        }
    }

    /// Gives the attribute its first name back.
    pub fn resolve(&self, attr: &mut Attribute) {
        if !self.0.iter().any(|alias| attr.path().is_ident(alias)) {
            return;
        }
        match &mut attr.meta {
            Meta::Path(path) => *path = parse_quote!(tokio::test),
            Meta::List(list) => list.path = parse_quote!(tokio::test),
            Meta::NameValue(_) => {}
        }
    }
}

/// Whether these attributes could turn a function into a test, for all that their names say.
pub(super) fn may_make_a_test(attrs: &[Attribute]) -> bool {
    let mut attrs = attrs.iter();
    attrs.any(|attr| !is_built_in(attr) || attr.path().is_ident("cfg_attr"))
}

/// Returns the body of the function `name`, which now fails if libtest runs it as a test.
pub(super) fn guard(body: &Group, name: &Ident, library: &TokenStream) -> Group {
    let statements = body.stream();
    // Nothing may come before an inner attribute.
    let start: Vec<_> = statements.clone().into_iter().take(2).collect();
    if matches!(&start[..], [pound, bang] if is_punct(pound, '#') && is_punct(bang, '!')) {
        return body.clone();
    }
    let name = name.to_string();
    let guarded = quote! {
        #library::__private::refuse_unreached_test(::core::module_path!(), #name);
        #statements
    };
    let mut guarded = Group::new(body.delimiter(), guarded);
    guarded.set_span(body.span());
    guarded
}
