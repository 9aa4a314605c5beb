//! What a function's signature says about how to call it.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{
    FnArg, GenericArgument, GenericParam, Generics, Lifetime, PathArguments, PathSegment,
    ReceiverKind, ReturnType, Signature, Type, TypeParamBound, TypeReference, parse_quote,
};

use crate::function::parameters;
use crate::tokens;

/// How a function gives its result.
pub(super) struct Returns {
    /// The result, which for a future is its output.
    pub output: Type,
    pub style: Style,
}

pub(super) enum Style {
    Sync,
    AsyncFn,
    /// `impl Future`, with all its bounds.
    Opaque {
        bounds: Vec<TypeParamBound>,
        detached: bool,
    },
    /// `Pin<Box<dyn Future>>` or `BoxFuture`.
    Boxed {
        detached: bool,
    },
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
            };
        }
        opaque_future(&written, sig)
            .or_else(|| boxed_future(&written, sig))
            .unwrap_or(Self {
                output: written,
                style: Style::Sync,
            })
    }

    pub fn is_async(&self) -> bool {
        !matches!(self.style, Style::Sync)
    }

    /// Whether the future may not borrow the arguments, and so must be made before it is polled.
    pub fn is_detached(&self) -> bool {
        matches!(
            self.style,
            Style::Opaque { detached: true, .. } | Style::Boxed { detached: true }
        )
    }

    /// `.await`, if that is how to get the result.
    pub fn awaiting(&self) -> Option<TokenStream> {
        self.is_async().then(|| quote!(.await))
    }

    /// A type with the output's error type, if that is one that a test could supply: `'static`,
    /// and the same in every call.
    pub fn failure_shape(&self, generics: &[&Generics]) -> Option<Type> {
        let is_parameter = |tree: &TokenTree| {
            generics
                .iter()
                .flat_map(|generics| &generics.params)
                .any(|parameter| match parameter {
                    GenericParam::Type(parameter) => {
                        tokens::is_ident(tree, &parameter.ident.to_string())
                    }
                    GenericParam::Const(parameter) => {
                        tokens::is_ident(tree, &parameter.ident.to_string())
                    }
                    GenericParam::Lifetime(_) => false,
                })
        };
        let varies = |ty: &Type| {
            tokens::any(ty, &|before, tree| {
                let follows = |punct| before.is_some_and(|before| tokens::is_punct(before, punct));
                let borrows = follows('&') && !tokens::is_punct(tree, '\'')
                    || follows('\'') && !tokens::is_ident(tree, "static");
                borrows || is_parameter(tree) || tokens::is_ident(tree, "impl")
            })
        };
        let mut shape = self.output.clone();
        if let Type::Path(path) = &mut shape
            && let Some(PathSegment {
                ident,
                arguments: PathArguments::AngleBracketed(arguments),
            }) = path.path.segments.last_mut()
            && ident == "Result"
            && let Some(GenericArgument::Type(success)) = arguments.args.first_mut()
            && varies(success)
        {
            *success = parse_quote!(());
        }
        Some(shape).filter(|shape| !varies(shape) && !matches!(shape, Type::Never(_)))
    }
}

fn opaque_future(ty: &Type, sig: &Signature) -> Option<Returns> {
    let Type::ImplTrait(opaque) = ty else {
        return None;
    };
    let output = opaque.bounds.iter().find_map(future_output)?;
    let bounds: Vec<_> = opaque.bounds.iter().cloned().collect();
    let detached = bounds.iter().any(|bound| match bound {
        TypeParamBound::Lifetime(lifetime) => !may_borrow_all(lifetime, sig),
        TypeParamBound::Trait(bound) if bound.path.is_ident("Send") => !may_send_all(sig),
        other => matches!(other, TypeParamBound::PreciseCapture(_)),
    });
    Some(Returns {
        output,
        style: Style::Opaque { bounds, detached },
    })
}

