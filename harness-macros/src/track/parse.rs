//! Reads the attribute and its block into the model.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Ident, ImplItem};

use super::model::{Block, Item, methods_mut};
use crate::arguments::{self, Argument, library_path};
use crate::call::options::{Options, go_together};
use crate::call::roles::{Method, Roles};
use crate::errors::{Errors, choices, error_at};
use crate::function::{Function, inner_attributes_as_outer};
use crate::impl_block::Header;

const ROLES: [&str; 6] = [
    "creates",
    "closes",
    "suspends",
    "uses",
    "lists",
    "exclusive",
];

/// Returns `None` if the item is no `impl` block.
pub(super) fn block(
    arguments: TokenStream,
    item: TokenStream,
    errors: &mut Errors,
) -> Option<Block> {
    let mut block = errors.ok(impl_block.parse2(item))?;
    let known = [&["id"][..], &ROLES, &["instance", "crate"]].concat();
    let arguments = arguments::parse(arguments, &known, &ROLES, errors);
    // After another error, what seems to be missing may only be misspelled.
    if errors.is_empty() {
        errors.ok(check_complete(&arguments));
    }
    for argument in arguments {
        match argument.name.to_string().as_str() {
            "id" => block.id = errors.ok(argument.value("SessionId")),
            "instance" => block.instance = errors.ok(argument.value("&*self.inner")),
            "crate" => block.library = library_path(errors.ok(argument.crate_path()).as_ref()),
            _ => {
                let added = add_role(&mut block, &argument, errors);
                errors.ok(added);
            }
        }
    }
    Some(block)
}

fn check_complete(arguments: &[Argument]) -> syn::Result<()> {
    let has = |name: &&str| arguments.iter().any(|argument| argument.name == name);
    let message = if !has(&"id") {
        "`track` needs the type of a session's id; write it first, like `track(id = SessionId, …)`"
    } else if !ROLES.iter().any(has) {
        "nothing is tracked; name the methods, like `creates(open), closes(close)`"
    } else {
        return Ok(());
    };
    Err(syn::Error::new(Span::call_site(), message))
}

fn impl_block(input: ParseStream<'_>) -> syn::Result<Block> {
    let mut header = Header::parse(input, "track")?;
    let content;
    let brace = syn::braced!(content in input);
    header.attrs.extend(inner_attributes_as_outer(&content)?);
    let mut items = Vec::new();
    while !content.is_empty() {
        if content.fork().parse::<Function>().is_ok() {
            items.push(Item::Function(Box::new(Method {
                function: content.parse()?,
                roles: Roles::default(),
            })));
        } else {
            let item: ImplItem = content.parse()?;
            items.push(Item::Verbatim(item.into_token_stream()));
        }
    }
    Ok(Block {
        library: library_path(None),
        id: None,
        instance: None,
        header,
        brace,
        items,
    })
}

/// Reads `role(method, options…)`. Each function of that name gets the role, as they may be
/// alternatives under `cfg`s.
fn add_role(block: &mut Block, entry: &Argument, errors: &mut Errors) -> syn::Result<()> {
    let role = &entry.name;
    let mut list = entry.list("method")?.into_iter();
    let name = match list.next() {
        Some(first) if first.is_bare() => first.name,
        _ => {
            let message = format!("name the method first, like `{role}(method, …)`");
            return error_at(role, message);
        }
    };
    if !has_method(block, &name) {
        return no_such_method(block, &name);
    }
    let mut arguments: Vec<_> = list.collect();
    arguments.retain(|option| !errors.fails(check_option(block, role, option)));

    for method in methods_mut(&mut block.items) {
        if method.function.sig.ident.unraw() == name.unraw() {
            check_beside(role, &name, &method.roles)?;
            let arguments = arguments.clone();
            let options = Options { arguments, errors };
            options.read_role(role.clone(), "owner", &mut method.roles);
        }
    }
    Ok(())
}

fn has_method(block: &Block, name: &Ident) -> bool {
    block
        .methods()
        .any(|method| method.function.sig.ident.unraw() == name.unraw())
}

fn no_such_method(block: &Block, name: &Ident) -> syn::Result<()> {
    let mut methods = Vec::new();
    for method in block.methods() {
        if method.function.sig.receiver().is_some() {
            methods.push(method.function.sig.ident.to_string());
        }
    }
    let methods: Vec<_> = methods.iter().map(String::as_str).collect();
    let mut message = format!("this block has no method `{name}`; ");
    if !methods.is_empty() {
        message += &format!("name {}, or ", choices(&methods));
    }
    message += "put `track` on the block that has it";
    error_at(name, message)
}

/// Finds the mistakes that a list of the valid options would not explain.
fn check_option(block: &Block, role: &Ident, option: &Argument) -> syn::Result<()> {
    let name = &option.name;
    if name == "shield" {
        let message = "`track` cannot shield a call, as that would change what your code does; \
                       remove this, and write `cancel_safe` if a dropped call leaves nothing";
        return error_at(name, message);
    }
    let is_flag = name == "verify" || name == "cancel_safe";
    if option.is_bare() && !is_flag && has_method(block, name) {
        return error_at(
            name,
            format!("an entry names one method; add `{role}({name})`"),
        );
    }
    Ok(())
}

fn check_beside(role: &Ident, method: &Ident, earlier: &Roles) -> syn::Result<()> {
    for other in earlier.names() {
        if !go_together(&other.to_string(), &role.to_string()) {
            let message =
                format!("`{method}` is named by `{other}` already; remove one of the two");
            return error_at(method, message);
        }
    }
    Ok(())
}
