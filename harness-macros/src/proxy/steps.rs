//! The statements of a method: the manager's call or the user's body, between the steps of a `Call`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, FnArg, Ident, Pat, PatIdent, PatType, ReturnType, Signature, parse_quote};

use super::forward;
use super::lookup::failure_shape;
use super::model::{Block, Method};
use super::signature::{self, Returns, Style};
use crate::function::parameters;
use crate::tokens::{self, generated_at, inferring_impl, local};

/// A method, with what all parts of its expansion need to know.
pub(super) struct Expansion<'a> {
    pub block: &'a Block,
    pub method: &'a Method,
    pub private: TokenStream,
    pub returns: Returns,
    /// The user's signature, with a plain name for each parameter.
    pub sig: Signature,
    pub names: Vec<Ident>,
    /// Binds the patterns that gave way to names.
    pub patterns: TokenStream,
}

impl<'a> Expansion<'a> {
    pub fn new(block: &'a Block, method: &'a Method) -> Self {
        let (mut sig, mut names, mut patterns) =
            (method.function.sig.clone(), Vec::new(), TokenStream::new());
        for (index, input) in sig.inputs.iter_mut().enumerate() {
            let FnArg::Typed(parameter) = input else {
                continue;
            };
            let has_body = method.function.body.is_some();
            match &mut *parameter.pat {
                Pat::Ident(PatIdent {
                    ident,
                    by_ref: None,
                    subpat: None,
                    mutability,
                    ..
                }) if has_body || !is_unused(ident, method) => {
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
        Self {
            block,
            method,
            private: block.private(),
            returns: Returns::of(&sig),
            sig,
            names,
            patterns,
        }
    }

    /// Where a mismatch with the manager's own signature is reported.
    fn span(&self) -> Span {
        generated_at(self.sig.ident.span())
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
            Some(function) => self.id_of(
                &quote!(&#private::apply(#value, #function)),
                function.span(),
            ),
            None => self.id_of(&value.to_token_stream(), at),
        };
        quote!(|#value| #id)
    }

    /// Binds the user's patterns, and works out the ids that are known before the call.
    pub fn ids(&self) -> TokenStream {
        let roles = &self.method.roles;
        let claim = roles
            .creates
            .as_ref()
            .and_then(|creates| creates.claims.as_ref())
            .map(ToTokens::to_token_stream);
        let closed = roles.closes.as_ref().and_then(|closes| {
            closes
                .id
                .as_ref()
                .map(ToTokens::to_token_stream)
                .or(self.names.first().map(ToTokens::to_token_stream))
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
        std::iter::once(self.patterns.clone())
            .chain(statements)
            .collect()
    }

    /// What the user's body or the manager's method evaluates to, which may be a future.
    pub fn value(&self) -> TokenStream {
        let (private, handle) = (&self.private, local("handle"));
        match (&self.method.function.body, &self.method.function.sig.output) {
            (None, _) => forward::call(
                self.block,
                &self.sig,
                Some(&tokens::locate(&quote!(#handle.manager()), self.span())),
                &self.names,
            ),
            (Some(body), ReturnType::Type(_, future))
                if self.returns.is_async() && self.sig.asyncness.is_none() =>
            {
                let future = inferring_impl(future);
                quote!(#private::call::<#future>(|| #body))
            }
            (Some(body), _) => body.to_token_stream(),
        }
    }

    /// Lets the call take its arguments by value, and yet the `id` function read them afterwards.
    pub fn captures(&self) -> TokenStream {
        let roles = &self.method.roles;
        let functions = [
            roles
                .creates
                .as_ref()
                .and_then(|creates| creates.id.as_ref()),
            roles.lists.as_ref().and_then(|(_, id)| id.as_ref()),
        ];
        let is_read = |name: &Ident| {
            functions
                .iter()
                .flatten()
                .any(|function| reads(function, &name.to_string()))
        };
        let capture =
            |(PatType { pat, ty, .. }, name): (&PatType, &Ident)| match signature::reference(ty) {
                None => Some(quote!(let #pat = ::core::clone::Clone::clone(&#name);)),
                Some(reference) => reference
                    .mutability
                    .map(|_| quote!(let #pat = &mut *#name;)),
            };
        parameters(&self.sig)
            .zip(&self.names)
            .filter(|(_, name)| is_read(name))
            .filter_map(capture)
            .collect()
    }

    /// The closure or future that `Call::run` is given.
    pub fn inner(&self) -> TokenStream {
        let (value, output, early) = (
            self.value(),
            inferring_impl(&self.returns.output),
            local("early"),
        );
        let inner = match (&self.returns.style, &self.method.function.body) {
            (Style::Sync, _) => quote_spanned!(self.span()=> || #value),
            // The first `return` of an async block sets its type, so that later ones are coerced to it.
            (Style::AsyncFn, Some(_)) => quote!(async move {
                if let ::core::option::Option::Some(#early) = ::core::option::Option::None::<#output> {
                    return #early;
                }
                #value
            }),
            _ => quote_spanned!(self.span()=> async move { #value.await }),
        };
        let captures = self.captures();
        if captures.is_empty() {
            inner
        } else {
            quote!({ #captures #inner })
        }
    }

    pub fn steps(&self, prelude: &TokenStream, inner: &TokenStream) -> TokenStream {
        let (private, runtime, roles, name) = (
            &self.private,
            &self.block.runtime,
            &self.method.roles,
            self.sig.ident.to_string(),
        );
        let [
            call,
            handle,
            caller,
            claim,
            id,
            output,
            error,
            gate,
            held,
            work,
        ] = [
            "call", "handle", "caller", "claim", "id", "output", "error", "gate", "held", "work",
        ]
        .map(local);
        let (is_async, ty) = (
            self.returns.is_async(),
            inferring_impl(&self.returns.output),
        );
        let success = quote!(#private::Shape::of(&#output).success(&#output));

        let mut before =
            quote!(#prelude let mut #call = #private::Call::new(#handle, &#name, #caller););
        before.extend(
            roles
                .exclusive
                .as_ref()
                .map(|_| quote!(#call.require_exclusive();)),
        );
        let enter = if is_async {
            quote!(#call.inject().await)
        } else {
            quote!(#call.inject_blocking())
        };
        let inject = match failure_shape(self.block, &self.sig) {
            Some(_) => {
                quote!(if let ::core::option::Option::Some(#error) = #enter { return #private::Shape::<#ty>::NEW.fail(#error); })
            }
            None => quote!(#enter;),
        };
        before.extend(quote!(if #call.is_armed() { #inject }));

        let mut after = TokenStream::new();
        if let Some(closes) = &roles.closes {
            let kind = if closes.is_final() {
                quote!(Closed)
            } else {
                quote!(Suspended)
            };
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
            let (listing, id_of) = (
                local("listing"),
                self.id_closure(function.as_ref(), role.span()),
            );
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
    let creates = roles
        .creates
        .iter()
        .flat_map(|creates| [&creates.id, &creates.claims]);
    let mut expressions = creates
        .chain(roles.closes.iter().map(|closes| &closes.id))
        .chain(roles.lists.iter().map(|(_, id)| id));
    let name = name.to_string();
    name.starts_with('_') && !expressions.any(|expression| tokens::mentions(expression, &name))
}

fn reads(function: &Expr, name: &str) -> bool {
    matches!(function, Expr::Closure(closure) if tokens::mentions(&closure.body, name) && !tokens::mentions(&closure.inputs, name))
}
