//! Lets an injected hold or delay come before a manager that must otherwise be called at once.

use proc_macro2::TokenStream;
use quote::quote;
use syn::token::SelfValue;
use syn::{Ident, PatType, ReturnType, Signature, Type};

use super::model::Block;
use crate::call::signature;
use crate::function::parameters;
use crate::tokens::{self, local};
use crate::types::{self, Contents};

/// What a reference may point to, for the call to keep a copy. A macro cannot see whether any other
/// type has one.
const COPIED: [&str; 6] = ["str", "String", "Path", "PathBuf", "OsStr", "OsString"];

/// Returns an expression that gives the variable `eager` the manager's call `value`, to be made now
/// or after the wait. Returns `None` if the signature rules the second out.
pub(super) fn keeping_arguments(
    block: &Block,
    sig: &Signature,
    names: &[Ident],
    value: TokenStream,
    this: &SelfValue,
) -> Option<TokenStream> {
    if !may_keep_arguments(block, sig) {
        return None;
    }
    let mut declared = Vec::new();
    let mut kept_types = Vec::new();
    let mut kept = Vec::new();
    let mut restored = Vec::new();
    for (PatType { attrs, pat, ty, .. }, name) in parameters(sig).zip(names) {
        if !attrs.is_empty() {
            return None;
        }
        declared.push(quote!(#pat: #ty));
        if let Some(borrowed) = copied_referent(ty) {
            kept_types.push(quote!(<#borrowed as ::std::borrow::ToOwned>::Owned));
            kept.push(quote!(::std::borrow::ToOwned::to_owned(#name)));
            restored.push(quote!(&#name));
        } else if Contents::of(ty).has_borrow {
            return None;
        } else {
            kept_types.push(quote!(#ty));
            kept.push(quote!(#name));
            restored.push(quote!(#name));
        }
    }

    let private = block.private();
    let [eager, proxy, handle, call_manager] =
        ["eager", "proxy", "handle", "call_manager"].map(local);
    let value = tokens::replace_self(value, &proxy);
    Some(quote!({
        let #call_manager = |#proxy: &Self, #(#declared),*| {
            let #handle = &#proxy.session_test_handle;
            #value
        };
        if #eager.must_wait() {
            let #proxy = ::core::clone::Clone::clone(#this);
            #private::Keep::<fn((#(#kept_types,)*))>::NEW.call(
                #eager,
                (#(#kept,)*),
                move |(#(#names,)*)| #call_manager(&#proxy, #(#restored),*),
            )
        } else {
            #eager.call_now(|| #call_manager(#this, #(#names),*))
        }
    }))
}

/// The future must borrow nothing, and the types must be the same in every call.
fn may_keep_arguments(block: &Block, sig: &Signature) -> bool {
    let ReturnType::Type(_, future) = &sig.output else {
        return false;
    };
    let is_generic = !block.generics.params.is_empty()
        || !sig.generics.params.is_empty()
        || parameters(sig).any(|parameter| Contents::of(&parameter.ty).has_impl);
    signature::takes_shared_self(sig) && !is_generic && signature::is_static_future(future)
}

fn copied_referent(ty: &Type) -> Option<&Type> {
    let reference = types::reference(ty)?;
    let is_static = reference
        .lifetime
        .as_ref()
        .is_some_and(|lifetime| lifetime.ident == "static");
    let is_bytes = matches!(&*reference.elem, Type::Slice(slice) if is_named(&slice.elem, &["u8"]));
    let is_copied = is_bytes || is_named(&reference.elem, &COPIED);
    if is_copied && reference.mutability.is_none() && !is_static {
        Some(&reference.elem)
    } else {
        None
    }
}

fn is_named(ty: &Type, names: &[&str]) -> bool {
    types::last_segment(ty).is_some_and(|segment| {
        segment.arguments.is_none() && names.iter().any(|name| segment.ident == name)
    })
}
