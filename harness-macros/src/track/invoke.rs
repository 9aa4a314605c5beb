//! Calls one of the user's functions with an id, on a manager that the harness holds.
//!
//! The code here sees two variables: `value`, an `Any` that leads to the manager, and `id`, a reference.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{ExprClosure, Ident, Pat, ReceiverKind, Signature, Type};

use super::conversions::sole_bound;
use super::model::Block;
use crate::call::roles::Method;
use crate::call::signature::{self, Returns};
use crate::call::stages::as_result;
use crate::function::parameters;
use crate::tokens::{self, generated_at, local};
use crate::types::{self, Contents};

/// Whether the harness is sure to make a call, so that it must compile.
#[derive(Clone, Copy)]
pub(super) enum Need {
    Required,
    Optional,
}

/// How a method takes its manager.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Takes {
    Nothing,
    Reference,
    MutableReference,
    Handle,
    Arc,
    ReferenceToArc,
}

/// A call of the user's code.
pub(super) struct Invocation {
    /// The statement that borrows the manager, if the call needs that.
    pub borrow: Option<TokenStream>,
    /// A `Result` whose error is text. Its value may borrow from the manager.
    pub result: TokenStream,
}

impl Invocation {
    pub fn boxed(self) -> TokenStream {
        let Self { borrow, result } = self;
        let output = local("result");
        quote! {
            ::std::boxed::Box::pin(async move {
                #borrow
                let #output = #result;
                #output
            })
        }
    }
}

/// Returns `None` if the harness cannot make such a `self`.
pub(super) fn takes(block: &Block, sig: &Signature) -> Option<Takes> {
    let Some(receiver) = sig.receiver() else {
        return Some(Takes::Nothing);
    };
    if block.is_functions() {
        return None;
    }
    let is_named =
        |ty: &Type, name: &str| types::last_segment(ty).is_some_and(|last| last.ident == name);
    match &receiver.kind {
        ReceiverKind::Reference(_, Some(lifetime), _) if lifetime.ident == "static" => None,
        ReceiverKind::Reference(_, _, None) => Some(Takes::Reference),
        ReceiverKind::Reference(_, _, Some(_)) => Some(Takes::MutableReference),
        ReceiverKind::Typed(_, ty) => match types::reference(ty) {
            Some(reference) if is_named(&reference.elem, "Arc") => Some(Takes::ReferenceToArc),
            None if is_named(ty, "Arc") => Some(Takes::Arc),
            _ => None,
        },
        _ => block.shared_by(&local("handle")).map(|_| Takes::Handle),
    }
}

pub(super) fn takes_one_argument(method: &Method) -> bool {
    let sig = &method.function.sig;
    parameters(sig).count() == 1 && signature::is_safe(sig)
}

