//! Expressions that find a session's id in the arguments or the result of a call.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident};

use super::roles::Roles;
use crate::tokens::{self, generated_at, local};

pub(crate) struct IdFinder {
    pub private: TokenStream,
    pub id_type: TokenStream,
}

impl IdFinder {
    /// Returns the library's `Ids`. `first` is the method's first parameter.
    pub fn before_call(
        &self,
        roles: &Roles,
        first: Option<&Ident>,
        has_stand_in: &TokenStream,
    ) -> TokenStream {
        let in_argument = |expression: Option<&Expr>| {
            let holder = match expression {
                Some(expression) => expression.to_token_stream(),
                None => first.to_token_stream(),
            };
            self.in_reference(&quote!(&(#holder)), holder.span())
        };
        let mut claimed = quote!(::core::option::Option::None);
        if let Some(creates) = &roles.creates
            && creates.claims.is_some()
        {
            claimed = in_argument(creates.claims.as_ref());
        }
        let mut closed = quote!(::core::option::Option::None);
        if let Some(closes) = &roles.closes {
            closed = in_argument(closes.id.as_ref());
        }
        let used = roles.uses.iter().map(|uses| in_argument(uses.id.as_ref()));

        let private = &self.private;
        quote! {
            #private::Ids {
                claimed: #claimed,
                exists_already: ::core::option::Option::None,
                closed: #closed,
                has_stand_in: #has_stand_in,
                used: ::std::vec![#(#used),*],
            }
        }
    }

    /// Returns the id in the variable `value`, through the user's function if there is one.
    pub fn in_value(&self, function: Option<&Expr>, role: Span) -> TokenStream {
        let private = &self.private;
        let value = local("value");
        match function {
            Some(function) => {
                let holder = quote!(&#private::apply(#value, #function));
                self.in_reference(&holder, function.span())
            }
            None => self.in_reference(&quote!(#value), role),
        }
    }

    /// Returns an `Option` of the library's `Id` for the id that `reference` points to.
    fn in_reference(&self, reference: &TokenStream, at: Span) -> TokenStream {
        let private = tokens::locate(&self.private, at);
        let id = &self.id_type;
        // It is bound first, so that a type that holds no id is blamed at `at`.
        quote_spanned! {generated_at(at)=>
            match #reference {
                session_test_holder => #private::IdOf::<#id, _, _>::new(session_test_holder)
                    .get()
                    .map(#private::Id::new::<#id>),
            }
        }
    }
}
