//! Reads a block into the model.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Generics, Ident, ImplItem, Token, Type, parse_quote, token};

use super::model::{Associated, Block, Declaration};
use super::{roles, signature};
use crate::arguments::{self, runtime_path};
use crate::errors::Errors;
use crate::function::Function;

pub(super) fn block(
    arguments: TokenStream,
    item: TokenStream,
    errors: &mut Errors,
) -> Option<Block> {
    let (mut manager, mut id, mut runtime) = (None, None, None);
    for argument in arguments::parse(arguments, &["manager", "id", "crate"], &[], errors) {
        match &*argument.name.to_string() {
            "manager" => manager = errors.keep(argument.value::<Type>("pty::Manager")),
            "id" => id = errors.keep(argument.value::<Type>("String")),
            _ => runtime = errors.keep(argument.crate_path()),
        }
    }
    let (mut block, functions) =
        errors.keep((|input: ParseStream<'_>| items(input, runtime_path(runtime))).parse2(item))?;
    for function in functions {
        roles::file(function, &mut block, errors);
    }
    if manager.is_some() || id.is_some() || block.trait_.is_none() && block.has_constructor() {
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
    let name = syn::parse2::<Ident>(block.proxy.to_token_stream()).ok();
    let Some(name) = name.filter(|_| block.trait_.is_none() && block.generics.params.is_empty())
    else {
        let message = "a proxy is declared by a plain block with a new name, like `impl Terminals`; \
                       a trait block takes `#[session_proxy]` without `manager` and `id`";
        errors.at(&block.proxy, message);
        return None;
    };
    let (Some(manager), Some(id)) = (manager, id) else {
        if errors.is_empty() {
            let message = "a proxy needs both types, like `#[session_proxy(manager = pty::Manager, id = String)]`";
            errors.keep::<()>(Err(syn::Error::new(Span::call_site(), message)));
        }
        return None;
    };
    if name == signature::bare(&manager).to_token_stream().to_string() {
        errors.at(
            &name,
            "this names a new type, the proxy; give it a name other than the manager's",
        );
        return None;
    }
    Some(Declaration { name, manager, id })
}

fn items(input: ParseStream<'_>, runtime: TokenStream) -> syn::Result<(Block, Vec<Function>)> {
    let (mut attrs, vis, unsafety) = (
        input.call(Attribute::parse_outer)?,
        input.parse()?,
        input.parse()?,
    );
    input.parse::<Token![impl]>().map_err(|error| {
        syn::Error::new(error.span(), "`#[session_proxy]` goes on an `impl` block")
    })?;
    let mut generics: Generics = input.parse()?;
    let (mut proxy, mut trait_): (Type, _) = (input.parse()?, None);
    if input.parse::<Option<Token![for]>>()?.is_some() {
        trait_ = Some(syn::parse2(
            std::mem::replace(&mut proxy, input.parse()?).into_token_stream(),
        )?);
    }
    generics.where_clause = input.parse()?;

    let content;
    syn::braced!(content in input);
    attrs.extend(
        content
            .call(Attribute::parse_inner)?
            .into_iter()
            .map(|Attribute { meta, .. }| parse_quote!(#[#meta])),
    );
    let (mut functions, mut associated) = (Vec::new(), Vec::new());
    while !content.is_empty() {
        if content.fork().parse::<Function>().is_ok() {
            functions.push(content.parse()?);
        } else if forwarded(&content.fork()).is_ok() {
            associated.push(forwarded(&content)?);
        } else {
            associated.push(Associated::Verbatim(
                content.parse::<ImplItem>()?.into_token_stream(),
            ));
        }
    }
    let (declaration, methods, hooks) = Default::default();
    Ok((
        Block {
            runtime,
            declaration,
            attrs,
            vis,
            unsafety,
            generics,
            trait_,
            proxy,
            methods,
            hooks,
            associated,
        },
        functions,
    ))
}

/// `type Name;` or `const NAME: Type;`.
fn forwarded(input: ParseStream<'_>) -> syn::Result<Associated> {
    let attrs = input.call(Attribute::parse_outer)?;
    let item = if input.parse::<Option<token::Type>>()?.is_some() {
        let (name, mut generics): (_, Generics) = (input.parse()?, input.parse()?);
        generics.where_clause = input.parse()?;
        Associated::Type {
            attrs,
            name,
            generics,
        }
    } else {
        let (_, name, _): (Token![const], _, Token![:]) =
            (input.parse()?, input.parse()?, input.parse()?);
        Associated::Const {
            attrs,
            name,
            ty: input.parse()?,
        }
    };
    input.parse::<Token![;]>().map(|_| item)
}
