//! Makes the proxy a fixture. Its constructor is the fixture's function, and the manager is the value.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::Type;

use super::invoke;
use super::model::{Block, Hook, HookKind, Sharing};
use crate::fixture::build::{FixtureImpl, SharedFixture};
use crate::function::{cfgs, parameters};
use crate::tokens::local;

pub(super) fn expand(block: &Block) -> TokenStream {
    let mut impls = TokenStream::new();
    // There may be several constructors, each under its own `cfg`.
    for hook in &block.hooks {
        let cfgs = cfgs(&hook.function.attrs);
        match &hook.kind {
            HookKind::Shared(options) => {
                let value = shared_value(block, hook, options);
                let fixture = shared(block);
                impls.extend(quote!(#cfgs #value #cfgs #fixture));
            }
            HookKind::PerTest { .. } => {
                let fixture = per_test(block, hook);
                impls.extend(quote!(#cfgs #fixture));
            }
            HookKind::Cleanup | HookKind::Audit | HookKind::Shutdown => {}
        }
    }
    if block.declaration.is_some() && impls.is_empty() {
        // This stands only beside a compile error, to keep further errors away.
        let fixture = FixtureImpl {
            drop_order: "Any",
            set_up: quote!(::core::unreachable!()),
            needs: TokenStream::new(),
        };
        return as_proxy(block, fixture);
    }
    impls
}

fn per_test(block: &Block, constructor: &Hook) -> TokenStream {
    let private = block.private();
    let [building, manager] = ["building", "manager"].map(local);
    let mut fixture =
        FixtureImpl::for_each_test(&block.library, &types_of(constructor), |arguments| {
            let built = invoke::constructor(block, constructor, &arguments);
            quote! {
                let #manager = (#built)?;
                #private::set_up_per_test(#building, #manager).await
            }
        });
    fixture.drop_order = "Last";
    as_proxy(block, fixture)
}

fn shared(block: &Block) -> TokenStream {
    let private = block.private();
    let scope = local("scope");
    let set_up = quote!(#private::set_up_shared(#scope).await);
    as_proxy(block, FixtureImpl::shared(&block.library, set_up))
}

/// Returns the `impl` that has the static in which the manager lives.
fn shared_value(block: &Block, constructor: &Hook, options: &Sharing) -> TokenStream {
    let private = block.private();
    let proxy = &block.proxy;
    let fixture = SharedFixture {
        name: block.declared("NAME"),
        fixture: Some(proxy.to_token_stream()),
        parameters: types_of(constructor),
        parameter_trait: quote!(SharedParameter),
        start: quote!(#private::start_shared::<#proxy>),
        runtime: options.runtime,
        // A proxy's slots may span processes, so it asks for them itself.
        slots: None,
        codec: None,
    };
    let statements = fixture.expand(&block.library, |arguments| {
        let built = invoke::constructor(block, constructor, &arguments);
        quote!(#private::erase((#built)?))
    });
    quote! {
        #[automatically_derived]
        impl #private::Shared for #proxy {
            fn fixture() -> &'static #private::SharedFixture {
                #statements
            }
        }
    }
}

fn types_of(constructor: &Hook) -> Vec<&Type> {
    let parameters = parameters(&constructor.function.sig);
    parameters.map(|parameter| &*parameter.ty).collect()
}

fn as_proxy(block: &Block, mut fixture: FixtureImpl) -> TokenStream {
    let private = block.private();
    let needs = local("needs");
    let others = &fixture.needs;
    fixture.needs = quote! {
        #private::declare_needs::<Self>(#needs);
        #others
    };
    fixture.expand(&block.library, &block.proxy.to_token_stream())
}
