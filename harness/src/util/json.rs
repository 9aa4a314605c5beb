//! JSON as programs and editors save it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use serde_core::de::{Deserialize, DeserializeOwned};
use serde_json::value::RawValue;

/// Reads UTF-8, and UTF-16 as PowerShell writes it, with or without a byte order mark.
pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    parse_utf8(&to_utf8(bytes)?)
}

fn to_utf8(bytes: &[u8]) -> Result<Cow<'_, [u8]>, String> {
    // JSON starts with an ASCII character, so in UTF-16 one of its first two bytes is zero.
    let read_unit = match bytes {
        [0xFF, 0xFE, ..] | [1..=127, 0, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] | [0, 1..=127, ..] => u16::from_be_bytes,
        _ => return Ok(bytes.into()),
    };
    let (pairs, _unfinished) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(read_unit).collect();
    let text = String::from_utf16(&units).map_err(|error| error.to_string())?;
    Ok(text.into_bytes().into())
}

fn parse_utf8<'a, T: Deserialize<'a>>(utf8: &'a [u8]) -> Result<T, String> {
    let without_mark = utf8.strip_prefix("\u{feff}".as_bytes()).unwrap_or(utf8);
    serde_json::from_slice(without_mark).map_err(|error| {
        // A character that is cut off at the end is only unfinished.
        let has_other_encoding = str::from_utf8(utf8).is_err_and(|flaw| flaw.error_len().is_some());
        if has_other_encoding {
            format!("{error} (the file is not UTF-8 or UTF-16; save it as UTF-8)")
        } else {
            error.to_string()
        }
    })
}

/// Returns the document, as UTF-8, with the JSON text `value` at `pointer`.
///
/// The text is spliced, because a trip through `Value` would round numbers and reorder keys.
pub(crate) fn with_field(bytes: &[u8], pointer: &str, value: &str) -> Result<Vec<u8>, String> {
    if !pointer.is_empty() && !pointer.starts_with('/') {
        return Err(format!(
            "{pointer:?} is not a JSON pointer; write it like \"/{pointer}\""
        ));
    }
    let (parent_pointer, last_token) = pointer.rsplit_once('/').unwrap_or_default();
    let key = unescape(last_token);

    let document = to_utf8(bytes)?;
    let root = parse_utf8::<&RawValue>(&document)?.get();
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

fn splice(document: &[u8], replaced: Range<usize>, text: &str) -> Vec<u8> {
    [
        &document[..replaced.start],
        text.as_bytes(),
        &document[replaced.end..],
    ]
    .concat()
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
