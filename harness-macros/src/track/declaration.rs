//! The static that describes a tracked manager to the library, which collects them at link time.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, GenericParam, Generics, Ident, Type, parse_quote};

use super::callbacks;
use super::model::{Block, Impl};
use crate::fixture::build::{self, SharedFixture};
use crate::tokens::{self, generated_at, local};
use crate::types::{self, Contents};

/// Returns the items that stand beside the block, or inside the function.
pub(super) fn expand(block: &Block) -> Option<TokenStream> {
    let private = block.private();
    let id = block.id.as_ref()?;
    let static_name = static_name(block);
    let name = name(block);
    let subject = subject(block);
    let id_type =
        is_fixed(block, id).then(|| block.outside(quote!(::core::any::TypeId::of::<#id>)));
    let id_type = tokens::option(id_type);
    let closes = block.closes.iter().map(Ident::to_string);
    let Block {
        is_own_kind,
        allow_strays,
        ..
    } = block;
    let ends_on_drop = block.ends_on_drop.is_some();
    let shared = tokens::option(
        block
            .shared
            .as_ref()
            .map(|shared| shared_fixture(block, shared)),
    );
    let lines = lines_of(block)?;

    let access_function = access_function(block);
    let mut access = tokens::option(None::<Ident>);
    if access_function.is_some() && !block.is_generic() {
        access = access_in_method(block);
    }
    let lints = allowed_lints();
    Some(quote! {
        #lints
        static #static_name: #private::Block = #private::Block {
            name: #name,
            subject: #private::Subject::#subject,
            id: #id_type,
            closes: &[#(#closes),*],
            is_own_kind: #is_own_kind,
            ends_on_drop: #ends_on_drop,
            allow_strays: #allow_strays,
            shared: #shared,
            access: #access,
            lines: #lines,
        };
        #private::submit! { #private::Registered(&#static_name) }
        #access_function
    })
}

/// The user's own expressions and signatures dictate this code.
fn allowed_lints() -> TokenStream {
    quote!(#[allow(dead_code, deprecated, unused_imports, unused_mut, unused_variables, clippy::all, clippy::pedantic, clippy::nursery)])
}

pub(super) fn static_name(block: &Block) -> Ident {
    format_ident!("SESSION_TEST_BLOCK_{:X}", block.hash)
}

fn access_name(block: &Block) -> Ident {
    format_ident!("session_test_access_{:x}", block.hash)
}

/// Returns how reports name the manager.
fn name(block: &Block) -> TokenStream {
    let Some(outer) = &block.outer else {
        return quote!(::core::module_path!());
    };
    let self_type = &outer.header.self_type;
    match types::last_segment(self_type) {
        Some(segment) => segment.ident.to_string().to_token_stream(),
        None => self_type.to_token_stream().to_string().to_token_stream(),
    }
}

/// Returns the full name of the manager's type or module, as a method can write it.
pub(super) fn full_name_in_method(block: &Block) -> TokenStream {
    if block.outer.is_none() {
        quote!(::core::module_path!())
    } else if block.is_functions() && block.is_generic() {
        let name = name(block);
        quote!(::core::concat!(::core::module_path!(), "::", #name))
    } else {
        quote!(::core::any::type_name::<Self>())
    }
}

/// Returns the variant of the library's `Subject`.
fn subject(block: &Block) -> TokenStream {
    let full_name = block.outside(full_name_in_method(block));
    if block.is_functions() {
        quote!(Functions(|| #full_name))
    } else if block.is_generic() {
        quote!(Generic)
    } else {
        quote!(Type(|| #full_name))
    }
}

/// Whether the type is the same in every call, and can be written in a static.
fn is_fixed(block: &Block, ty: &Type) -> bool {
    let contents = Contents::of(ty);
    let varies_by_self = contents.has_name("Self") && (block.outer.is_none() || block.is_generic());
    let varies_by_function = block.outer.is_none()
        && block
            .methods()
            .any(|method| contents.is_generic(&method.function.sig.generics));
    !varies_by_self
        && !varies_by_function
        && !contents.is_generic(&block.generics)
        && block.can_name_outside(ty)
}

fn lines_of(block: &Block) -> Option<TokenStream> {
    let brace = match &block.outer {
        Some(outer) => outer.brace,
        None => block.methods().next()?.function.body.as_ref()?.brace,
    };
    Some(lines(
        &block.private(),
        brace.span.open(),
        brace.span.close(),
    ))
}

/// Returns the library's `Lines`.
pub(super) fn lines(private: &TokenStream, first: Span, last: Span) -> TokenStream {
    let file = quote_spanned!(first=> ::core::file!());
    let [first, last] = [first, last].map(|span| quote_spanned!(span=> ::core::line!()));
    quote!(#private::Lines { file: #file, first: #first, last: #last })
}

/// Returns the block's generics. The library finds a handle or a shared manager through `Any`, so
/// those must be `'static`.
pub(super) fn generics(block: &Block) -> Generics {
    let mut generics = block.generics.clone();
    if let Some(outer) = &block.outer
        && is_made_static(block)
    {
        let self_type = &outer.header.self_type;
        generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(#self_type: 'static));
    }
    generics
}

fn is_made_static(block: &Block) -> bool {
    (block.instance.is_some() || block.shared.is_some()) && !block.generics.params.is_empty()
}

/// Whether the library can find the manager in an `Any`, and call it.
fn is_within_reach(block: &Block, outer: &Impl) -> bool {
    let self_type = &outer.header.self_type;
    let is_unsized = matches!(
        types::ungroup(self_type),
        Type::TraitObject(_) | Type::Slice(_)
    );
    let has_elided_lifetime =
        Contents::of(self_type).has_borrow && block.generics.lifetimes().next().is_none();
    let is_static = |parameter: &GenericParam| {
        let name = match parameter {
            GenericParam::Type(parameter) if is_bound_static(&block.generics, &parameter.ident) => {
                return true;
            }
            GenericParam::Type(parameter) => &parameter.ident,
            GenericParam::Lifetime(parameter) => &parameter.lifetime.ident,
            GenericParam::Const(_) => return true,
        };
        is_made_static(block) && tokens::mentions(self_type, &name.to_string())
    };
    !is_unsized && !has_elided_lifetime && block.generics.params.iter().all(is_static)
}

fn is_bound_static(generics: &Generics, name: &Ident) -> bool {
    let mut bounds = Vec::new();
    for parameter in generics
        .type_params()
        .filter(|parameter| parameter.ident == *name)
    {
        bounds.extend(&parameter.bounds);
    }
    for predicate in generics
        .where_clause
        .iter()
        .flat_map(|clause| &clause.predicates)
    {
        if let syn::WherePredicate::Type(predicate) = predicate
            && *name == predicate.bounded_ty.to_token_stream().to_string()
        {
            bounds.extend(&predicate.bounds);
        }
    }
    bounds.iter().any(|bound| match bound {
        syn::TypeParamBound::Lifetime(lifetime) => lifetime.ident == "static",
        syn::TypeParamBound::Trait(bound) => bound
            .path
            .segments
            .last()
            .is_some_and(|last| last.ident == "Any"),
        _ => false,
    })
}

/// Whether a function's `Access` can be written only in its body, as it needs `Self` or its generics.
fn stays_in_function(block: &Block) -> bool {
    let is_fixed = block.id.as_ref().is_some_and(|id| is_fixed(block, id));
    block.outer.is_none() && (!is_fixed || tokens::mentions(&block.cleanup, "Self"))
}

fn has_access_function(block: &Block) -> bool {
    match &block.outer {
        Some(outer) => {
            is_within_reach(block, outer) && block.id.iter().all(|id| block.can_name_outside(id))
        }
        None => !stays_in_function(block),
    }
}

/// Returns the function that gives the library's `Access`, with the block's generics.
fn access_function(block: &Block) -> Option<TokenStream> {
    if !has_access_function(block) {
        return None;
    }
    let private = block.private();
    let name = access_name(block);
    let generics = generics(block);
    let (parameters, _, where_clause) = generics.split_for_impl();
    let access = callbacks::access(block);
    let lints = allowed_lints();
    Some(block.outside(quote! {
        #lints
        const fn #name #parameters() -> &'static #private::Access #where_clause {
            const { &#access }
        }
    }))
}

/// Returns a constant expression for the `Option` of a reference to the `Access`.
pub(super) fn access_in_method(block: &Block) -> TokenStream {
    if stays_in_function(block) {
        let access = callbacks::access(block);
        return tokens::option(Some(quote!(&#access)));
    }
    let name = access_name(block);
    let parameters = types::parameter_names(&block.generics);
    tokens::option(has_access_function(block).then(|| quote!(#name::<#(#parameters),*>())))
}

/// Returns the function that gives the fixture whose value is a pointer to the shared manager.
fn shared_fixture(block: &Block, shared: &Expr) -> TokenStream {
    let private = block.private();
    let static_name = static_name(block);
    let [value, pointer, get_value] = ["value", "pointer", "get_value"].map(local);
    let fixture = SharedFixture {
        name: name(block),
        fixture: None,
        parameters: Vec::new(),
        parameter_trait: quote!(SharedParameter),
        start: quote!(|#get_value| #private::start_global(&#static_name, #get_value)),
        runtime: false,
        slots: None,
        codec: None,
    };
    // A static cannot be moved, so its name can only mean a reference to it.
    let expression = match shared {
        Expr::Path(_) => block.outside(quote!(&#shared)),
        _ => block.outside(shared),
    };
    let check = require_manager(block, &quote!(&#value), shared.span());
    let levels = build::levels(&private, &quote!(#value));
    let located = tokens::locate(&private, shared.span());
    let new_pointer = quote_spanned! {generated_at(shared.span())=>
        #located::Pointer::started(#value, |#value| #levels)
    };
    let statements = fixture.expand(&block.library, |_| {
        quote! {
            let #value = #expression;
            #check
            let #pointer = #new_pointer;
            #private::erase(#pointer)
        }
    });
    quote!(|| { #statements })
}

/// Returns the statements that make it a compile error if `value` does not lead to the manager.
fn require_manager(block: &Block, value: &TokenStream, at: Span) -> Option<TokenStream> {
    if block.is_generic() {
        return None;
    }
    let manager = &block.outer.as_ref()?.header.self_type;
    let private = tokens::locate(&block.private(), at);
    let (follow, levels) = build::follow(&private, value);
    Some(quote_spanned! {generated_at(at)=>
        {
            #follow
            let session_test_search = #private::Missing;
            #(let session_test_search = #private::Seek::<#manager, _>::at(&#levels).or(session_test_search);)*
            #private::require_manager::<#manager, _>(session_test_search);
        }
    })
}
