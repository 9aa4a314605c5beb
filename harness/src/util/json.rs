//! JSON as programs and editors save it.

use std::collections::HashMap;
use std::ops::Range;

use serde_core::de::{Deserialize, DeserializeOwned};
use serde_json::value::RawValue;

use super::decode;

pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    parse_text(&text_of(bytes)?)
}

/// Whether it has several lines, of which the first is JSON by itself.
pub(crate) fn is_json_lines(bytes: &[u8]) -> bool {
    let (text, _has_flaws) = decode::whole(bytes);
    let first = text.trim().split_once('\n');
    first.is_some_and(|(first, _)| parse_text::<&RawValue>(first).is_ok())
}

/// A character that is cut off at the end leaves the document unfinished, and is no flaw.
fn text_of(bytes: &[u8]) -> Result<String, String> {
    let mut text = String::new();
    if decode::Decoder::new().decode(bytes, &mut text) {
        return Err(decode::describe_flaw(&text));
    }
    Ok(text)
}

fn parse_text<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    serde_json::from_slice(text.as_bytes()).map_err(|error| error.to_string())
}

/// Returns the document, as UTF-8, with the JSON text `value` at `pointer`.
///
/// The text is spliced, because a trip through `Value` would round numbers and reorder keys.
pub(crate) fn with_field(bytes: &[u8], pointer: &str, value: &str) -> Result<String, String> {
    if !pointer.is_empty() && !pointer.starts_with('/') {
        return Err(format!(
            "{pointer:?} is not a JSON pointer; write it like \"/{pointer}\""
        ));
    }
    let (parent_pointer, last_token) = pointer.rsplit_once('/').unwrap_or_default();
    let key = unescape(last_token);

    let document = text_of(bytes)?;
    let root = parse_text::<&RawValue>(&document)?.get();
    // Every `part` is a slice of the document.
    let offset_of = |part: &str| part.as_ptr().addr() - document.as_ptr().addr();
    let replace = |old: &str| splice(&document, offset_of(old)..offset_of(old) + old.len(), value);
    if pointer.is_empty() {
        return Ok(replace(root));
    }
    let no_parent = || format!("it has no object or array at {parent_pointer:?}");
    let parent = find(root, parent_pointer).ok_or_else(no_parent)?;
    let siblings = members(parent).ok_or_else(no_parent)?;

    if let Some(old) = siblings.get(&key) {
        return Ok(replace(old));
    }
    if parent.starts_with('[') {
        return Err(format!(
            "{pointer} is not in an array of {}",
            siblings.len()
        ));
    }
    let before_brace = parent[..parent.len() - 1].trim_end();
    let end = offset_of(parent) + before_brace.len();
    let comma = if siblings.is_empty() { "" } else { ", " };
    let member = format!("{comma}{}: {value}", serde_json::Value::String(key));
    Ok(splice(&document, end..end, &member))
}

fn splice(document: &str, replaced: Range<usize>, text: &str) -> String {
    [&document[..replaced.start], text, &document[replaced.end..]].concat()
}

fn unescape(token: &str) -> String {
    token.replace("~1", "/").replace("~0", "~")
}

/// Returns the text of the value at `pointer`.
fn find<'a>(root: &'a str, pointer: &str) -> Option<&'a str> {
    let mut text = root;
    for token in pointer.split('/').skip(1) {
        text = members(text)?.remove(&unescape(token))?;
    }
    Some(text)
}

/// Returns the text of each value in an object or array, by its key or index.
fn members(text: &str) -> Option<HashMap<String, &str>> {
    let mut members = HashMap::new();
    if let Ok(items) = serde_json::from_slice::<Vec<&RawValue>>(text.as_bytes()) {
        for (index, item) in items.into_iter().enumerate() {
            members.insert(index.to_string(), item.get());
        }
    } else {
        let fields: HashMap<String, &RawValue> = serde_json::from_slice(text.as_bytes()).ok()?;
        for (key, field) in fields {
            members.insert(key, field.get());
        }
    }
    Some(members)
}
