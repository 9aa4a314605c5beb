//! The statements that take a method through the stages of the library's `Call`.
//!
//! What the stages do is in the library, in `proxy/call/`. This only supplies what differs between
//! methods: their roles, their ids, and the work itself.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::token::SelfValue;
use syn::{Expr, FnArg, Ident, Pat, PatType, ReturnType, Signature, Type, parse_quote};

use super::model::{Block, Creates, Method};
use super::signature::{Returns, Style};
use super::{eager, forward, invoke};
use crate::function::parameters;
use crate::tokens::{self, generated_at, local};
use crate::types::{self, inferring_impl};

/// A method, with what all parts of its expansion need to know.
///
/// The statements expect two variables: `handle`, a reference to the proxy's handle, and `caller`.
pub(super) struct Stages<'a> {
    block: &'a Block,
    method: &'a Method,
    private: TokenStream,
    pub returns: Returns,
    /// The user's signature, with a plain name for each parameter.
    pub sig: Signature,
    pub names: Vec<Ident>,
    /// Statements that bind the patterns that have given way to names.
    patterns: TokenStream,
}

impl<'a> Stages<'a> {
    pub fn new(block: &'a Block, method: &'a Method) -> Self {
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
            block,
            method,
            private: block.private(),
            returns: Returns::of(&sig),
            sig,
            names,
            patterns,
        }
    }

    /// Returns all the statements of a sync method.
    pub fn of_sync_method(&self) -> TokenStream {
        let [call, ids, error, output] = ["call", "ids", "error", "output"].map(local);
        let begin = self.begin();
        let fail = self.fail();
        let ty = self.output_type();
        let work = self.with_captures(self.work());
        let record = self.record();
        quote! {
            #begin
            if let ::core::result::Result::Err(#error) = #call.admit_blocking(#ids) {
                #fail
            }
            let #output = #call.run_blocking::<#ty>(#work);
            #record
            #call.leave_blocking();
            #output
        }
    }

    /// Returns all the statements of a method's future.
    pub fn of_future(&self) -> TokenStream {
        let [call, ids, error] = ["call", "ids", "error"].map(local);
        let begin = self.begin();
        let fail = self.fail();
        let finish = self.run_and_finish(&self.with_captures(self.work()));
        quote! {
            #begin
            if let ::core::result::Result::Err(#error) = #call.admit(#ids).await {
                #fail
            }
            #finish
        }
    }

    /// Returns statements that call the manager at once, and end in the method's future.
    pub fn of_eager_future(&self, this: &SelfValue) -> TokenStream {
        let private = &self.private;
        let [handle, caller, ids, eager, built] =
            ["handle", "caller", "ids", "eager", "built"].map(local);
        let [call, future, admitted, error] = ["call", "future", "admitted", "error"].map(local);
        let find_ids = self.find_ids();
        let method = self.description();
        let build = match eager::keeping_arguments(
            self.block,
            &self.sig,
            &self.names,
            self.value(),
            this,
        ) {
            Some(build) if self.captures().is_empty() => build,
            _ => {
                let value = self.value();
                self.with_captures(quote!(#eager.call_now(|| #value)))
            }
        };
        let fail = self.fail();
        let finish = self.run_and_finish(&quote!(#future));
        quote! {
            #find_ids
            let #eager = #private::EagerCall::new(#handle.state(), #method, #caller, #ids);
            let #built = #build;
            async move {
                let (mut #call, #future) = match #built.admit().await {
                    ::core::result::Result::Ok(#admitted) => #admitted,
                    ::core::result::Result::Err(#error) => { #fail }
                };
                #finish
            }
        }
    }

    /// Binds `ids` and `call`.
    fn begin(&self) -> TokenStream {
        let private = &self.private;
        let [call, handle, caller] = ["call", "handle", "caller"].map(local);
        let find_ids = self.find_ids();
        let method = self.description();
        quote! {
            #find_ids
            let mut #call = #private::Call::new(#handle.state(), #method, #caller);
        }
    }

    /// The output is confined to a block, so that it does not live across the last `await`.
    fn run_and_finish(&self, future: &TokenStream) -> TokenStream {
        let private = &self.private;
        let [call, work, output, pause, held] =
            ["call", "work", "output", "pause", "held"].map(local);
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
                let ::core::option::Option::Some(#pause) = #call.leave() else {
                    return #output;
                };
                #private::Hold::of(&#output).at(#pause, #output, &#call)
            };
            #finish
        }
    }

    /// Returns the method's roles, as a `&'static Method`.
    fn description(&self) -> TokenStream {
        let private = &self.private;

        let roles = &self.method.roles;
        let name = self.sig.ident.to_string();
        let is_exclusive = roles.exclusive.is_some();
        let is_listing = roles.lists.is_some();
        let creates = tokens::option(roles.creates.as_ref().map(|creates| {
            let is_cancel_safe = creates.cancel_safe.is_some();
            let returns_id = creates.returns_id();
            quote! {
                #private::Creates {
                    is_cancel_safe: #is_cancel_safe,
                    returns_id: #returns_id,
                }
            }
        }));
        let closes = tokens::option(roles.closes.as_ref().map(|closes| {
            if closes.is_final() {
                quote!(#private::CloseKind::Close)
            } else {
                quote!(#private::CloseKind::Suspend)
            }
        }));
        quote! {
            &#private::Method {
                name: #name,
                is_exclusive: #is_exclusive,
                is_listing: #is_listing,
                creates: #creates,
                closes: #closes,
            }
        }
    }

    /// Returns the statement for an injected `error`.
    fn fail(&self) -> TokenStream {
        let private = &self.private;
        let error = local("error");
        let ty = self.output_type();
        match self.returns.failure_shape(&self.sig, &self.block.generics) {
            Some(_) => quote!(return #private::Shape::<#ty>::NEW.fail(#error);),
            None => quote!(#private::cannot_fail(#error);),
        }
    }

    fn output_type(&self) -> Type {
        inferring_impl(&self.returns.output)
    }
}

/// The ids.
impl Stages<'_> {
    /// Binds the user's patterns, and then `ids` to those that are known before the call.
    fn find_ids(&self) -> TokenStream {
        let roles = &self.method.roles;
        let mut claimed = quote!(::core::option::Option::None);
        if let Some(Creates {
            claims: Some(claims),
            ..
        }) = &roles.creates
        {
            claimed = self.id_in(&quote!(&(#claims)), claims.span());
        }
        let mut closed = quote!(::core::option::Option::None);
        if let Some(closes) = &roles.closes {
            let holder = match &closes.id {
                Some(expression) => expression.to_token_stream(),
                None => self.names.first().to_token_stream(),
            };
            closed = self.id_in(&quote!(&(#holder)), holder.span());
        }

        let Self {
            private, patterns, ..
        } = self;
        let id = self.block.declared("Id");
        let ids = local("ids");
        quote! {
            #patterns
            let #ids = #private::Ids::<#id> {
                claimed: #claimed,
                closed: #closed,
            };
        }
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
                    self.id_in_value(creates.id.as_ref(), creates.name.span())
                }
                Some(_) => quote!(#call.claimed()),
                None => quote!(::core::option::Option::None),
            };
            // A result that holds the id is a handle, and may well be a future too.
            let mut check = TokenStream::new();
            if !roles.creates.as_ref().is_some_and(Creates::returns_id) {
                check = invoke::refuse_unawaited(self.block, &self.sig, &quote!(#value));
            }
            statements.extend(quote! {
                if let ::core::option::Option::Some(#value) =
                    #private::Shape::of(&#output).success(&#output)
                {
                    #check
                    let #created = #created_id;
                    #call.succeeded(#created);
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
        let id = self.id_in_value(lists.id.as_ref(), lists.name.span());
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

    /// Returns the id in the variable `value`, through the user's function if there is one.
    fn id_in_value(&self, function: Option<&Expr>, role: Span) -> TokenStream {
        let private = &self.private;
        let value = local("value");
        match function {
            Some(function) => self.id_in(
                &quote!(&#private::apply(#value, #function)),
                function.span(),
            ),
            None => self.id_in(&quote!(#value), role),
        }
    }

    /// Returns an `Option` of the id that `reference` points to.
    fn id_in(&self, reference: &TokenStream, at: Span) -> TokenStream {
        let private = tokens::locate(&self.private, at);
        let id = self.block.declared("Id");
        // It is bound first, so that a type that holds no id is blamed at `at`.
        quote_spanned! {generated_at(at)=>
            match #reference {
                session_test_holder => #private::IdOf::<#id, _, _>::new(session_test_holder).get(),
            }
        }
    }
}

/// The work.
impl Stages<'_> {
    /// Returns the closure or future that the call runs.
    fn work(&self) -> TokenStream {
        let value = self.value();
        let span = self.name_span();
        let ty = self.output_type();
        let early = local("early");
        match self.returns.style {
            Style::Sync => quote_spanned!(span=> || #value),
            // The first `return` of an async block sets its type, and later ones are coerced to it.
            Style::AsyncFn if self.method.function.body.is_some() => quote! {
                async move {
                    if let ::core::option::Option::Some(#early) =
                        ::core::option::Option::None::<#ty>
                    {
                        return #early;
                    }
                    #value
                }
            },
            _ => quote_spanned!(span=> async move { #value.await }),
        }
    }

    /// Returns the user's body or the call of the manager's method. Its value may be a future.
    fn value(&self) -> TokenStream {
        let private = &self.private;
        let Some(body) = &self.method.function.body else {
            let handle = local("handle");
            let manager = tokens::locate(&quote!(#handle.manager()), self.name_span());
            return forward::call(self.block, &self.sig, Some(&manager), &self.names);
        };
        match (&self.returns.style, &self.sig.output) {
            (Style::Opaque(_) | Style::Boxed, ReturnType::Type(_, future)) => {
                let future = inferring_impl(future);
                quote!(#private::call::<#future>(|| #body))
            }
            _ => body.to_token_stream(),
        }
    }

    /// If an `id` function reads an argument that `work` takes by value, the argument is cloned
    /// first. One that it borrows mutably is reborrowed.
    fn with_captures(&self, work: TokenStream) -> TokenStream {
        let captures = self.captures();
        if captures.is_empty() {
            work
        } else {
            quote!({ #captures #work })
        }
    }

    fn captures(&self) -> TokenStream {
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
    fn name_span(&self) -> Span {
        generated_at(self.sig.ident.span())
    }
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
