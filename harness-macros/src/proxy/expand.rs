//! Puts a block's expansion together.

use proc_macro2::TokenStream;
use quote::quote;

use super::model::{Associated, Block};
use super::{declaration, fixture, hooks, lookup, method};

pub(super) fn block(block: &Block) -> TokenStream {
    let Block {
        attrs,
        unsafety,
        generics,
        proxy,
        ..
    } = block;
    let mut attrs = attrs.clone();
    if block.declaration.is_some() {
        // These go on the type.
        attrs.retain(|attr| !attr.path().is_ident("doc"));
    }
    let (impl_generics, _, where_clause) = generics.split_for_impl();
    let trait_for = block.trait_.as_ref().map(|path| quote!(#path for));
    let associated = block.associated.iter().map(|item| associated(block, item));
    let methods = block
        .methods
        .iter()
        .map(|method| method::expand(block, method));
    let lookups = block
        .methods
        .iter()
        .map(|method| lookup::expand(block, method));
    let declaration = declaration::expand(block);
    let hooks = hooks::expand(block);
    let fixture = fixture::expand(block);
    let lints = allowed_lints();
    quote! {
        #declaration

        #lints
        #(#attrs)*
        #unsafety impl #impl_generics #trait_for #proxy #where_clause {
            #(#associated)*
            #(#methods)*
        }

        #lints
        const _: () = {
            #hooks
            #fixture
            #(#lookups)*
        };
    }
}

/// The manager or a role dictates these signatures, and a test binary may use few of them.
fn allowed_lints() -> TokenStream {
    quote! {
        #[allow(
            dead_code,
            unreachable_pub,
            clippy::future_not_send,
            clippy::manual_async_fn,
            clippy::missing_const_for_fn,
            clippy::missing_errors_doc,
            clippy::must_use_candidate,
            clippy::needless_pass_by_value,
            clippy::ptr_arg,
            clippy::trivially_copy_pass_by_ref,
            clippy::unused_async,
            clippy::unused_self,
            clippy::use_self,
        )]
    }
}

fn associated(block: &Block, item: &Associated) -> TokenStream {
    let bare = block.declared("Bare");
    let owner = match &block.trait_ {
        Some(path) => quote!(<#bare as #path>),
        None => quote!(<#bare>),
    };
    match item {
        Associated::Type {
            attrs,
            name,
            generics,
        } => {
            let (_, arguments, where_clause) = generics.split_for_impl();
            quote!(#(#attrs)* type #name #generics = #owner::#name #arguments #where_clause;)
        }
        Associated::Const { attrs, name, ty } => {
            quote!(#(#attrs)* const #name: #ty = #owner::#name;)
        }
        Associated::Verbatim(tokens) => tokens.clone(),
    }
}
