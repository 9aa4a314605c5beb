//! A method of the proxy: the manager's call or the user's body, between the steps of a `Call`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, FnArg, Ident, Pat, PatIdent, ReturnType, Signature, Type, Visibility, parse_quote};

use super::forward;
use super::model::{Block, Method, cfgs};
use super::signature::{self, Returns, Style, parameters};
use crate::function::is_named;
use crate::tokens::{self, generated_at, inferring_impl, local};

pub(super) fn expand(block: &Block, method: &Method) -> TokenStream {
    let function = &method.function;
    let expansion = Expansion::new(block, method);
    let (sig, statements) = match (function.sig.receiver(), &function.body) {
        (None, Some(body)) => (function.sig.clone(), body.statements.clone()),
        (None, None) => {
            let (call, awaiting) = (
                forward::call(block, &function.sig, None, &expansion.names),
                function.sig.asyncness.map(|_| quote!(.await)),
            );
            (expansion.sig, quote!(#call #awaiting))
        }
        (Some(receiver), _) => expansion.method(&receiver.self_token),
    };
    // Never private: a caller that could not see it would reach the manager's through `Deref`, unrecorded.
    let vis = match &function.vis {
        Visibility::Inherited if block.trait_.is_none() => quote!(pub),
        given => given.to_token_stream(),
    };
    let attrs = function.attrs.iter().filter(|attr| !attr.path().is_ident("track_caller"));
    let track_caller = sig.asyncness.is_none().then(|| quote!(#[track_caller]));
    quote!(#(#attrs)* #track_caller #vis #sig { #statements })
}

/// Lets `inject!` find the method.
pub(super) fn lookup(block: &Block, method: &Method) -> Option<TokenStream> {
    let sig = &method.function.sig;
    sig.receiver()?;
    let (private, proxy, cfgs, name) =
        (block.private(), &block.proxy, cfgs(&method.function.attrs), sig.ident.to_string());
    let block_hash = block.trait_.as_ref().map(|path| path.to_token_stream().to_string());
    let block_hash = block_hash.map_or_else(|| quote!(0), |path| quote!(#private::name_hash(#path)));
    let error = failure_shape(block, sig).map_or_else(
        || quote!(::core::option::Option::None),
        |shape| {
            // Outside the trait's own block, `Self::Error` has to say which trait it means.
            let shape = tokens::rewrite(shape, &|trees| match (trees, &block.trait_) {
                ([this, colon, ..], Some(path)) if tokens::is_ident(this, "Self") && tokens::is_punct(colon, ':') => {
                    Some((1, quote!(<Self as #path>)))
                }
                _ => None,
            });
            quote!(#private::Shape::<#shape>::NEW.error_type())
        },
    );
    Some(quote! {
        #cfgs
        impl #private::Declares<{ #private::name_hash(#name) }, { #block_hash }> for #proxy {
            fn method() -> #private::Method {
                #private::Method { name: #name, error: #error }
            }
        }
    })
}

fn failure_shape(block: &Block, sig: &Signature) -> Option<Type> {
    let shape = Returns::of(sig).failure_shape(&[&sig.generics, &block.generics])?;
    (block.generics.params.is_empty() || !tokens::mentions(&shape, "Self")).then_some(shape)
}

struct Expansion<'a> {
    block: &'a Block,
    method: &'a Method,
    private: TokenStream,
    returns: Returns,
    /// The user's signature, with a plain name for each parameter.
    sig: Signature,
    names: Vec<Ident>,
    /// Binds the patterns that gave way to names.
    patterns: TokenStream,
}

impl<'a> Expansion<'a> {
    fn new(block: &'a Block, method: &'a Method) -> Self {
        let (mut sig, mut names, mut patterns) = (method.function.sig.clone(), Vec::new(), TokenStream::new());
        for (index, input) in sig.inputs.iter_mut().enumerate() {
            let FnArg::Typed(parameter) = input else { continue };
            let has_body = method.function.body.is_some();
            match &mut *parameter.pat {
                Pat::Ident(PatIdent { ident, by_ref: None, subpat: None, mutability, .. })
                    if has_body || !is_unused(ident, method) =>
                {
                    mutability.take_if(|_| !has_body);
                    names.push(ident.clone());
                }
                pattern => {
                    let name = local(&format!("argument_{index}"));
                    patterns.extend(has_body.then(|| quote!(let #pattern = #name;)));
                    *pattern = parse_quote!(#name);
                    names.push(name);
                }
            }
        }
        Self { block, method, private: block.private(), returns: Returns::of(&sig), sig, names, patterns }
    }

    fn method(&self, this: &syn::token::SelfValue) -> (Signature, TokenStream) {
        let (private, handle, caller, mut sig) = (&self.private, local("handle"), local("caller"), self.sig.clone());
        // async-trait turns the method into a function that cannot track its caller.
        let stays_async = sig.asyncness.is_some() && self.block.attrs.iter().any(|attr| is_named(attr, "async_trait"));
        let location = match stays_async {
            true => quote!(::core::option::Option::None),
            false => quote!(::core::option::Option::Some(::core::panic::Location::caller())),
        };
        let mut prelude = quote!(let #caller = #location;);
        let work = if self.method.roles.creates.as_ref().is_some_and(|creates| creates.shield.is_some()) {
            let (proxy, scope) = (local("proxy"), local("scope"));
            let (copies, borrows) = self.owned_arguments();
            prelude.extend(quote!(let #proxy = ::core::clone::Clone::clone(#this); let #scope = ::core::clone::Clone::clone(#proxy.session_test_handle.scope()); #copies));
            let steps = tokens::replace_self(self.steps(&self.ids(), &self.inner()), &proxy);
            quote!(#private::Shield::new(#scope, async move { let #proxy = &#proxy; let #handle = &#proxy.session_test_handle; #borrows #steps }))
        } else if self.returns.is_detached() {
            let (early, future, ids, value) = (local("early"), local("future"), self.ids(), self.value());
            let (name, claim, id) = (sig.ident.to_string(), local("claim"), local("id"));
            prelude.extend(quote! {
                let #handle = ::core::clone::Clone::clone(&#this.session_test_handle);
                #ids
                let #early = #private::Call::new(&#handle, &#name, #caller);
                #early.refuse_foreign(#claim.as_ref());
                #early.refuse_foreign(#id.as_ref());
                ::core::mem::drop(#early);
                let #future = #value;
            });
            let steps = self.steps(&quote!(let #handle = &#handle;), &future.to_token_stream());
            quote!(async move { #steps })
        } else {
            // A body that takes `self` mutably or by value must not find it borrowed.
            let borrow = match signature::takes_shared_self(&sig) {
                true => quote!(let #handle = &#this.session_test_handle;),
                false => quote!(let #handle = &::core::clone::Clone::clone(&#this.session_test_handle);),
            };
            let (ids, inner) = (self.ids(), self.inner());
            let steps = self.steps(&quote!(#borrow #ids), &inner);
            if self.returns.is_async() { quote!(async move { #steps }) } else { steps }
        };

        let output = &self.returns.output;
        let work = match &self.returns.style {
            _ if stays_async => quote!(#work.await),
            Style::Boxed { .. } => quote!(::std::boxed::Box::pin(#work)),
            // Written here, the `impl` captures every argument's lifetime, in a 2021 crate too.
            Style::Opaque { bounds, detached: false } => {
                sig.output = parse_quote!(-> impl #(#bounds +)* ::core::future::Future<Output = #output>);
                work
            }
            // `#[track_caller]` does nothing on an `async fn`.
            Style::AsyncFn => {
                (sig.asyncness, sig.output) = (None, parse_quote!(-> impl ::core::future::Future<Output = #output>));
                work
            }
            Style::Opaque { detached: true, .. } | Style::Sync => work,
        };
        (sig, quote!(#prelude #work))
    }

    /// For a shielded call: statements that copy the borrowed arguments, and that borrow the copies.
    fn owned_arguments(&self) -> (TokenStream, TokenStream) {
        let borrowed = parameters(&self.sig).zip(&self.names).filter(|(parameter, _)| {
            signature::reference(&parameter.ty)
                .is_some_and(|reference| reference.lifetime.as_ref().is_none_or(|lifetime| lifetime.ident != "static"))
        });
        let statements = borrowed.filter_map(|(parameter, name)| {
            let (ty, span) =
                (inferring_impl(&signature::reference(&parameter.ty)?.elem), generated_at(parameter.ty.span()));
            Some((
                quote_spanned!(span=> let #name = ::std::borrow::ToOwned::to_owned(#name);),
                quote_spanned!(span=> let #name = ::core::borrow::Borrow::<#ty>::borrow(&#name);),
            ))
        });
        statements.unzip()
    }

    /// An `Option` of the id that `reference` points to.
    fn id_of(&self, reference: &TokenStream, at: Span) -> TokenStream {
        let (private, id) = (tokens::locate(&self.private, at), self.block.declared("Id"));
        // Bound first, so that a type that holds no id is blamed at `at`.
        quote_spanned!(generated_at(at)=> match #reference { session_test_holder => #private::IdOf::<#id, _, _>::new(session_test_holder).get() })
    }

    /// `|value| id`, through the user's function if there is one.
    fn id_closure(&self, function: Option<&Expr>, at: Span) -> TokenStream {
        let (private, value) = (&self.private, local("value"));
        let id = match function {
            Some(function) => self.id_of(&quote!(&#private::apply(#value, #function)), function.span()),
            None => self.id_of(&value.to_token_stream(), at),
        };
        quote!(|#value| #id)
    }

    /// Binds the user's patterns, and works out the ids that are known before the call.
    fn ids(&self) -> TokenStream {
        let roles = &self.method.roles;
        let claim = roles.creates.as_ref().and_then(|creates| creates.claims.as_ref()).map(ToTokens::to_token_stream);
        let closed = roles.closes.as_ref().and_then(|closes| {
            closes.id.as_ref().map(ToTokens::to_token_stream).or(self.names.first().map(ToTokens::to_token_stream))
        });
        let id = self.block.declared("Id");
        let statement = |(name, expression): (Ident, Option<TokenStream>)| {
            let value = expression.map_or_else(
                || quote!(::core::option::Option::None),
                |expression| self.id_of(&quote!(&(#expression)), expression.span()),
            );
            quote!(let #name: ::core::option::Option<#id> = #value;)
        };
        let statements = [(local("claim"), claim), (local("id"), closed)].map(statement);
        std::iter::once(self.patterns.clone()).chain(statements).collect()
    }

    /// What the user's body or the manager's method evaluates to, which may be a future.
    fn value(&self) -> TokenStream {
        let (private, handle) = (&self.private, local("handle"));
        let value = match (&self.method.function.body, &self.method.function.sig.output) {
            (None, _) => forward::call(self.block, &self.sig, Some(&quote!(#handle.manager())), &self.names),
            (Some(body), ReturnType::Type(_, future)) if self.returns.is_async() && self.sig.asyncness.is_none() => {
                let future = inferring_impl(future);
                quote!(#private::call::<#future>(|| #body))
            }
            (Some(body), _) => body.to_token_stream(),
        };
        // An argument that the `id` function reads after the call must not be moved into the call.
        let roles = &self.method.roles;
        let functions = [
            roles.creates.as_ref().and_then(|creates| creates.id.as_ref()),
            roles.lists.as_ref().and_then(|(_, id)| id.as_ref()),
        ];
        let is_read = |name: &Ident| functions.iter().flatten().any(|function| reads(function, &name.to_string()));
        let kept = parameters(&self.sig)
            .zip(&self.names)
            .filter(|(parameter, name)| signature::reference(&parameter.ty).is_none() && is_read(name));
        let copies: Vec<_> = kept
            .map(|(syn::PatType { pat, .. }, name)| quote!(let #pat = ::core::clone::Clone::clone(&#name);))
            .collect();
        if copies.is_empty() { value } else { quote!({ #(#copies)* #value }) }
    }

    /// The closure or future that `Call::run` is given.
    fn inner(&self) -> TokenStream {
        let (value, output, early) = (self.value(), inferring_impl(&self.returns.output), local("early"));
        match (&self.returns.style, &self.method.function.body) {
            (Style::Sync, _) => quote!(|| #value),
            // The first `return` of an async block sets its type, so that later ones are coerced to it.
            (Style::AsyncFn, Some(_)) => quote!(async {
                if let ::core::option::Option::Some(#early) = ::core::option::Option::None::<#output> {
                    return #early;
                }
                #value
            }),
            _ => quote!(async { #value.await }),
        }
    }

    fn steps(&self, prelude: &TokenStream, inner: &TokenStream) -> TokenStream {
        let (private, runtime, roles, name) =
            (&self.private, &self.block.runtime, &self.method.roles, self.sig.ident.to_string());
        let [call, handle, caller, claim, id, output, error, gate, held, work] =
            ["call", "handle", "caller", "claim", "id", "output", "error", "gate", "held", "work"].map(local);
        let (is_async, ty) = (self.returns.is_async(), inferring_impl(&self.returns.output));
        let success = quote!(#private::Shape::of(&#output).success(&#output));

        let mut before = quote!(#prelude let mut #call = #private::Call::new(#handle, &#name, #caller););
        before.extend(roles.exclusive.as_ref().map(|_| quote!(#call.require_exclusive();)));
        let enter = if is_async { quote!(#call.inject().await) } else { quote!(#call.inject_blocking()) };
        let inject = match failure_shape(self.block, &self.sig) {
            Some(_) => {
                quote!(if let ::core::option::Option::Some(#error) = #enter { return #private::Shape::<#ty>::NEW.fail(#error); })
            }
            None => quote!(#enter;),
        };
        before.extend(quote!(if #call.is_armed() { #inject }));

        let mut after = TokenStream::new();
        if let Some(closes) = &roles.closes {
            let kind = if closes.is_final() { quote!(Closed) } else { quote!(Suspended) };
            before.extend(quote!(#call.begin_close(#id);));
            after.extend(quote!(#call.closed(#runtime::EventKind::#kind, #success.is_some());));
        }
        if let Some(creates) = &roles.creates {
            let cancel_safe = creates.cancel_safe.is_some();
            before.extend(if is_async {
                quote!(if let ::core::option::Option::Some(#work) = #call.begin_create(#claim, #cancel_safe) { #work.await; })
            } else {
                quote!(#call.begin_create_blocking(#claim);)
            });
            let created = match (&creates.id, &creates.claims) {
                (None, Some(_)) => quote!(|_| #call.claimed()),
                (function, _) => self.id_closure(function.as_ref(), creates.name.span()),
            };
            after.extend(quote!(let #id = #success.and_then(#created); #call.created(#id);));
        }
        if let Some((role, function)) = &roles.lists {
            let (listing, id_of) = (local("listing"), self.id_closure(function.as_ref(), role.span()));
            after.extend(quote_spanned! {generated_at(role.span())=>
                let #output = #private::Shape::of(&#output).map(#output, |#listing| #call.keep_own(#listing, #id_of));
            });
        }

        if !is_async {
            return quote!(#before let #output = #call.run_blocking::<#ty>(#inner); #after #call.leave_blocking(); #output);
        }
        quote! {
            #before
            let #held = {
                let #work = #inner;
                let #output: #ty = #call.run(::core::pin::pin!(#work)).await;
                #after
                let ::core::option::Option::Some(#gate) = #call.leave() else { return #output };
                #private::Hold::of(&#output).at(&#gate, #output, &#call)
            };
            #held.await
        }
    }
}

/// Whether a forwarded parameter has a name that says it is unused, so that using it would be linted.
fn is_unused(name: &Ident, method: &Method) -> bool {
    let Method { roles, .. } = method;
    let creates = roles.creates.iter().flat_map(|creates| [&creates.id, &creates.claims]);
    let mut expressions =
        creates.chain(roles.closes.iter().map(|closes| &closes.id)).chain(roles.lists.iter().map(|(_, id)| id));
    let name = name.to_string();
    name.starts_with('_') && !expressions.any(|expression| tokens::mentions(expression, &name))
}

fn reads(function: &Expr, name: &str) -> bool {
    matches!(function, Expr::Closure(closure) if tokens::mentions(&closure.body, name) && !tokens::mentions(&closure.inputs, name))
}
