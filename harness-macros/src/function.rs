//! A function whose body stays as tokens, so that a half-typed body does not hide the item.

use proc_macro2::{Delimiter, Group, Span, TokenStream};
use quote::{ToTokens, TokenStreamExt, quote};
use syn::parse::{Parse, ParseStream};
use syn::{AttrStyle, Attribute, Expr, FnArg, PatType, Signature, Token, Visibility, token};

use crate::tokens;

pub(crate) struct Function {
    /// Those inside the body too, as outer ones.
    pub attrs: Vec<Attribute>,
    pub vis: Visibility,
    pub sig: Signature,
    pub body: Option<Body>,
}

#[derive(Clone)]
pub(crate) struct Body {
    pub brace: token::Brace,
    pub statements: TokenStream,
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let mut attrs = input.call(Attribute::parse_outer)?;
        let vis = input.parse()?;
        let sig = input.parse()?;
        if input.parse::<Option<Token![;]>>()?.is_some() {
            return Ok(Self {
                attrs,
                vis,
                sig,
                body: None,
            });
        }
        let content;
        let brace = syn::braced!(content in input);
        attrs.extend(inner_attributes_as_outer(&content)?);
        let body = Some(Body {
            brace,
            statements: content.parse()?,
        });
        Ok(Self {
            attrs,
            vis,
            sig,
            body,
        })
    }
}

pub(crate) fn inner_attributes_as_outer(input: ParseStream<'_>) -> syn::Result<Vec<Attribute>> {
    let mut attrs = input.call(Attribute::parse_inner)?;
    for attr in &mut attrs {
        attr.style = AttrStyle::Outer;
    }
    Ok(attrs)
}

impl Body {
    /// Whether the body is an async block, boxed or not, and so does nothing until that is polled.
    pub fn is_only_a_future(&self) -> bool {
        match syn::parse2(self.statements.clone()) {
            Ok(Expr::Async(_)) => true,
            Ok(Expr::Call(call)) => {
                tokens::mentions(&call.func, "Box")
                    && matches!(call.args.first(), Some(Expr::Async(_)))
            }
            Ok(Expr::MethodCall(call)) => {
                let is_boxing = call.method == "boxed" || call.method == "boxed_local";
                is_boxing && matches!(*call.receiver, Expr::Async(_))
            }
            _ => false,
        }
    }

    /// Puts other statements in the user's braces, so that the function ends where theirs does.
    pub fn around(&self, statements: TokenStream) -> TokenStream {
        let mut tokens = TokenStream::new();
        self.brace
            .surround(&mut tokens, |tokens| tokens.extend(statements));
        tokens
    }
}

/// Writes a nested block. Its braces count as generated, or `unused_braces` would blame the user.
impl ToTokens for Body {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let mut block = Group::new(Delimiter::Brace, self.statements.clone());
        block.set_span(Span::call_site().located_at(self.brace.span.join()));
        tokens.append(block);
    }
}

/// Whether the attribute's path ends in `name`.
pub(crate) fn is_named(attr: &Attribute, name: &str) -> bool {
    attr.path()
        .segments
        .last()
        .is_some_and(|segment| segment.ident == name)
}

/// Whether the attribute is one of the compiler's, and so no macro.
pub(crate) fn is_built_in(attr: &Attribute) -> bool {
    const BUILT_IN: &[&str] = &[
        "allow",
        "cfg",
        "cfg_attr",
        "cold",
        "deny",
        "deprecated",
        "doc",
        "expect",
        "forbid",
        "inline",
        "must_use",
        "track_caller",
        "warn",
    ];
    BUILT_IN.iter().any(|name| attr.path().is_ident(name))
}

/// Returns the `#[cfg]`s, which all that is generated for an item must repeat.
pub(crate) fn cfgs(attrs: &[Attribute]) -> TokenStream {
    let cfgs = attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
    quote!(#(#cfgs)*)
}

/// Returns what stands in the parentheses of each `#[cfg]`.
pub(crate) fn cfg_conditions(attrs: &[Attribute]) -> Vec<&TokenStream> {
    let cfgs = attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
    cfgs.filter_map(|attr| Some(&attr.meta.require_list().ok()?.tokens))
        .collect()
}

/// Returns the parameters after `self`.
pub(crate) fn parameters(sig: &Signature) -> impl Iterator<Item = &PatType> {
    sig.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(parameter) => Some(parameter),
        FnArg::Receiver(_) => None,
    })
}
