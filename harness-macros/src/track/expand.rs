//! Writes the block or function again, with its declaration beside it or inside it.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::Generics;

use super::model::{Block, Impl, Item};
use super::{declaration, own_method, tracked};
use crate::call::roles::Method;
use crate::function::Function;

pub(super) fn block(block: &Block) -> TokenStream {
    let write = |method: &Method| {
        let tracked = tracked::expand(block, method);
        let expanded = tracked.or_else(|| own_method::expand(block, method));
        expanded.unwrap_or_else(|| as_written(&method.function))
    };
    let Some(outer) = &block.outer else {
        return block.methods().map(write).collect();
    };
    let generics = declaration::generics(block);
    let rewritten = rewritten(block, outer, &TokenStream::new(), &generics, write);
    let declaration = declaration::expand(block);
    quote!(#rewritten #declaration)
}

/// Lets async-trait expand first. What it makes of an `async fn` can then track its caller.
pub(super) fn move_to_the_end(block: &Block, outer: &Impl, arguments: &TokenStream) -> TokenStream {
    let library = &block.library;
    let ours = quote!(#[#library::track(@ #arguments)]);
    rewritten(block, outer, &ours, &block.generics, |method| {
        as_written(&method.function)
    })
}

fn rewritten(
    block: &Block,
    outer: &Impl,
    last_attribute: &TokenStream,
    generics: &Generics,
    write: impl Fn(&Method) -> TokenStream,
) -> TokenStream {
    let header = &outer.header;
    let attrs = &header.attrs;
    let vis = &header.vis;
    let unsafety = &header.unsafety;
    let impl_token = &header.impl_token;
    let trait_for = header.trait_.as_ref().map(|path| quote!(#path for));
    let self_type = &header.self_type;
    let where_clause = &generics.where_clause;
    let mut tokens = quote! {
        #(#attrs)*
        #last_attribute
        #vis #unsafety #impl_token #generics #trait_for #self_type #where_clause
    };
    outer.brace.surround(&mut tokens, |tokens| {
        for item in &block.items {
            match item {
                Item::Function(method) => tokens.extend(write(method)),
                Item::Verbatim(verbatim) => verbatim.to_tokens(tokens),
            }
        }
    });
    tokens
}

fn as_written(
    Function {
        attrs,
        vis,
        sig,
        body,
    }: &Function,
) -> TokenStream {
    let body = match body {
        Some(body) => body.around(body.statements.clone()),
        None => quote!(;),
    };
    quote!(#(#attrs)* #vis #sig #body)
}
