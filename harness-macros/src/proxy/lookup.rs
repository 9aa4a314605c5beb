//! What `inject!` needs to know of a method.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};

use super::model::Block;
use crate::call::roles::Method;
use crate::call::signature::Returns;
use crate::function::cfgs;
use crate::types::{self, Contents};

/// Lets `inject!` find the method, if it has a receiver.
pub(super) fn expand(block: &Block, method: &Method) -> Option<TokenStream> {
    let sig = &method.function.sig;
    sig.receiver()?;
    let private = block.private();
    let proxy = &block.proxy;
    let cfgs = cfgs(&method.function.attrs);
    let name = sig.ident.to_string();
    let block_hash = match &block.trait_ {
        Some(path) => {
            let path = path.to_token_stream().to_string();
            quote!(#private::name_hash(#path))
        }
        None => quote!(0),
    };
    let error = error_type(block, method);
    Some(quote! {
        #cfgs
        impl #private::Declares<{ #private::name_hash(#name) }, { #block_hash }> for #proxy {
            fn target() -> #private::InjectionTarget {
                #private::InjectionTarget {
                    method: #name,
                    error: #error,
                }
            }
        }
    })
}

/// Returns an expression of the type `Option<ErrorType>`.
fn error_type(block: &Block, method: &Method) -> TokenStream {
    let private = block.private();
    let sig = &method.function.sig;
    let Some(shape) = Returns::of(sig).failure_shape(sig, &block.generics) else {
        return quote!(::core::option::Option::None);
    };
    // Outside the trait's block, `Self::Error` is found only through a bound, as it may be a
    // supertrait's.
    if let Some(path) = &block.trait_
        && Contents::of(&shape).has_name("Self")
    {
        let proxy = format_ident!("SessionTestProxy");
        let shape = types::replace_self_type(&shape, &proxy);
        return quote!({
            fn shape<#proxy: #path>() -> #private::Shape<#shape> {
                #private::Shape::NEW
            }
            shape::<Self>().error_type()
        });
    }
    quote!(#private::Shape::<#shape>::NEW.error_type())
}
