//! The statements that take a method through the stages of the library's `Call`.
//!
//! What the stages do is in the library, in `sessions/call/`. This only supplies what differs between
//! methods: their roles, their ids, and the work itself.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, FnArg, Generics, Ident, Pat, PatType, ReturnType, Signature, Type, parse_quote};

use super::ids::IdFinder;
use super::roles::{Creates, Method};
use super::signature::{Returns, Style};
use crate::function::parameters;
use crate::tokens::{self, generated_at, local};
use crate::types::{self, Contents, inferring_impl};

/// A method, with what all parts of its expansion need to know.
pub(crate) struct Stages<'a> {
    method: &'a Method,
    private: TokenStream,
    pub ids: IdFinder,
    block_generics: &'a Generics,
    pub returns: Returns,
    /// The user's signature, with a plain name for each parameter.
    pub sig: Signature,
    pub names: Vec<Ident>,
    /// Statements that bind the patterns that have given way to names.
    pub patterns: TokenStream,
}

/// What differs between a proxy's method and a tracked one.
pub(crate) struct CallParts {
    /// Statements that bind `call`, and [admit](Stages::admit) it.
    pub begin: TokenStream,
    /// The user's body or the call of the manager's method. Its value may be a future.
    pub value: TokenStream,
}

impl<'a> Stages<'a> {
    pub fn new(
        method: &'a Method,
        private: TokenStream,
        id_type: TokenStream,
        block_generics: &'a Generics,
    ) -> Self {
        let has_body = method.function.body.is_some();
        let mut sig = method.function.sig.clone();
        let mut names = Vec::new();
        let mut patterns = TokenStream::new();
        for (index, input) in sig.inputs.iter_mut().enumerate() {
            let FnArg::Typed(PatType { pat, .. }) = input else {
                continue;
            };
            let own_name = usable_name(pat, method).cloned();
            let name = own_name
                .clone()
                .unwrap_or_else(|| local(&format!("argument_{index}")));
            if has_body && own_name.is_none() {
                patterns.extend(quote!(let #pat = #name;));
            }
            // A `mut` stays only where a body may need it.
            if !has_body || own_name.is_none() {
                **pat = parse_quote!(#name);
            }
            names.push(name);
        }
        Self {
            method,
            ids: IdFinder {
                private: private.clone(),
                id_type,
            },
            private,
            block_generics,
            returns: Returns::of(&sig),
            sig,
            names,
            patterns,
        }
    }

    /// Returns the statement that admits `call` with `ids`. `stop` returns, given the `error`.
    pub fn admit(&self, stop: &TokenStream) -> TokenStream {
        let [call, ids, error] = ["call", "ids", "error"].map(local);
        let admitted = if self.returns.is_async() {
            quote!(#call.admit(#ids).await)
        } else {
            quote!(#call.admit_blocking(#ids))
        };
        quote! {
            if let ::core::result::Result::Err(#error) = #admitted {
                #stop
            }
        }
    }

    /// Returns all the statements of a sync method.
    pub fn of_sync_method(&self, CallParts { begin, value }: CallParts) -> TokenStream {
        let [call, output] = ["call", "output"].map(local);
        let ty = self.output_type();
        let work = self.with_captures(self.work(&value));
        let record = self.record();
        quote! {
            #begin
            let #output = #call.run_blocking::<#ty>(#work);
            #record
            #call.leave_blocking();
            #output
        }
    }

    /// Returns all the statements of a method's future.
    pub fn of_future(&self, CallParts { begin, value }: CallParts) -> TokenStream {
        let finish = self.run_and_finish(&self.with_captures(self.work(&value)));
        quote! {
            #begin
            #finish
        }
    }

    /// Returns statements that end in the method's future. `begin` has called the manager already.
    pub fn of_eager_future(&self, begin: &TokenStream, stop: &TokenStream) -> TokenStream {
        let [built, call, future] = ["built", "call", "future"].map(local);
        let [admitted, error] = ["admitted", "error"].map(local);
        let finish = self.run_and_finish(&quote!(#future));
        quote! {
            #begin
            async move {
                let (mut #call, #future) = match #built.admit().await {
                    ::core::result::Result::Ok(#admitted) => #admitted,
                    ::core::result::Result::Err(#error) => { #stop }
                };
                #finish
            }
        }
    }

    /// The output is confined to a block, so that it does not live across the last `await`.
    fn run_and_finish(&self, future: &TokenStream) -> TokenStream {
        let private = &self.private;
        let [call, work, output, pause, held] =
            ["call", "work", "output", "pause", "held"].map(local);
        let can_await = local("can_await");
        let ty = self.output_type();
        let record = self.record();
        let finish = match self.cut_listing(&quote!(keep_decided), None) {
            Some(cut_listing) => quote! {
                let #output = #held.await;
                #cut_listing
                #output
            },
            None => quote!(#held.await),
        };
        quote! {
            let #held = {
                let #work = #future;
                let #output: #ty = #call.run(::core::pin::pin!(#work)).await;
                #record
                let #can_await = #private::Hold::of(&#output).can_await();
                let ::core::option::Option::Some(#pause) = #call.leave(#can_await) else {
                    return #output;
                };
                #private::Hold::of(&#output).at(#pause, #output)
            };
            #finish
        }
    }

    /// Returns a `&'static` of the library's `Method`, with this variant of its `Declarer`.
    pub fn description(&self, declarer: &TokenStream) -> TokenStream {
        let private = &self.private;
        let name = self.sig.ident.to_string();
        let roles = self.method.roles.for_library(private);
        quote! {
            const {
                &#private::Method {
                    name: #name,
                    roles: #roles,
                    declarer: #private::Declarer::#declarer,
                }
            }
        }
    }

    /// Returns the statement for an injected `error`.
    pub fn fail(&self) -> TokenStream {
        let private = &self.private;
        let error = local("error");
        let ty = self.output_type();
        match self.returns.failure_shape(&self.sig, self.block_generics) {
            Some(_) => quote!(return #private::Shape::<#ty>::NEW.fail(#error);),
            None => quote!(#private::cannot_fail(#error);),
        }
    }

    /// Returns the statement for a call that is kept from the manager, and whose caller may go on.
    pub fn stand_in_or_fail(&self) -> TokenStream {
        let private = &self.private;
        let [error, refused] = ["error", "refused"].map(local);
        let fail = self.fail();
        let after_refusal = match self.stand_in() {
            Some(stand_in) => quote!(return #stand_in.after(#refused)),
            None => quote!(#refused.stop_caller()),
        };
        quote! {
            match #error {
                #private::Stopped::Refused(#refused) => #after_refusal,
                #private::Stopped::Injected(#error) => { #fail }
            }
        }
    }

    /// Returns the library's `StandIn` for the result, if that type can be named.
    fn stand_in(&self) -> Option<TokenStream> {
        let private = &self.private;
        let output = &self.returns.output;
        if Contents::of(output).has_impl || matches!(output, Type::Never(_)) {
            return None;
        }
        Some(quote!(#private::StandIn::<#output>::NEW))
    }

    pub fn closes(&self) -> bool {
        self.method.roles.closes.is_some()
    }

    pub fn output_type(&self) -> Type {
        inferring_impl(&self.returns.output)
    }

    /// Returns the library's `Ids` for this call.
    pub fn known_ids(&self) -> TokenStream {
        let has_stand_in = match self.stand_in() {
            Some(stand_in) if self.closes() => quote!(#stand_in.is_possible()),
            _ => quote!(false),
        };
        self.ids
            .before_call(&self.method.roles, self.names.first(), &has_stand_in)
    }

    /// Returns the statements that tell the call about `output`, and cut that down if it is a
    /// listing.
    fn record(&self) -> TokenStream {
        let private = &self.private;
        let roles = &self.method.roles;
        let [call, output, value, created] = ["call", "output", "value", "created"].map(local);
        let mut statements = TokenStream::new();

        if roles.creates.is_some() || roles.closes.is_some() {
            let created_id = match &roles.creates {
                Some(creates) if creates.returns_id() => {
                    self.ids.in_value(creates.id.as_ref(), creates.name.span())
                }
                Some(_) => {
                    quote!(#call.claimed().filter(|_| #private::Presence::of(#value).is_some()))
                }
                None => quote!(::core::option::Option::None),
            };
            // A result that holds the id is a handle, and may well be a future too.
            let mut check = TokenStream::new();
            if !roles.creates.as_ref().is_some_and(Creates::returns_id) {
                check = refuse_unawaited(private, &self.sig, &quote!(#value));
            }
            statements.extend(quote! {
                if let ::core::option::Option::Some(#value) =
                    #private::Shape::of(&#output).success(&#output)
                {
                    #check
                    if #call.is_recorded() {
                        let #created = #created_id;
                        #call.succeeded(#created);
                    }
                }
            });
        }
        let can_await = if self.returns.is_async() {
            quote!(#private::Hold::of(&#output).can_await())
        } else {
            quote!(false)
        };
        statements.extend(self.cut_listing(&quote!(keep_own), Some(can_await)));
        statements
    }

    /// Returns the statements that pass `output` through the call's `filter`, if it is a listing.
    fn cut_listing(
        &self,
        filter: &TokenStream,
        last_argument: Option<TokenStream>,
    ) -> Option<TokenStream> {
        let lists = self.method.roles.lists.as_ref()?;
        let private = &self.private;
        let [call, output, value, listing, last] =
            ["call", "output", "value", "listing", "last"].map(local);
        let id = self.ids.in_value(lists.id.as_ref(), lists.name.span());
        let bind_last = last_argument
            .as_ref()
            .map(|argument| quote!(let #last = #argument;));
        let last = last_argument.map(|_| last);
        Some(quote_spanned! {generated_at(lists.name.span())=>
            #bind_last
            let #output = #private::Shape::of(&#output)
                .map(#output, |#listing| #call.#filter(#listing, |#value| #id, #last));
        })
    }
}

/// The work.
impl Stages<'_> {
    /// Returns the closure or future that the call runs.
    fn work(&self, value: &TokenStream) -> TokenStream {
        let span = self.name_span();
        match self.returns.style {
            Style::Sync => quote_spanned!(span=> || #value),
            Style::AsyncFn if self.method.function.body.is_some() => {
                async_block(&self.output_type(), value)
            }
            _ => quote_spanned!(span=> async move { #value.await }),
        }
    }

    /// Returns the user's body as an expression, if there is one.
    pub fn body(&self) -> Option<TokenStream> {
        let private = &self.private;
        let body = self.method.function.body.as_ref()?;
        match (&self.returns.style, &self.sig.output) {
            (Style::Opaque(_) | Style::Boxed, ReturnType::Type(_, future)) => {
                let future = inferring_impl(future);
                Some(quote!(#private::call::<#future>(|| #body)))
            }
            _ => Some(body.to_token_stream()),
        }
    }

    /// If an `id` function reads an argument that `work` takes by value, the argument is cloned
    /// first. One that it borrows mutably is reborrowed.
    pub fn with_captures(&self, work: TokenStream) -> TokenStream {
        let captures = self.captures();
        if captures.is_empty() {
            work
        } else {
            quote!({ #captures #work })
        }
    }

    pub fn captures(&self) -> TokenStream {
        let mut captures = TokenStream::new();
        for (PatType { pat, ty, .. }, name) in parameters(&self.sig).zip(&self.names) {
            if !self
                .method
                .roles
                .id_functions()
                .any(|function| captures_variable(function, name))
            {
                continue;
            }
            if types::is_mutable_reference(ty) {
                captures.extend(quote!(let #pat = &mut *#name;));
            } else if types::reference(ty).is_none() {
                captures.extend(quote!(let #pat = ::core::clone::Clone::clone(&#name);));
            }
        }
        captures
    }

    /// Returns where a mismatch with the manager's own signature is reported.
    pub fn name_span(&self) -> Span {
        generated_at(self.sig.ident.span())
    }
}

/// Returns the body of an `async fn` as a future whose output is `ty`.
pub(crate) fn async_block(ty: &Type, body: &TokenStream) -> TokenStream {
    let early = local("early");
    // The first `return` of an async block sets its type, and later ones are coerced to it.
    quote! {
        async move {
            if let ::core::option::Option::Some(#early) = ::core::option::Option::None::<#ty> {
                return #early;
            }
            #body
        }
    }
}

/// Turns the output of the user's function into a `Result` whose error is text.
pub(crate) fn as_result(private: &TokenStream, output: &TokenStream, at: Span) -> TokenStream {
    let [value, error] = ["output", "error"].map(local);
    quote_spanned! {generated_at(at)=>
        match #output {
            #value => #private::Shape::of(&#value)
                .result(#value)
                .map_err(|#error| #private::Describe::new(#error).text()),
        }
    }
}

/// Returns the statement that makes it a compile error if `value` refers to a future.
pub(crate) fn refuse_unawaited(
    private: &TokenStream,
    sig: &Signature,
    value: &TokenStream,
) -> TokenStream {
    let at = sig.output.span();
    let private = tokens::locate(private, at);
    quote_spanned!(generated_at(at)=> #private::Unawaited::of(#value).refuse();)
}

/// Returns the parameter's own name, if generated code can use that.
fn usable_name<'a>(pattern: &'a Pat, method: &Method) -> Option<&'a Ident> {
    let Pat::Ident(binding) = pattern else {
        return None;
    };
    if binding.by_ref.is_some() || binding.subpat.is_some() {
        return None;
    }
    // Forwarding a parameter whose name says that it is unused would be linted.
    let name = binding.ident.to_string();
    let mut expressions = method
        .roles
        .id_expressions()
        .chain(method.roles.id_functions());
    let is_unused = name.starts_with('_')
        && method.function.body.is_none()
        && !expressions.any(|expression| tokens::mentions(expression, &name));
    if is_unused {
        None
    } else {
        Some(&binding.ident)
    }
}

fn captures_variable(function: &Expr, name: &Ident) -> bool {
    let Expr::Closure(closure) = function else {
        return false;
    };
    let name = name.to_string();
    tokens::mentions(&closure.body, &name) && !tokens::mentions(&closure.inputs, &name)
}
