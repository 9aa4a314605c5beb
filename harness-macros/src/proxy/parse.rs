//! Reads a block into the model.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Generics, Ident, ImplItem, Token, Type};

use super::model::{Associated, Block, Declaration};
use super::roles;
use crate::arguments::{self, library_path};
use crate::errors::Errors;
use crate::function::{Function, inner_attributes_as_outer};
use crate::impl_block::Header;
use crate::types;

/// Returns `None` if so much is wrong that nothing can be expanded.
pub(super) fn block(
    arguments: TokenStream,
    item: TokenStream,
    errors: &mut Errors,
) -> Option<Block> {
    let mut manager = None;
    let mut id = None;
    let mut library = None;
    for argument in arguments::parse(arguments, &["manager", "id", "crate"], &[], errors) {
        match argument.name.to_string().as_str() {
            "manager" => manager = errors.ok(argument.value::<Type>("pty::Manager")),
            "id" => id = errors.ok(argument.value::<Type>("String")),
            _ => library = errors.ok(argument.crate_path()),
        }
    }

    let parser = |input: ParseStream<'_>| {
        let mut block = header(input, library_path(library.as_ref()))?;
        let functions = items(input, &mut block)?;
        Ok((block, functions))
    };
    let (mut block, functions) = errors.ok(parser.parse2(item))?;
    for function in functions {
        roles::add_function(&mut block, function, errors);
    }

    let looks_like_a_declaration = block.trait_.is_none() && block.has_constructor();
    if manager.is_some() || id.is_some() || looks_like_a_declaration {
        block.declaration = Some(declaration(&block, manager, id, errors)?);
    }
    Some(block)
}

fn declaration(
    block: &Block,
    manager: Option<Type>,
    id: Option<Type>,
    errors: &mut Errors,
) -> Option<Declaration> {
    if block.trait_.is_none() && !block.generics.params.is_empty() {
        let message = "a proxy cannot be generic, as it stands for one manager; declare one for \
                       each type, like `manager = Pool<Postgres>`, with a `macro_rules` if there \
                       are many";
        errors.at(&block.generics, message);
        return None;
    }
    let name = match syn::parse2::<Ident>(block.proxy.to_token_stream()) {
        Ok(name) if block.trait_.is_none() => name,
        _ => {
            let message = "a proxy is declared by a plain block with a new name, \
                           like `impl Terminals`; \
                           a trait block takes `#[session_proxy]` without `manager` and `id`";
            errors.at(&block.proxy, message);
            return None;
        }
    };
    let (Some(manager), Some(id)) = (manager, id) else {
        if errors.is_empty() {
            let message = "a proxy needs both types, \
                           like `#[session_proxy(manager = pty::Manager, id = String)]`";
            errors.push(syn::Error::new(Span::call_site(), message));
        }
        return None;
    };
    if name == types::bare(&manager).to_token_stream().to_string() {
        errors.at(
            &name,
            "this names a new type, the proxy; give it a name other than the manager's",
        );
        return None;
    }
    Some(Declaration { name, manager, id })
}

fn header(input: ParseStream<'_>, library: TokenStream) -> syn::Result<Block> {
    let header = Header::parse(input, "`#[session_proxy]` goes on an `impl` block")?;
    Ok(Block {
        library,
        declaration: None,
        attrs: header.attrs,
        vis: header.vis,
        unsafety: header.unsafety,
        generics: header.generics,
        trait_: header.trait_,
        proxy: header.self_type,
        methods: Vec::new(),
        hooks: Vec::new(),
        associated: Vec::new(),
    })
}

/// Reads the braces. The functions are returned, and all else goes into the block.
fn items(input: ParseStream<'_>, block: &mut Block) -> syn::Result<Vec<Function>> {
    let content;
    syn::braced!(content in input);
    block.attrs.extend(inner_attributes_as_outer(&content)?);
    let mut functions = Vec::new();
    while !content.is_empty() {
        if content.fork().parse::<Function>().is_ok() {
            functions.push(content.parse()?);
        } else if forwarded_item(&content.fork()).is_ok() {
            block.associated.push(forwarded_item(&content)?);
        } else {
            let item: ImplItem = content.parse()?;
            block
                .associated
                .push(Associated::Verbatim(item.into_token_stream()));
        }
    }
    Ok(functions)
}

/// Reads `type Name;` or `const NAME: Type;`.
fn forwarded_item(input: ParseStream<'_>) -> syn::Result<Associated> {
    let attrs = input.call(Attribute::parse_outer)?;
    let item = if input.parse::<Option<Token![type]>>()?.is_some() {
        let name = input.parse()?;
        let mut generics: Generics = input.parse()?;
        generics.where_clause = input.parse()?;
        Associated::Type {
            attrs,
            name,
            generics,
        }
    } else {
        input.parse::<Token![const]>()?;
        let name = input.parse()?;
        input.parse::<Token![:]>()?;
        Associated::Const {
            attrs,
            name,
            ty: input.parse()?,
        }
    };
    input.parse::<Token![;]>()?;
    Ok(item)
}
