//! Writes the block again, with the stages of a call around the body of each tracked method.
//!
//! The body stays in its method and is written once. Whether a test is there to record the call or
//! not, it runs just when and as it would without the attribute.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::token::SelfValue;
use syn::{Attribute, Expr, Generics, Type, TypeParamBound, parse_quote};

use super::conversions::Conversions;
use super::model::{Block, Item};
use crate::call::roles::{Closes, Method};
use crate::call::signature::Style;
use crate::call::stages::{CallParts, Stages};
use crate::function::{Body, Function, cfgs, is_built_in, is_named, parameters};
use crate::tokens::{self, generated_at, local};
use crate::types::Contents;

pub(super) fn block(block: &Block) -> TokenStream {
    let mut generics = block.header.generics.clone();
    if block.instance.is_some() && !generics.params.is_empty() {
        // The `instance` of a proxy's manager is found through `Any`.
        let self_type = &block.header.self_type;
        let bound = parse_quote!(#self_type: 'static);
        generics.make_where_clause().predicates.push(bound);
    }
    rewritten(block, &TokenStream::new(), &generics, |method| {
        tracked(block, method).unwrap_or_else(|| as_written(&method.function))
    })
}

/// Lets async-trait expand first. What it makes of an `async fn` can then track its caller.
pub(super) fn move_to_the_end(block: &Block, arguments: &TokenStream) -> TokenStream {
    let library = &block.library;
    let ours = quote!(#[#library::track(@ #arguments)]);
    rewritten(block, &ours, &block.header.generics, |method| {
        as_written(&method.function)
    })
}

fn rewritten(
    block: &Block,
    last_attribute: &TokenStream,
    generics: &Generics,
    write: impl Fn(&Method) -> TokenStream,
) -> TokenStream {
    let header = &block.header;
    let attrs = &header.attrs;
    let vis = &header.vis;
    let unsafety = &header.unsafety;
    let impl_token = &header.impl_token;
    let trait_for = header.trait_.as_ref().map(|path| quote!(#path for));
    let self_type = &header.self_type;
    let where_clause = &generics.where_clause;
    let mut tokens = quote! {
        #(#attrs)*
        #last_attribute
        #vis #unsafety #impl_token #generics #trait_for #self_type #where_clause
    };
    block.brace.surround(&mut tokens, |tokens| {
        for item in &block.items {
            match item {
                Item::Function(method) => tokens.extend(write(method)),
                Item::Verbatim(verbatim) => verbatim.to_tokens(tokens),
            }
        }
    });
    tokens
}

fn as_written(
    Function {
        attrs,
        vis,
        sig,
        body,
    }: &Function,
) -> TokenStream {
    let body = match body {
        Some(body) => body.around(body.statements.clone()),
        None => quote!(;),
    };
    quote!(#(#attrs)* #vis #sig #body)
}

/// Returns `None` for a function that is to stay as it is.
fn tracked(block: &Block, method: &Method) -> Option<TokenStream> {
    if method.roles.is_empty() {
        return None;
    }
    let library = &block.library;
    let private = quote!(#library::__private);
    let id = block.id.as_ref()?;
    let expansion = Expansion {
        block,
        method,
        stages: Stages::new(
            method,
            private.clone(),
            id.to_token_stream(),
            &block.header.generics,
        ),
        private,
        id,
        this: &method.function.sig.receiver()?.self_token,
    };
    Some(expansion.method(method.function.body.as_ref()?))
}

struct Expansion<'a> {
    block: &'a Block,
    method: &'a Method,
    stages: Stages<'a>,
    private: TokenStream,
    id: &'a Type,
    this: &'a SelfValue,
}

impl Expansion<'_> {
    fn method(&self, body: &Body) -> TokenStream {
        let Function { attrs, vis, .. } = &self.method.function;
        let mut attrs = attrs.clone();
        let mut sig = self.stages.sig.clone();
        let mut value = self.value(body);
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
        let statements = body.around(quote! {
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
    fn value(&self, body: &Body) -> TokenStream {
        let stages = &self.stages;
        let future = match &stages.returns.style {
            Style::Sync => return self.sync_value(),
            Style::AsyncFn => self.lazy_future(),
            // A future that does not borrow `self` as it is written must not come to.
            _ if stages.returns.is_eager || !tokens::mentions(body, "self") => self.eager_future(),
            _ if is_only_a_future(body) => self.lazy_future(),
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
            private,
            id,
            stages,
            ..
        } = self;
        let [call, ids, kept_ids, built] = ["call", "ids", "kept_ids", "built"].map(local);
        let route = self.route(&quote!(#kept_ids = #ids;));
        let body = stages.body();
        let build = stages.with_captures(quote!(#call.call_now(#kept_ids, || #body)));
        let begin = quote! {
            let mut #kept_ids = #private::Ids::<#id>::NONE;
            #route
            let #built = #build;
        };
        let statements = stages.of_eager_future(&begin, &self.stop());
        quote!({ #statements })
    }

    fn call_parts(&self) -> CallParts {
        CallParts {
            begin: self.route(&self.stages.admit(&self.stop())),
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
        let Conversions { before, after } = Conversions::of(self.method, private);
        quote! {
            #patterns
            #before
            let #method = &#description;
            let mut #call = #private::Tracked::<#id>::UNTOUCHED;
            if #method.may_matter() {
                let mut #ids = #known_ids;
                #call = #private::Tracked::new(#method, #caller, &#receiver, #owner, &mut #ids);
                #then
            }
            #after
        }
    }

    fn description(&self) -> TokenStream {
        let private = &self.private;
        let roles = self.stages.description();
        let has_owner = self.owner_expression().is_some();
        let mut closes_in_block = Vec::new();
        for method in self.block.methods() {
            if method.roles.closes.as_ref().is_some_and(Closes::is_final) {
                closes_in_block.push(method.function.sig.ident.to_string());
            }
        }
        quote! {
            #private::TrackedMethod {
                roles: #roles,
                has_owner: #has_owner,
                closes_in_block: &[#(#closes_in_block),*],
            }
        }
    }

    fn receiver(&self) -> TokenStream {
        let Self { private, this, .. } = self;
        // The reference is coerced through whatever pointer `self` is.
        let Some(instance) = &self.block.instance else {
            return quote!(#private::Receiver::new::<Self>(&#this));
        };
        let [any, handle] = ["any", "handle"].map(local);
        let instance = tokens::replace_self(instance.to_token_stream(), &handle);
        quote! {
            #private::Receiver::of_handle::<Self>(&#this, |#any| {
                let #handle = #any.downcast_ref::<Self>()?;
                ::core::option::Option::Some(#private::Place::of(
                    #private::Follow::new(#private::Follow::new(&(#instance)).pointee()).pointee(),
                ))
            })
        }
    }

    fn owner_expression(&self) -> Option<&Expr> {
        self.method.roles.creates.as_ref()?.owner.as_ref()
    }

    /// Returns a function that gives the text in which the owner's name may be.
    fn owner(&self) -> TokenStream {
        let Some(owner) = self.owner_expression() else {
            return quote!(::std::string::String::new);
        };
        let private = tokens::locate(&self.private, owner.span());
        quote_spanned!(generated_at(owner.span())=> || #private::TextOf::new(&(#owner)).text())
    }

    fn stop(&self) -> TokenStream {
        let private = &self.private;
        let [error, refused] = ["error", "refused"].map(local);
        let fail = self.stages.fail();
        let output = &self.stages.returns.output;
        let after_refusal = if Contents::of(output).has_impl || matches!(output, Type::Never(_)) {
            quote!(#refused.stop_caller())
        } else {
            quote!(return #private::StandIn::<#output>::NEW.after(#refused))
        };
        quote! {
            match #error {
                #private::Stopped::Refused(#refused) => #after_refusal,
                #private::Stopped::Injected(#error) => { #fail }
            }
        }
    }

    /// Only the compiler knows whether the type is `Clone`. It prints equal errors once.
    fn refuse_clone(&self) -> Option<TokenStream> {
        if self.block.instance.is_some() {
            return None;
        }
        let at = self.block.header.self_type.span();
        let private = tokens::locate(&self.private, at);
        Some(quote_spanned!(generated_at(at)=> #private::Cloneable::<Self>::NEW.refuse();))
    }
}

/// tracing's attribute looks for the async block in a function that returns one.
fn accepts_any_function(attr: &Attribute) -> bool {
    is_built_in(attr) || is_named(attr, "instrument")
}

/// Whether the body is an async block, boxed or not, and so does nothing until that is polled.
fn is_only_a_future(body: &Body) -> bool {
    match syn::parse2(body.statements.clone()) {
        Ok(Expr::Async(_)) => true,
        Ok(Expr::Call(call)) => {
            tokens::mentions(&call.func, "Box") && matches!(call.args.first(), Some(Expr::Async(_)))
        }
        Ok(Expr::MethodCall(call)) => {
            let is_boxing = call.method == "boxed" || call.method == "boxed_local";
            is_boxing && matches!(*call.receiver, Expr::Async(_))
        }
        _ => false,
    }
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