/// Borrows the manager, and gives `result` the argument that stands for it.
pub(super) fn with_manager(
    block: &Block,
    takes: Takes,
    result: impl FnOnce(Option<TokenStream>) -> TokenStream,
) -> Invocation {
    let private = block.private();
    let [value, manager] = ["value", "manager"].map(local);
    let argument = match takes {
        Takes::Nothing => {
            return Invocation {
                borrow: None,
                result: result(None),
            };
        }
        Takes::Reference => quote!(&*#manager),
        Takes::MutableReference => quote!(#manager.exclusive()?),
        Takes::Handle => quote!(<Self as ::core::clone::Clone>::clone(&#manager)),
        Takes::Arc => quote!(#manager.arc()?),
        Takes::ReferenceToArc => quote!(&#manager.arc()?),
    };
    Invocation {
        borrow: Some(quote!(let mut #manager = #private::borrow::<Self>(#value).await?;)),
        result: result(Some(argument)),
    }
}

pub(super) fn call_method(block: &Block, method: &Method, need: Need) -> Invocation {
    let takes = takes(block, &method.function.sig).unwrap_or(Takes::Reference);
    with_manager(block, takes, |manager| invoke(block, method, manager, need))
}

/// Calls a method of the block with `id`, and gives a `Result` whose error is text.
pub(super) fn invoke(
    block: &Block,
    method: &Method,
    manager: Option<TokenStream>,
    need: Need,
) -> TokenStream {
    let private = block.private();
    let sig = &method.function.sig;
    let name = &sig.ident;
    let argument = converted_argument(block, sig, need).unwrap_or_else(|| plain_argument(sig));
    let Some(outer) = &block.outer else {
        return call_unless_associated(block, name, &argument);
    };
    let arguments = manager.into_iter().chain([argument]);
    let as_trait = outer.header.trait_.as_ref().map(|path| quote!(as #path));
    let awaiting = Returns::of(sig).awaiting();
    let call = quote!(<Self #as_trait>::#name(#(#arguments),*) #awaiting);
    as_result(&private, &call, name.span())
}

/// An attribute on a function cannot see whether that is in an `impl` block, where its bare name means
/// nothing. So a function of that name is defined here, and the module's own hides it if there is one.
fn call_unless_associated(block: &Block, name: &Ident, argument: &TokenStream) -> TokenStream {
    let message = format!(
        "`{name}` is not a function of its module; put `track` on its `impl` block, \
         or name it in the `track` of the create, like `cleanup = Self::{name}`"
    );
    let result = awaited(block, &quote!(#name(#argument)), name.span());
    quote!({
        fn #name<Id>(_: Id) -> ::core::result::Result<::core::primitive::bool, &'static ::core::primitive::str> {
            ::core::result::Result::Err(#message)
        }
        {
            use self::*;
            #result
        }
    })
}

/// Makes the argument from `id`. Returns `None` if its type is not known well enough for that.
pub(super) fn converted_argument(
    block: &Block,
    sig: &Signature,
    need: Need,
) -> Option<TokenStream> {
    let ty = &*parameters(sig).next()?.ty;
    let (conversion, target) = match (types::reference(ty), sole_bound(ty)) {
        (Some(reference), _) => {
            let is_static = reference
                .lifetime
                .as_ref()
                .is_some_and(|lifetime| lifetime.ident == "static");
            if is_static || reference.mutability.is_some() {
                return None;
            }
            (quote!(ByReference), &*reference.elem)
        }
        (None, Some((name, target))) if name == "Into" => (quote!(ByValue), target),
        (None, Some((name, target))) if name == "AsRef" && !tokens::mentions(ty, "static") => {
            (quote!(ByReference), target)
        }
        (None, _) => (quote!(ByValue), ty),
    };
    let contents = Contents::of(target);
    let needs_self = block.outer.is_none() && contents.has_name("Self");
    if contents.has_borrow
        || contents.is_generic(&sig.generics)
        || needs_self
        || !block.can_name_outside(target)
    {
        return None;
    }
    let private = tokens::locate(&block.private(), ty.span());
    let id = local("id");
    let need = match need {
        Need::Required => quote!(Required),
        Need::Optional => quote!(Optional),
    };
    Some(quote_spanned! {generated_at(ty.span())=>
        #private::#conversion::<_, #target, #private::#need>::new(#id).get()?
    })
}

fn plain_argument(sig: &Signature) -> TokenStream {
    let id = local("id");
    match parameters(sig).next() {
        Some(parameter) if types::reference(&parameter.ty).is_none() => {
            quote!(::core::clone::Clone::clone(#id))
        }
        _ => quote!(#id),
    }
}

/// Returns how a `cleanup` that is not a method of the block takes the manager.
fn cleanup_takes(block: &Block) -> Takes {
    let mut tracked = block
        .methods()
        .filter(|method| method.roles.concern_sessions());
    if block.is_functions() {
        Takes::Nothing
    } else if tracked
        .any(|method| takes(block, &method.function.sig) == Some(Takes::MutableReference))
    {
        Takes::MutableReference
    } else {
        Takes::Reference
    }
}

pub(super) fn call_closure(block: &Block, closure: &ExprClosure) -> Invocation {
    let private = block.private();
    let id = local("id");
    let id = match closure.inputs.last() {
        Some(Pat::Type(typed)) if types::reference(&typed.ty).is_none() => {
            quote!(::core::clone::Clone::clone(#id))
        }
        _ => quote!(#id),
    };
    let takes = if closure.inputs.len() == 2 {
        cleanup_takes(block)
    } else {
        Takes::Nothing
    };
    with_manager(block, takes, |manager| {
        let call = match manager {
            Some(manager) => quote!(#private::call_with_both(#manager, #id, #closure)),
            None => quote!(#private::call_with(#id, #closure)),
        };
        awaited(block, &call, closure.span())
    })
}

pub(super) fn call_path(block: &Block, path: &impl ToTokens) -> Invocation {
    let private = block.private();
    let [id, function] = ["id", "function"].map(local);
    with_manager(block, cleanup_takes(block), |manager| {
        let manager_type = manager.as_ref().map_or(quote!(()), |_| quote!(Self));
        let manager = manager.map(|manager| quote!(#manager,));
        let call = quote_spanned! {generated_at(path.span())=>
            match #path {
                #function => #function(
                    #manager
                    #private::ForFunction::<_, _, #manager_type>::new(&#function, #id).get(),
                ),
            }
        };
        awaited(block, &call, path.span())
    })
}

/// Awaits the output of `call` if it is a future, and gives a `Result` whose error is text.
fn awaited(block: &Block, call: &TokenStream, at: Span) -> TokenStream {
    let private = block.private();
    let output = local("output");
    let awaited = quote! {
        match #call {
            #output => #private::Awaitable::of(&#output).future(#output).await,
        }
    };
    as_result(&private, &awaited, at)
}
