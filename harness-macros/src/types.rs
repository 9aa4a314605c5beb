//! Looks into types as they are written, and rewrites them.

use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, GenericParam, Generics, Ident, Lifetime, Macro, PathArguments, PathSegment,
    Token, Type, TypeImplTrait, TypeReference, parse_quote,
};

/// What occurs anywhere in a type.
#[derive(Default)]
pub(crate) struct Contents {
    /// A reference or a lifetime, even if that is `'static`.
    pub has_lifetime: bool,
    /// One that is not `'static`.
    pub has_borrow: bool,
    pub has_impl: bool,
    names: Vec<Ident>,
}

impl Contents {
    pub fn of(ty: &Type) -> Self {
        let mut contents = Self::default();
        contents.visit_type(ty);
        contents
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.names.iter().any(|found| found == name)
    }

    /// Whether the type depends on an `impl Trait`, or on a type or constant among `generics`.
    pub fn is_generic(&self, generics: &Generics) -> bool {
        self.has_impl || parameter_names(generics).any(|name| self.names.contains(name))
    }
}

impl<'ast> Visit<'ast> for Contents {
    fn visit_ident(&mut self, ident: &'ast Ident) {
        self.names.push(ident.clone());
    }

    fn visit_lifetime(&mut self, lifetime: &'ast Lifetime) {
        self.has_lifetime = true;
        self.has_borrow |= lifetime.ident != "static";
    }

    fn visit_type_reference(&mut self, reference: &'ast TypeReference) {
        self.has_lifetime = true;
        self.has_borrow |= reference.lifetime.is_none();
        visit::visit_type_reference(self, reference);
    }

    fn visit_type_impl_trait(&mut self, opaque: &'ast TypeImplTrait) {
        self.has_impl = true;
        visit::visit_type_impl_trait(self, opaque);
    }

    /// A macro that gives a type most likely takes types and lifetimes.
    fn visit_macro(&mut self, call: &'ast Macro) {
        let arguments =
            call.parse_body_with(Punctuated::<GenericArgument, Token![,]>::parse_terminated);
        for argument in arguments.unwrap_or_default() {
            self.visit_generic_argument(&argument);
        }
    }
}

/// Returns the names of the types and constants among `generics`.
pub(crate) fn parameter_names(generics: &Generics) -> impl Iterator<Item = &Ident> {
    generics
        .params
        .iter()
        .filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(&parameter.ident),
            GenericParam::Const(parameter) => Some(&parameter.ident),
            GenericParam::Lifetime(_) => None,
        })
}

/// Returns a type that can stand in an expression: each `impl Trait` is left to inference.
pub(crate) fn inferring_impl(ty: &Type) -> Type {
    struct InferImpl;

    impl VisitMut for InferImpl {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::ImplTrait(_) => *ty = parse_quote!(_),
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }

    let mut ty = ty.clone();
    InferImpl.visit_type_mut(&mut ty);
    ty
}

pub(crate) fn replace_self_type(ty: &Type, replacement: &Ident) -> Type {
    struct ReplaceSelf<'a>(&'a Ident);

    impl VisitMut for ReplaceSelf<'_> {
        fn visit_ident_mut(&mut self, ident: &mut Ident) {
            if ident == "Self" {
                ident.clone_from(self.0);
            }
        }
    }

    let mut ty = ty.clone();
    ReplaceSelf(replacement).visit_type_mut(&mut ty);
    ty
}

/// Returns the type itself, which `macro_rules` wraps in a group.
pub(crate) fn ungroup(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungroup(&group.elem),
        Type::Paren(paren) => ungroup(&paren.elem),
        other => other,
    }
}

pub(crate) fn last_segment(ty: &Type) -> Option<&PathSegment> {
    match ungroup(ty) {
        Type::Path(path) => path.path.segments.last(),
        _ => None,
    }
}

/// Returns what stands in the segment's angle brackets.
pub(crate) fn arguments(segment: &PathSegment) -> Vec<&GenericArgument> {
    match &segment.arguments {
        PathArguments::AngleBracketed(arguments) => arguments.args.iter().collect(),
        _ => Vec::new(),
    }
}

pub(crate) fn reference(ty: &Type) -> Option<&TypeReference> {
    match ungroup(ty) {
        Type::Reference(reference) => Some(reference),
        _ => None,
    }
}

pub(crate) fn is_mutable_reference(ty: &Type) -> bool {
    reference(ty).is_some_and(|reference| reference.mutability.is_some())
}

/// Returns the type inside any `&'static`, `Arc` and `Box`.
pub(crate) fn bare(ty: &Type) -> &Type {
    if let Some(reference) = reference(ty) {
        return bare(&reference.elem);
    }
    if let Some(segment) = last_segment(ty)
        && (segment.ident == "Arc" || segment.ident == "Box")
        && let [GenericArgument::Type(inner)] = arguments(segment)[..]
    {
        return bare(inner);
    }
    ungroup(ty)
}
