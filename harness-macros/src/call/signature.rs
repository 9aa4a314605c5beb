//! What a function's signature says about how to call it.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{
    FnArg, GenericArgument, Generics, Lifetime, PathArguments, ReceiverKind, ReturnType, Safety,
    Signature, Type, TypeParamBound, parse_quote,
};

use crate::function::parameters;
use crate::tokens;
use crate::types::{self, Contents, ungroup};

/// How a function returns its result.
pub(crate) struct Returns {
    /// The result, which for a future is its output.
    pub output: Type,
    pub style: Style,
    /// Whether a future may not keep the arguments, so that the manager must be called at once.
    pub is_eager: bool,
}

pub(crate) enum Style {
    Sync,
    AsyncFn,
    /// `impl Future`, with all its bounds.
    Opaque(Vec<TypeParamBound>),
    /// `Pin<Box<dyn Future>>` or `BoxFuture`.
    Boxed,
}

impl Returns {
    pub fn of(sig: &Signature) -> Self {
        let written: Type = match &sig.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) => ungroup(ty).clone(),
        };
        if sig.asyncness.is_some() {
            return Self {
                output: written,
                style: Style::AsyncFn,
                is_eager: false,
            };
        }
        let future = opaque_future(&written, sig).or_else(|| boxed_future(&written, sig));
        future.unwrap_or(Self {
            output: written,
            style: Style::Sync,
            is_eager: false,
        })
    }

    pub fn is_async(&self) -> bool {
        !matches!(self.style, Style::Sync)
    }

    /// Returns `.await`, if that is how to get the result.
    pub fn awaiting(&self) -> TokenStream {
        if self.is_async() {
            quote!(.await)
        } else {
            TokenStream::new()
        }
    }

    /// Returns a type with the output's error type, if a test could supply a value of that. It
    /// must be `'static`, and the same in every call.
    pub fn failure_shape(&self, sig: &Signature, block: &Generics) -> Option<Type> {
        let varies = |ty: &Type| {
            let contents = Contents::of(ty);
            let is_in_generic_block = !block.params.is_empty();
            contents.has_borrow
                || contents.is_generic(&sig.generics)
                || contents.is_generic(block)
                || (is_in_generic_block && contents.has_name("Self"))
        };
        let mut shape = self.output.clone();
        if let Some(success) = success_type(&mut shape)
            && varies(success)
        {
            *success = parse_quote!(());
        }
        if varies(&shape) || matches!(shape, Type::Never(_)) {
            None
        } else {
            Some(shape)
        }
    }
}

/// Returns the first argument of a type that is spelled `Result<…>`.
fn success_type(ty: &mut Type) -> Option<&mut Type> {
    let Type::Path(path) = ty else { return None };
    let segment = path.path.segments.last_mut()?;
    if segment.ident == "Result"
        && let PathArguments::AngleBracketed(arguments) = &mut segment.arguments
        && let Some(GenericArgument::Type(success)) = arguments.args.first_mut()
    {
        return Some(success);
    }
    None
}

fn opaque_future(ty: &Type, sig: &Signature) -> Option<Returns> {
    let Type::ImplTrait(opaque) = ty else {
        return None;
    };
    let output = opaque.bounds.iter().find_map(future_output)?;
    let is_eager = opaque.bounds.iter().any(|bound| match bound {
        TypeParamBound::Lifetime(lifetime) => !may_borrow_all(lifetime, sig),
        TypeParamBound::Trait(bound) if bound.path.is_ident("Send") => !may_send_all(sig),
        TypeParamBound::PreciseCapture(_) => true,
        _ => false,
    });
    let bounds = opaque.bounds.iter().cloned().collect();
    Some(Returns {
        output,
        style: Style::Opaque(bounds),
        is_eager,
    })
}

