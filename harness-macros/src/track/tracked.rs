//! Puts the stages of a call around the body of a method with roles.
//!
//! The body stays in its method and is written once. Whether a test is there to record the call or
//! not, it runs just when and as it would without the attribute.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::token::SelfValue;
use syn::{Attribute, Type, TypeParamBound, parse_quote};

use super::conversions::Conversions;
use super::model::Block;
use super::{declaration, exists};
use crate::call::roles::Method;
use crate::call::signature::Style;
use crate::call::stages::{CallParts, Stages};
use crate::function::{Body, Function, cfgs, is_built_in, is_named, parameters};
use crate::tokens::{self, generated_at, local};

/// Returns `None` for a method whose calls are not recorded.
pub(super) fn expand(block: &Block, method: &Method) -> Option<TokenStream> {
    if !method.roles.concern_sessions() {
        return None;
    }
    let private = block.private();
    let id = block.id.as_ref()?;
    let receiver = method
        .function
        .sig
        .receiver()
        .filter(|_| !block.is_functions());
    let expansion = Expansion {
        block,
        method,
        stages: Stages::new(
            method,
            private.clone(),
            id.to_token_stream(),
            &block.generics,
        ),
        private,
        id,
        this: receiver.map(|receiver| &receiver.self_token),
        body: method.function.body.as_ref()?,
    };
    Some(expansion.method())
}

struct Expansion<'a> {
    block: &'a Block,
    method: &'a Method,
    stages: Stages<'a>,
    private: TokenStream,
    id: &'a Type,
    /// `None` if the manager is no value.
    this: Option<&'a SelfValue>,
    body: &'a Body,
}

