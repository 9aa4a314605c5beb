//! The proxy's type, and what it is in every case.

use proc_macro2::TokenStream;
use quote::quote;

use super::model::{Block, Declaration};
use super::signature;

pub(super) fn expand(block: &Block) -> Option<TokenStream> {
    let Declaration { name, manager, id } = block.declaration.as_ref()?;
    let (vis, private, text) = (&block.vis, block.private(), name.to_string());
    let mut docs: Vec<_> = block
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("doc"))
        .map(|doc| quote!(#doc))
        .collect();
    if docs.is_empty() {
        docs.push(quote!(#[doc = "A test's own view of a manager."]));
    }
    let bare = signature::bare(manager);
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
            fn fmt(&self, session_test_formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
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

                const NAME: &'static ::core::primitive::str = #text;
                const SHARING: ::core::option::Option<#private::Sharing<Self>> = Self::SESSION_TEST_SHARING;
                const CLEANUP: #private::Cleanup<Self> = Self::SESSION_TEST_CLEANUP;
                const EXISTS: ::core::option::Option<#private::Exists<Self>> = Self::SESSION_TEST_EXISTS;
                const AUDIT: ::core::option::Option<#private::Audit<Self>> = Self::SESSION_TEST_AUDIT;
                const SHUTDOWN: ::core::option::Option<#private::Shutdown<Self>> = Self::SESSION_TEST_SHUTDOWN;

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