fn boxed_future(ty: &Type, sig: &Signature) -> Option<Returns> {
    let (output, lifetime) = match (
        last_segment(ty)?.ident.to_string().as_str(),
        &arguments(ty)[..],
    ) {
        (
            "BoxFuture" | "LocalBoxFuture",
            [
                GenericArgument::Lifetime(lifetime),
                GenericArgument::Type(output),
            ],
        ) => (output.clone(), Some(lifetime)),
        ("Pin", [GenericArgument::Type(boxed)]) => {
            let [GenericArgument::Type(object)] = arguments(boxed)[..] else {
                return None;
            };
            let Type::TraitObject(object) = ungroup(object) else {
                return None;
            };
            let lifetime = object.bounds.iter().find_map(|bound| match bound {
                TypeParamBound::Lifetime(lifetime) => Some(lifetime),
                _ => None,
            });
            (object.bounds.iter().find_map(future_output)?, lifetime)
        }
        _ => return None,
    };
    Some(Returns {
        output,
        style: Style::Boxed {
            detached: lifetime.is_none_or(|lifetime| !may_borrow_all(lifetime, sig)),
        },
    })
}

fn future_output(bound: &TypeParamBound) -> Option<Type> {
    let TypeParamBound::Trait(bound) = bound else {
        return None;
    };
    let PathArguments::AngleBracketed(arguments) = &bound
        .path
        .segments
        .last()
        .filter(|last| last.ident == "Future")?
        .arguments
    else {
        return None;
    };
    arguments.args.iter().find_map(|argument| match argument {
        GenericArgument::AssocType(output) => Some(ungroup(&output.ty).clone()),
        _ => None,
    })
}

/// Whether a future that lives for `lifetime` can borrow `self` and every argument.
fn may_borrow_all(lifetime: &Lifetime, sig: &Signature) -> bool {
    let is_it = |other: &Option<Lifetime>| other.as_ref() == Some(lifetime);
    let borrowed = |input: &FnArg| match input {
        FnArg::Receiver(receiver) => {
            !matches!(&receiver.kind, ReceiverKind::Reference(_, own, _) if !is_it(own) && lifetime.ident != "_")
        }
        FnArg::Typed(parameter) => match reference(&parameter.ty) {
            Some(reference) => is_it(&reference.lifetime) && lifetime.ident != "_",
            None => {
                !tokens::any(&parameter.ty, &|_, tree| {
                    tokens::is_punct(tree, '&') || tokens::is_punct(tree, '\'')
                }) && !is_generic(&parameter.ty, sig)
            }
        },
    };
    lifetime.ident == "async_trait" || lifetime.ident != "static" && sig.inputs.iter().all(borrowed)
}

/// Whether a future that is `Send` can hold every argument, as far as the generic ones say.
fn may_send_all(sig: &Signature) -> bool {
    let (generics, clause) = (&sig.generics.params, &sig.generics.where_clause);
    parameters(sig).map(|parameter| &parameter.ty).all(|ty| {
        !is_generic(ty, sig)
            || ["Send", "Sync"]
                .iter()
                .any(|bound| tokens::mentions(quote!(#ty #generics #clause), bound))
    })
}

fn is_generic(ty: &Type, sig: &Signature) -> bool {
    let mut names = sig
        .generics
        .type_params()
        .map(|parameter| parameter.ident.to_string());
    tokens::mentions(ty, "impl") || names.any(|name| tokens::mentions(ty, &name))
}

/// The type itself, which `macro_rules` wraps in a group.
fn ungroup(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungroup(&group.elem),
        Type::Paren(paren) => ungroup(&paren.elem),
        other => other,
    }
}

fn last_segment(ty: &Type) -> Option<&PathSegment> {
    match ungroup(ty) {
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    }
}

fn arguments(ty: &Type) -> Vec<&GenericArgument> {
    match last_segment(ty).map(|segment| &segment.arguments) {
        Some(PathArguments::AngleBracketed(arguments)) => arguments.args.iter().collect(),
        _ => Vec::new(),
    }
}

pub(super) fn reference(ty: &Type) -> Option<&TypeReference> {
    match ungroup(ty) {
        Type::Reference(reference) => Some(reference),
        _ => None,
    }
}

/// The type inside any `&'static`, `Arc` and `Box`.
pub(super) fn bare(ty: &Type) -> &Type {
    let is_pointer =
        last_segment(ty).is_some_and(|segment| segment.ident == "Arc" || segment.ident == "Box");
    match (reference(ty), &arguments(ty)[..]) {
        (Some(reference), _) => bare(&reference.elem),
        (_, [GenericArgument::Type(inner)]) if is_pointer => bare(inner),
        _ => ungroup(ty),
    }
}

pub(super) fn takes_shared_self(sig: &Signature) -> bool {
    sig.receiver()
        .is_some_and(|receiver| matches!(receiver.kind, ReceiverKind::Reference(_, _, None)))
}
