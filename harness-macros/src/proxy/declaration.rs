//! The proxy's type, and what it is in every case.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse_quote;

use super::model::{Block, Declaration};
use crate::fixture::build;
use crate::types;

pub(super) fn expand(block: &Block) -> Option<TokenStream> {
    let Declaration { name, manager, id } = block.declaration.as_ref()?;
    let vis = &block.vis;
    let private = block.private();
    let name_text = name.to_string();
    let bare = types::bare(manager);
    let option = quote!(::core::option::Option);

    let levels = build::levels(&private, &quote!(session_test_manager));
    let mut closes = Vec::new();
    let mut forwarded_closes = Vec::new();
    for method in &block.methods {
        if let Some(role) = &method.roles.closes
            && role.is_final
        {
            let name = method.function.sig.ident.to_string();
            let kind = role.kind();
            closes.push(quote!((#name, #private::CloseKind::#kind)));
            if method.function.body.is_none() {
                forwarded_closes.push(name);
            }
        }
    }

    let mut docs = block.attrs.clone();
    docs.retain(|attr| attr.path().is_ident("doc"));
    if docs.is_empty() {
        docs.push(parse_quote!(#[doc = "A test's own view of a manager."]));
    }
    Some(quote! {
        #(#docs)*
        #[derive(::core::clone::Clone)]
        #vis struct #name {
            #[doc(hidden)]
            pub session_test_handle: #private::Handle<Self>,
        }

        #[automatically_derived]
        impl ::core::ops::Deref for #name {
            type Target = #manager;

            #[inline]
            fn deref(&self) -> &Self::Target {
                self.session_test_handle.manager()
            }
        }

        #[automatically_derived]
        impl ::core::fmt::Debug for #name {
            fn fmt(
                &self,
                session_test_formatter: &mut ::core::fmt::Formatter<'_>,
            ) -> ::core::fmt::Result {
                ::core::fmt::Debug::fmt(&self.session_test_handle, session_test_formatter)
            }
        }

        const _: () = {
            use #private::AbsentRoles as _;

            #[automatically_derived]
            impl #private::Declared for #name {
                type Manager = #manager;
                type Bare = #bare;
                type Id = #id;

                const NAME: &'static ::core::primitive::str = #name_text;
                const SHARING: #option<#private::SharingRole<Self>> = Self::SESSION_TEST_SHARING;
                const CLEANUP: #private::Cleanup<Self> = Self::SESSION_TEST_CLEANUP;
                const EXISTS: #option<#private::ExistsRole<Self>> = Self::SESSION_TEST_EXISTS;
                const LIST: #option<#private::ListRole<Self>> = Self::SESSION_TEST_LIST;
                const OWNS_ALL: ::core::primitive::bool = Self::SESSION_TEST_OWNS_ALL;
                const AUDIT: #option<#private::AuditRole<Self>> = Self::SESSION_TEST_AUDIT;
                const SHUTDOWN: #option<#private::ShutdownRole<Self>> = Self::SESSION_TEST_SHUTDOWN;
                const CLOSES: &'static [(&'static ::core::primitive::str, #private::CloseKind)] =
                    &[#(#closes),*];
                const FORWARDED_CLOSES: &'static [&'static ::core::primitive::str] =
                    &[#(#forwarded_closes),*];

                #[inline]
                fn levels(session_test_manager: &Self::Manager) -> #private::Levels<'_> #levels

                fn from_handle(session_test_handle: #private::Handle<Self>) -> Self {
                    Self { session_test_handle }
                }

                #[inline]
                fn handle(session_test_proxy: &Self) -> &#private::Handle<Self> {
                    &session_test_proxy.session_test_handle
                }
            }
        };
    })
}