impl Expansion<'_> {
    fn method(&self) -> TokenStream {
        let Function { attrs, vis, .. } = &self.method.function;
        let mut attrs = attrs.clone();
        let mut sig = self.stages.sig.clone();
        let mut value = self.value();
        let mut span = generated_at(sig.ident.span());

        // `#[track_caller]` does nothing on an `async fn`. But another macro may need it to be one,
        // and then the method's own line has to do.
        if sig.asyncness.is_some() && !attrs.iter().all(accepts_any_function) {
            value = quote!(#value.await);
            span = sig.ident.span();
        } else {
            if sig.asyncness.take().is_some() {
                let output = &self.stages.returns.output;
                sig.output = parse_quote!(-> impl ::core::future::Future<Output = #output>);
            }
            attrs.retain(|attr| !attr.path().is_ident("track_caller"));
            attrs.push(parse_quote!(#[track_caller]));
        }

        let caller = local("caller");
        let location = quote_spanned!(span=> ::core::panic::Location::caller());
        let refuse_clone = self.refuse_clone();
        // Nothing can stand beside a function that is in an `impl` block.
        let declaration = match self.block.outer {
            Some(_) => None,
            None => declaration::expand(self.block),
        };
        let statements = self.body.around(quote! {
            #declaration
            #refuse_clone
            let #caller = ::core::option::Option::Some(#location);
            #value
        });
        quote! {
            #[allow(
                clippy::future_not_send,
                clippy::manual_async_fn,
                clippy::used_underscore_binding,
            )]
            #(#attrs)*
            #vis #sig #statements
        }
    }

    /// Returns an expression for the method's result, or for its future.
    fn value(&self) -> TokenStream {
        let Self { stages, body, .. } = self;
        let future = match &stages.returns.style {
            Style::Sync => return self.sync_value(),
            Style::AsyncFn => self.lazy_future(),
            // A future that does not borrow `self` as it is written must not come to.
            _ if stages.returns.is_eager || !tokens::mentions(body, "self") => self.eager_future(),
            _ if body.is_only_a_future() => self.lazy_future(),
            _ => self.eager_future(),
        };
        let must_be_boxed = match &stages.returns.style {
            Style::Opaque(bounds) => tokens::mentions(quote!(#(#bounds)*), "Unpin"),
            style => matches!(style, Style::Boxed),
        };
        if must_be_boxed {
            quote!(::std::boxed::Box::pin(#future))
        } else {
            future
        }
    }

    fn sync_value(&self) -> TokenStream {
        let private = &self.private;
        let mut parts = self.call_parts();
        if self.method.roles.lists.is_none() || !is_opaque_iterator(&self.stages.returns.output) {
            let statements = self.stages.of_sync_method(parts);
            return quote!({ #statements });
        }
        // Only a collection can be cut down.
        let body = &parts.value;
        parts.value = quote!(::std::vec::Vec::from_iter(#private::call(|| #body)));
        let statements = self.stages.of_sync_method(parts);
        quote!(::core::iter::IntoIterator::into_iter({ #statements }))
    }

    fn lazy_future(&self) -> TokenStream {
        let stages = &self.stages;
        // An `async fn` keeps the arguments that it does not use, such as guards, until it ends.
        let mut keep_arguments = TokenStream::new();
        if matches!(stages.returns.style, Style::AsyncFn) {
            for (parameter, name) in parameters(&stages.sig).zip(&stages.names) {
                let cfgs = cfgs(&parameter.attrs);
                keep_arguments.extend(quote!(#cfgs let _ = &#name;));
            }
        }
        let statements = stages.of_future(self.call_parts());
        quote!(async move { #keep_arguments #statements })
    }

    fn eager_future(&self) -> TokenStream {
        let Self {
            private, stages, ..
        } = self;
        let [call, ids, kept_ids, built] = ["call", "ids", "kept_ids", "built"].map(local);
        let route = self.route(&quote!(#kept_ids = #ids;));
        let body = stages.body();
        let build = stages
            .with_captures(quote!(#private::EagerCall::new(#call, #kept_ids).call_now(|| #body)));
        let begin = quote! {
            let mut #kept_ids = #private::Ids::NONE;
            #route
            let #built = #build;
        };
        let statements = stages.of_eager_future(&begin, &self.stages.stand_in_or_fail());
        quote!({ #statements })
    }

    fn call_parts(&self) -> CallParts {
        CallParts {
            begin: self.route(&self.stages.admit(&self.stages.stand_in_or_fail())),
            value: self.stages.body().to_token_stream(),
        }
    }

    /// Returns the statements that bind `call`. If that may matter to a test, `then` gets `ids`.
    fn route(&self, then: &TokenStream) -> TokenStream {
        let Self {
            private,
            id,
            stages,
            ..
        } = self;
        let [call, ids, method, caller] = ["call", "ids", "method", "caller"].map(local);
        let patterns = &stages.patterns;
        let description = self.description();
        let known_ids = stages.known_ids();
        let receiver = self.receiver();
        let owner = self.owner();
        let ask_exists = self
            .this
            .map(|this| exists::ask_exists(self.block, self.method, this));
        let Conversions { before, after } = Conversions::of(self.method, private);
        quote! {
            #patterns
            #before
            let #method = #description;
            let mut #call;
            if #private::Call::may_matter() {
                let mut #ids = #known_ids;
                #call = #private::Call::tracked::<#id>(#method, #caller, &#receiver, #owner, &#ids);
                #ask_exists
                #then
            } else {
                #call = #private::Call::early(#method, &#receiver);
            }
            #after
        }
    }

    fn description(&self) -> TokenStream {
        let private = &self.private;
        let block = declaration::static_name(self.block);
        let access = declaration::access_in_method(self.block);
        let lines = declaration::lines(
            private,
            self.stages.sig.fn_token.span,
            self.body.brace.span.close(),
        );
        let closes = self.method.roles.closes.as_ref();
        let takes_only_an_id =
            closes.is_some_and(|closes| closes.id.is_none()) && self.stages.names.len() == 1;
        self.stages.description(&quote! {
            Track(#private::Tracked {
                block: &#block,
                access: #access,
                lines: #lines,
                takes_only_an_id: #takes_only_an_id,
            })
        })
    }

    fn receiver(&self) -> TokenStream {
        let private = &self.private;
        let Some(this) = self.this else {
            let name = declaration::full_name_in_method(self.block);
            return quote!(#private::Receiver::of_function(#name));
        };
        let handle = local("handle");
        let shared = tokens::option(self.block.shared_by(&handle));
        // The reference is coerced through whatever pointer `self` is.
        quote!({
            let #handle: &Self = &#this;
            #private::Receiver::new(#handle, #shared)
        })
    }

    /// Returns a function that gives the text in which the owner's name may be.
    fn owner(&self) -> TokenStream {
        let Some(owner) = self
            .method
            .roles
            .creates
            .as_ref()
            .and_then(|creates| creates.owner.as_ref())
        else {
            return quote!(|| ::core::option::Option::None);
        };
        let private = tokens::locate(&self.private, owner.span());
        quote_spanned! {generated_at(owner.span())=>
            || ::core::option::Option::Some(#private::TextOf::new(&(#owner)).text())
        }
    }

    /// Only the compiler knows whether the type is `Clone`. It prints equal errors once.
    fn refuse_clone(&self) -> Option<TokenStream> {
        if self.block.instance.is_some() || self.this.is_none() {
            return None;
        }
        let at = self.block.outer.as_ref()?.header.self_type.span();
        let private = tokens::locate(&self.private, at);
        Some(quote_spanned!(generated_at(at)=> #private::Cloneable::<Self>::NEW.refuse();))
    }
}

/// tracing's attribute looks for the async block in a function that returns one.
fn accepts_any_function(attr: &Attribute) -> bool {
    is_built_in(attr) || is_named(attr, "instrument")
}

/// Whether the type is `impl Iterator`, or one of its kin.
fn is_opaque_iterator(ty: &Type) -> bool {
    let Type::ImplTrait(opaque) = ty else {
        return false;
    };
    opaque.bounds.iter().any(|bound| match bound {
        TypeParamBound::Trait(bound) => {
            let name = bound.path.segments.last();
            name.is_some_and(|name| name.ident.to_string().ends_with("Iterator"))
        }
        _ => false,
    })
}
