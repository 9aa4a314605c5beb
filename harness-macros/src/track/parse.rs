//! Reads the attribute and its block or function into the model.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Generics, Ident, ImplItem, Meta};

use super::model::{Block, ExistsOption, Impl, Item, methods_mut};
use crate::arguments::{self, Argument, library_path};
use crate::call::options::Options;
use crate::call::roles::{Method, Role, Roles};
use crate::errors::{Errors, choices, error_at};
use crate::function::{Function, inner_attributes_as_outer, is_named};
use crate::impl_block::Header;

const OPTIONS: [&str; 6] = [
    "shared",
    "cleanup",
    "ends_on_drop",
    "allow_strays",
    "instance",
    "crate",
];

/// The option by which one `track` tells the next on its block that the two are for different sessions.
const OWN_KIND: &str = "session_test_own_kind";

/// Returns `None` if the item is neither an `impl` block nor a function.
pub(super) fn block(
    arguments: TokenStream,
    item: TokenStream,
    errors: &mut Errors,
) -> Option<Block> {
    let hash =
        BuildHasherDefault::<DefaultHasher>::new().hash_one(quote!(#arguments #item).to_string());
    let (outer, items) = errors.ok(impl_block_or_function.parse2(item))?;
    let mut all = arguments::parse_any(arguments, errors);
    let mut block = Block {
        library: library_path(None),
        hash,
        id: None,
        instance: None,
        shared: None,
        cleanup: None,
        exists: None,
        ends_on_drop: None,
        allow_strays: false,
        is_own_kind: all
            .extract_if(.., |argument| argument.name == OWN_KIND)
            .count()
            > 0,
        closes: Vec::new(),
        generics: outer
            .as_ref()
            .map_or_else(Generics::default, |outer| outer.header.generics.clone()),
        outer,
        items,
    };

    all.retain(|argument| !errors.fails(check_is_no_option_of_a_role(&block, argument)));
    let roles = Role::ALL.map(Role::name);
    let known = [&["id"][..], &roles, &OPTIONS].concat();
    let arguments = arguments::keep_known(all, &known, &roles, errors);
    // After another error, what seems to be missing may only be misspelled.
    if errors.is_empty() {
        errors.ok(check_complete(&block, &arguments));
    }
    for argument in &arguments {
        let read = match Role::named(&argument.name) {
            Some(Role::Exists) if argument.is_assigned() => set_exists(&mut block, argument),
            Some(role) if block.outer.is_some() => add_role(&mut block, role, argument, errors),
            Some(role) => add_role_of_function(&mut block, role, argument, errors),
            None => set_option(&mut block, argument),
        };
        errors.ok(read);
    }
    Some(block)
}

fn check_is_no_option_of_a_role(block: &Block, argument: &Argument) -> syn::Result<()> {
    let name = &argument.name;
    let (role, option) = match name.to_string().as_str() {
        "verify" => ("closes", "verify"),
        "cancel_safe" => ("creates", "cancel_safe"),
        "claims" => ("creates", "claims = argument"),
        "owner" => ("creates", "owner = argument"),
        _ => return Ok(()),
    };
    let method = if block.outer.is_some() {
        "method, "
    } else {
        ""
    };
    let message = format!("`{name}` belongs to a role; write it like `{role}({method}{option})`");
    error_at(name, message)
}

fn set_option(block: &mut Block, argument: &Argument) -> syn::Result<()> {
    let name = &argument.name;
    match name.to_string().as_str() {
        "shared" | "instance" | "ends_on_drop" if block.outer.is_none() => {
            let message = format!(
                "`{name}` is for the value that methods are called on; \
                 the tracked functions of a module are one manager already, so remove this"
            );
            return error_at(name, message);
        }
        "id" => block.id = Some(argument.value("SessionId")?),
        "shared" => block.shared = Some(argument.value("&MANAGER")?),
        "cleanup" => block.cleanup = Some(argument.value("close")?),
        "instance" => block.instance = Some(argument.value("&*self.inner")?),
        "ends_on_drop" if argument.flag()? => block.ends_on_drop = Some(name.clone()),
        "allow_strays" => block.allow_strays = argument.flag()?,
        "crate" => block.library = library_path(Some(&argument.crate_path()?)),
        _ => {}
    }
    Ok(())
}

/// Reads `exists = |manager, id| …`.
fn set_exists(block: &mut Block, argument: &Argument) -> syn::Result<()> {
    let example = match block.outer {
        Some(_) => "|manager, id| manager.ids().contains(id)",
        None => "|id| ids().contains(id)",
    };
    block.exists = Some(ExistsOption::Closure(argument.value(example)?));
    Ok(())
}

fn check_complete(block: &Block, arguments: &[Argument]) -> syn::Result<()> {
    let message = if !arguments.iter().any(|argument| argument.name == "id") {
        "`track` needs the type of a session's id; write it first, like `track(id = SessionId, …)`"
    } else if arguments
        .iter()
        .any(|argument| Role::named(&argument.name).is_some())
    {
        return Ok(());
    } else if block.outer.is_some() {
        "nothing is tracked; name the methods, like `creates(open), closes(close)`"
    } else {
        "nothing is tracked; say what the function does, like `creates` or `closes`"
    };
    Err(syn::Error::new(Span::call_site(), message))
}

fn impl_block_or_function(input: ParseStream<'_>) -> syn::Result<(Option<Impl>, Vec<Item>)> {
    if input.fork().parse::<Function>().is_ok() {
        return Ok((None, vec![function(input)?]));
    }
    let mut header = Header::parse(input, "`#[track]` goes on an `impl` block or a function")?;
    let content;
    let brace = syn::braced!(content in input);
    header.attrs.extend(inner_attributes_as_outer(&content)?);
    let mut associated_types = Vec::new();
    let mut items = Vec::new();
    while !content.is_empty() {
        if content.fork().parse::<Function>().is_ok() {
            items.push(function(&content)?);
            continue;
        }
        let item: ImplItem = content.parse()?;
        if let ImplItem::Type(ty) = &item {
            associated_types.push(ty.ident.clone());
        }
        items.push(Item::Verbatim(item.into_token_stream()));
    }
    let outer = Impl {
        header,
        brace,
        associated_types,
    };
    Ok((Some(outer), items))
}

fn function(input: ParseStream<'_>) -> syn::Result<Item> {
    Ok(Item::Function(Box::new(Method {
        function: input.parse()?,
        roles: Roles::default(),
    })))
}

/// Reads `role(method, options…)`.
fn add_role(
    block: &mut Block,
    role: Role,
    entry: &Argument,
    errors: &mut Errors,
) -> syn::Result<()> {
    let mut list = entry.list("method")?.into_iter();
    let name = match list.next() {
        Some(first) if first.is_bare() => first.name,
        _ => {
            let message = format!("name the method first, like `{}(method, …)`", entry.name);
            return error_at(&entry.name, message);
        }
    };
    if block.methods_named(&name).next().is_none() {
        return no_such_method(block, &name);
    }
    give_role(block, role, &entry.name, &name, list.collect(), errors)
}

/// Reads `role` or `role(options…)`. The function's own name may come first, as it does in a block.
fn add_role_of_function(
    block: &mut Block,
    role: Role,
    entry: &Argument,
    errors: &mut Errors,
) -> syn::Result<()> {
    let Some(mut name) = block
        .methods()
        .next()
        .map(|method| method.function.sig.ident.clone())
    else {
        return Ok(());
    };
    name.set_span(entry.name.span());
    let mut options = Vec::new();
    if !entry.is_bare() {
        options.extend(entry.list("id = …")?);
    }
    options.retain(|option| !option.is_bare() || option.name.unraw() != name.unraw());
    if let ([other], Role::Exists) = (&options[..], role)
        && other.is_bare()
    {
        block.exists = Some(ExistsOption::Function(other.name.clone()));
        return Ok(());
    }
    give_role(block, role, &entry.name, &name, options, errors)
}

/// Each function of that name gets the role, as they may be alternatives under `cfg`s.
fn give_role(
    block: &mut Block,
    role: Role,
    written: &Ident,
    name: &Ident,
    mut arguments: Vec<Argument>,
    errors: &mut Errors,
) -> syn::Result<()> {
    arguments.retain(|option| !errors.fails(check_option(block, written, option)));
    for method in methods_mut(&mut block.items) {
        if method.function.sig.ident.unraw() == name.unraw() {
            check_beside(role, name, &method.roles)?;
            let arguments = arguments.clone();
            let options = Options { arguments, errors };
            options.read_role(role, written.clone(), "owner", &mut method.roles);
        }
    }
    if role == Role::Closes {
        block.closes.push(name.clone());
    }
    Ok(())
}

fn no_such_method(block: &Block, name: &Ident) -> syn::Result<()> {
    let methods: Vec<_> = block
        .methods()
        .map(|method| method.function.sig.ident.to_string())
        .collect();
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
    if option.is_bare() && !is_flag && block.methods_named(name).next().is_some() {
        return error_at(
            name,
            format!("an entry names one method; add `{role}({name})`"),
        );
    }
    Ok(())
}

fn check_beside(role: Role, method: &Ident, earlier: &Roles) -> syn::Result<()> {
    for (other, name) in earlier.all() {
        if !other.goes_with(role) {
            let message = format!("`{method}` is named by `{name}` already; remove one of the two");
            return error_at(method, message);
        }
    }
    Ok(())
}

/// Two `track`s on one block, with one type of id and each with closes, are for two kinds of session.
pub(super) fn tell_kinds_apart(block: &mut Block) {
    let id = block.id.to_token_stream().to_string();
    let Some(outer) = block.outer.as_mut().filter(|_| !block.closes.is_empty()) else {
        return;
    };
    for attr in outer
        .header
        .attrs
        .iter_mut()
        .filter(|attr| is_named(attr, "track"))
    {
        let Meta::List(list) = &mut attr.meta else {
            continue;
        };
        let tokens = arguments::after_move(&list.tokens).unwrap_or_else(|| list.tokens.clone());
        let theirs = arguments::parse_any(tokens, &mut Errors::default());
        let has_same_id = |argument: &Argument| {
            argument.name == "id"
                && argument
                    .value::<TokenStream>("")
                    .is_ok_and(|ty| ty.to_string() == id)
        };
        if theirs.iter().any(has_same_id) && theirs.iter().any(|argument| argument.name == "closes")
        {
            block.is_own_kind = true;
            let option = format_ident!("{OWN_KIND}");
            let mark = arguments::after_move(&list.tokens).map(|_| quote!(@));
            list.tokens = quote!(#mark #(#theirs,)* #option);
        }
    }
}
