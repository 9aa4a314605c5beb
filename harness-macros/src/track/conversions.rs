//! Arguments of the type `impl Into<T>`, which cannot be read until they have been converted.
//!
//! One that holds an id or an owner is converted before the call is routed. The body then gets it
//! as an `impl Into<T>` again, so that its own `.into()` is inferred as it was.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{GenericArgument, Ident, Pat, Type, TypeParamBound};

use crate::call::roles::{Method, Roles};
use crate::function::parameters;
use crate::{tokens, types};

/// The statements that stand around the reading of the arguments.
#[derive(Default)]
pub(super) struct Conversions {
    pub before: TokenStream,
    pub after: TokenStream,
}

impl Conversions {
    pub fn of(method: &Method, private: &TokenStream) -> Self {
        let mut conversions = Self::default();
        for (position, parameter) in parameters(&method.function.sig).enumerate() {
            if let Pat::Ident(binding) = &*parameter.pat
                && let Some((name, target)) = sole_bound(&parameter.ty)
                && name == "Into"
                && is_read(&binding.ident, position, &method.roles)
            {
                let name = &binding.ident;
                let convert = quote!(let #name: #target = ::core::convert::Into::into(#name););
                conversions.before.extend(convert);
                let hide = quote!(let #name = #private::convertible(#name););
                conversions.after.extend(hide);
            }
        }
        conversions
    }
}

fn is_read(name: &Ident, position: usize, roles: &Roles) -> bool {
    let closes_first = roles.closes.iter().any(|closes| closes.id.is_none());
    let uses_first = roles.uses.iter().any(|uses| uses.id.is_none());
    if position == 0 && (closes_first || uses_first) {
        return true;
    }
    let owner = roles.creates.iter().flat_map(|creates| &creates.owner);
    let mut expressions = roles.id_expressions().chain(owner);
    expressions.any(|expression| tokens::mentions(expression, &name.to_string()))
}

/// Returns the name and the argument of the trait in `impl Trait<T>`, if the body can use no other.
pub(super) fn sole_bound(ty: &Type) -> Option<(&Ident, &Type)> {
    let Type::ImplTrait(opaque) = types::ungroup(ty) else {
        return None;
    };
    let mut target = None;
    for bound in &opaque.bounds {
        let TypeParamBound::Trait(bound) = bound else {
            continue;
        };
        let segment = bound.path.segments.last()?;
        match types::arguments(segment)[..] {
            [GenericArgument::Type(ty)] if target.is_none() => target = Some((&segment.ident, ty)),
            [] if segment.ident == "Send" || segment.ident == "Sync" => {}
            _ => return None,
        }
    }
    target
}
