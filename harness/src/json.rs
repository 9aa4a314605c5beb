//! JSON as programs and editors save it.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_core::de::{Deserialize, DeserializeOwned};
use serde_json::value::RawValue;

/// Reads UTF-8, and UTF-16 as PowerShell writes it, with or without a byte order mark.
pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    parse_utf8(&to_utf8(bytes)?)
}

fn to_utf8(bytes: &[u8]) -> Result<Cow<'_, [u8]>, String> {
    // JSON starts with an ASCII character, so in UTF-16 one of its first two bytes is zero.
    Ok(match bytes {
        [0xFF, 0xFE, ..] | [1..=127, 0, ..] => from_utf16(bytes, u16::from_le_bytes)?.into(),
        [0xFE, 0xFF, ..] | [0, 1..=127, ..] => from_utf16(bytes, u16::from_be_bytes)?.into(),
        _ => bytes.into(),
    })
}

fn parse_utf8<'a, T: Deserialize<'a>>(utf8: &'a [u8]) -> Result<T, String> {
    serde_json::from_slice(utf8.strip_prefix("\u{feff}".as_bytes()).unwrap_or(utf8)).map_err(
        |error| {
            // A character that is cut off at the end is only unfinished.
            let is_foreign = str::from_utf8(utf8).is_err_and(|flaw| flaw.error_len().is_some());
            if is_foreign {
                format!("{error} (the file is not UTF-8 or UTF-16; save it as UTF-8)")
            } else {
                error.to_string()
            }
        },
    )
}

/// The document, as UTF-8, with the JSON text `value` at `pointer`.
///
/// The text is spliced, as a trip through `Value` would round numbers and reorder keys.
pub(crate) fn with_field(bytes: &[u8], pointer: &str, value: &str) -> Result<Vec<u8>, String> {
    let Some((path, last)) = pointer
        .rsplit_once('/')
        .filter(|_| pointer.starts_with('/'))
    else {
        return Err(format!(
            "{pointer:?} is not a JSON pointer; write it like \"/{pointer}\""
        ));
    };
    let unescape = |token: &str| token.replace("~1", "/").replace("~0", "~");
    let document = to_utf8(bytes)?;
    let root = parse_utf8::<&RawValue>(&document)?.get();
    let parent = path
        .split('/')
        .skip(1)
        .try_fold(root, |text, token| members(text)?.remove(&unescape(token)));
    let (parent, siblings) = parent
        .zip(parent.and_then(members))
        .ok_or_else(|| format!("it has no object or array at {path:?}"))?;

    let (key, offset) = (unescape(last), |part: &str| {
        part.as_ptr().addr() - document.as_ptr().addr()
    });
    let (range, text) = match siblings.get(&key) {
        Some(old) => (offset(old)..offset(old) + old.len(), value.to_owned()),
        None if parent.starts_with('[') => {
            return Err(format!(
                "{pointer} is not in an array of {}",
                siblings.len()
            ));
        }
        None => {
            let end = offset(parent) + parent[..parent.len() - 1].trim_end().len();
            let comma = if siblings.is_empty() { "" } else { ", " };
            (
                end..end,
                format!("{comma}{}: {value}", serde_json::Value::String(key)),
            )
        }
    };
    Ok([
        &document[..range.start],
        text.as_bytes(),
        &document[range.end..],
    ]
    .concat())
}

/// The text of each value in an object or array, by its key or index.
fn members(text: &str) -> Option<HashMap<String, &str>> {
    let raw: HashMap<String, &RawValue> = match serde_json::from_str::<Vec<&RawValue>>(text) {
        Ok(items) => (0_usize..)
            .map(|index| index.to_string())
            .zip(items)
            .collect(),
        Err(_) => serde_json::from_str(text).ok()?,
    };
    Some(
        raw.into_iter()
            .map(|(key, value)| (key, value.get()))
            .collect(),
    )
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Vec<u8>, String> {
    let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16(&units)
        .map(String::into_bytes)
        .map_err(|error| error.to_string())
}
