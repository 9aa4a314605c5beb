//! Makes the proxy a fixture, by way of its constructor.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Type;

use super::invoke;
use super::model::{Block, Hook, HookKind};
use crate::function::{cfgs, parameters};
use crate::tokens::local;

pub(super) fn expand(block: &Block) -> TokenStream {
    let private = block.private();
    let scope = local("scope");
    let mut impls = TokenStream::new();
    // There may be several constructors, each under its own `cfg`.
    for hook in &block.hooks {
        let fixture = match hook.kind {
            HookKind::Shared(_) => {
                fixture_impl(block, &quote!(#private::set_up_shared(#scope).await), &[])
            }
            HookKind::PerTest { .. } => per_test(block, hook),
            _ => continue,
        };
        impls.extend(cfgs(&hook.function.attrs));
        impls.extend(fixture);
    }
    if block.declaration.is_some() && impls.is_empty() {
        // This stands only beside a compile error, to keep further errors away.
        return fixture_impl(block, &quote!(::core::unreachable!()), &[]);
    }
    impls
}

fn per_test(block: &Block, constructor: &Hook) -> TokenStream {
    let private = block.private();
    let [scope, manager] = ["scope", "manager"].map(local);
    let fixtures: Vec<_> = parameters(&constructor.function.sig)
        .map(|parameter| &*parameter.ty)
        .collect();
    let arguments: Vec<_> = fixtures
        .iter()
        .map(|ty| quote!(#scope.fixture::<#ty>().await?))
        .collect();
    let built = invoke::constructor(block, constructor, &arguments);
    let set_up = quote! {
        let #manager = (#built)?;
        #private::set_up_per_test(#scope, #manager).await
    };
    fixture_impl(block, &set_up, &fixtures)
}

/// `fixtures` are those that `set_up` asks for.
fn fixture_impl(block: &Block, set_up: &TokenStream, fixtures: &[&Type]) -> TokenStream {
    let Block { library, proxy, .. } = block;
    let private = block.private();
    let [scope, needs] = ["scope", "needs"].map(local);
    quote! {
        #[automatically_derived]
        impl #library::Fixture for #proxy {
            const SESSION_TEST_IS_INERT: ::core::primitive::bool =
                <Self as #private::Declared>::SHARING.is_some();

            async fn setup(
                #scope: &#library::Scope,
            ) -> ::core::result::Result<Self, #library::BoxError> {
                #set_up
            }

            fn needs(#needs: &mut #library::Needs) {
                #private::declare_needs::<Self>(#needs);
                #(#needs.fixture::<#fixtures>();)*
            }
        }
    }
}