fn boxed_future(ty: &Type, sig: &Signature) -> Option<Returns> {
    let segment = types::last_segment(ty)?;
    let boxed = |output, lifetime: Option<&Lifetime>| {
        let is_eager = lifetime.is_none_or(|lifetime| !may_borrow_all(lifetime, sig));
        Some(Returns {
            output,
            style: Style::Boxed,
            is_eager,
        })
    };
    match (
        segment.ident.to_string().as_str(),
        &types::arguments(segment)[..],
    ) {
        (
            "BoxFuture" | "LocalBoxFuture",
            [
                GenericArgument::Lifetime(lifetime),
                GenericArgument::Type(output),
            ],
        ) => boxed(output.clone(), Some(lifetime)),
        ("Pin", [GenericArgument::Type(pointer)]) => {
            let [GenericArgument::Type(pointee)] =
                types::arguments(types::last_segment(pointer)?)[..]
            else {
                return None;
            };
            let Type::TraitObject(object) = ungroup(pointee) else {
                return None;
            };
            let lifetime = object.bounds.iter().find_map(|bound| match bound {
                TypeParamBound::Lifetime(lifetime) => Some(lifetime),
                _ => None,
            });
            boxed(object.bounds.iter().find_map(future_output)?, lifetime)
        }
        _ => None,
    }
}

/// Whether the type of an eager method's future says that it borrows nothing.
pub(crate) fn is_static_future(ty: &Type) -> bool {
    let says_so = |bound: &TypeParamBound| match bound {
        TypeParamBound::Lifetime(lifetime) => lifetime.ident == "static",
        TypeParamBound::PreciseCapture(captures) => captures.params.is_empty(),
        _ => false,
    };
    let is_bounded = match ungroup(ty) {
        Type::ImplTrait(opaque) => opaque.bounds.iter().any(says_so),
        _ => true,
    };
    is_bounded && !Contents::of(ty).has_borrow
}

/// Returns `T`, if the bound is `Future<Output = T>`.
fn future_output(bound: &TypeParamBound) -> Option<Type> {
    let TypeParamBound::Trait(bound) = bound else {
        return None;
    };
    let segment = bound.path.segments.last()?;
    match types::arguments(segment)[..] {
        [GenericArgument::AssocType(output)] if segment.ident == "Future" => {
            Some(ungroup(&output.ty).clone())
        }
        _ => None,
    }
}

/// Whether a future that lives for `lifetime` can borrow `self` and every argument.
fn may_borrow_all(lifetime: &Lifetime, sig: &Signature) -> bool {
    match lifetime.ident.to_string().as_str() {
        "async_trait" => true,
        "static" => false,
        _ => sig
            .inputs
            .iter()
            .all(|input| outlives(input, lifetime, sig)),
    }
}

fn outlives(input: &FnArg, lifetime: &Lifetime, sig: &Signature) -> bool {
    // `'_` in a return type is the lifetime of `self`.
    let is_that_of_self = lifetime.ident == "_";
    match input {
        FnArg::Receiver(receiver) => match &receiver.kind {
            ReceiverKind::Reference(_, own, _) => is_that_of_self || own.as_ref() == Some(lifetime),
            _ => true,
        },
        FnArg::Typed(parameter) => {
            if let Some(reference) = types::reference(&parameter.ty) {
                return !is_that_of_self && reference.lifetime.as_ref() == Some(lifetime);
            }
            let contents = Contents::of(&parameter.ty);
            !contents.has_lifetime && !is_of_unknown_type(&contents, sig)
        }
    }
}

/// Whether a future that is `Send` can hold every argument, as far as the generic ones say.
fn may_send_all(sig: &Signature) -> bool {
    let Generics {
        params,
        where_clause,
        ..
    } = &sig.generics;
    parameters(sig).all(|parameter| {
        let ty = &parameter.ty;
        let bounds = quote!(#ty #params #where_clause);
        !is_of_unknown_type(&Contents::of(ty), sig)
            || tokens::mentions(&bounds, "Send")
            || tokens::mentions(&bounds, "Sync")
    })
}

fn is_of_unknown_type(contents: &Contents, sig: &Signature) -> bool {
    let mut type_parameters = sig.generics.type_params();
    contents.has_impl
        || type_parameters.any(|parameter| contents.has_name(&parameter.ident.to_string()))
}

pub(crate) fn takes_shared_self(sig: &Signature) -> bool {
    sig.receiver()
        .is_some_and(|receiver| matches!(receiver.kind, ReceiverKind::Reference(_, _, None)))
}

pub(crate) fn is_safe(sig: &Signature) -> bool {
    !matches!(sig.safety, Safety::Unsafe(_))
}
