//! Refuses an order of attributes under which rstest would drop cases.
//!
//! rstest gives an attribute above a `#[case]` to that case alone. But once it has seen one that is
//! named `test`, it adds no `#[test]` to any case, so the others become functions that never run.
//!
//! The case that has our attribute holds no trace of the others, so this reads the source. It does
//! so only for a generated function, and accepts whatever it cannot read or parse.

use std::fs;

use proc_macro2::Span;
use syn::Attribute;
use syn::parse::{ParseStream, Parser};

use super::stacking::is_from;
use crate::function::{Function, is_named};
use crate::tokens;

pub(super) fn check(function: &Function) -> syn::Result<()> {
    if let Some(written) = written_attributes(function)
        && loses_a_case(&written)
    {
        let message = "rstest gives this attribute to the next `#[case]` alone, and would never \
                       run the others; move it below the last `#[case]`";
        return Err(syn::Error::new(Span::call_site(), message));
    }
    Ok(())
}

/// Returns the attributes that the user wrote, if ours stands between `#[rstest]` and a `#[case]`.
fn written_attributes(function: &Function) -> Option<Vec<Attribute>> {
    // The source of a generated token is the attribute that made it.
    if function.sig.fn_token.span.source_text()? == "fn" {
        return None;
    }
    let ours = Span::call_site().unwrap();
    let source = fs::read_to_string(ours.local_file()?).ok()?;
    let (above, below) = source.split_at(offset_of(ours, &source)?);

    // These checks spare the usual orders any parsing, which each case would repeat.
    let (down_to_function, _) = below.split_once("fn ")?;
    if !down_to_function.contains("case") {
        return None;
    }
    let rstest = above.rfind("#[rstest")?;
    if above[rstest..].contains("fn ") {
        return None;
    }
    leading_attributes(&source[rstest..])
}

/// Returns the byte at which `span` starts in its file's `source`.
fn offset_of(span: proc_macro::Span, source: &str) -> Option<usize> {
    let from_line = source.splitn(span.line(), '\n').last()?;
    let column = span.column().checked_sub(1)?;
    let (in_line, _) = from_line.char_indices().nth(column)?;
    Some(source.len() - from_line.len() + in_line)
}

/// Parses the attributes of the function that `text` starts with.
fn leading_attributes(text: &str) -> Option<Vec<Attribute>> {
    let before_fn = |input: ParseStream<'_>| {
        let attrs = input.call(Attribute::parse_outer)?;
        input.parse::<syn::Visibility>()?;
        input.parse::<Option<syn::Token![async]>>()?;
        input.parse::<syn::Token![fn]>()?;
        Ok(attrs)
    };
    // The word may also occur in a comment, or in a case's arguments.
    text.match_indices("fn ")
        .find_map(|(offset, word)| before_fn.parse_str(&text[..offset + word.len()]).ok())
}

fn loses_a_case(attrs: &[Attribute]) -> bool {
    let has = |name| attrs.iter().any(|attr| is_named(attr, name));
    if !has("test") || has("test_attr") {
        return false;
    }
    let mut has_bare_case = false;
    let mut has_test_since_case = false;
    for attr in attrs {
        if is_from(attr, "case") {
            has_bare_case |= !has_test_since_case;
            has_test_since_case = false;
        } else if tokens::mentions(attr, "test") || tokens::mentions(attr, "session_test") {
            has_test_since_case = true;
        }
    }
    // What follows the last case goes to them all.
    has_bare_case && !has_test_since_case
}
