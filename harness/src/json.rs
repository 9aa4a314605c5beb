//! JSON as programs and editors save it.

use std::borrow::Cow;

use serde_core::de::DeserializeOwned;

/// Reads UTF-8, and UTF-16 as PowerShell writes it, with or without a byte order mark.
pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    // JSON starts with an ASCII character, so in UTF-16 one of its first two bytes is zero.
    let utf8 = match bytes {
        [0xFF, 0xFE, ..] | [1..=127, 0, ..] => from_utf16(bytes, u16::from_le_bytes)?.into(),
        [0xFE, 0xFF, ..] | [0, 1..=127, ..] => from_utf16(bytes, u16::from_be_bytes)?.into(),
        _ => Cow::Borrowed(bytes),
    };
    serde_json::from_slice(utf8.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&utf8)).map_err(|error| {
        // A character that is cut off at the end is only unfinished.
        let is_foreign = str::from_utf8(&utf8).is_err_and(|flaw| flaw.error_len().is_some());
        if is_foreign {
            format!("{error} (the file is not UTF-8 or UTF-16; save it as UTF-8)")
        } else {
            error.to_string()
        }
    })
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Vec<u8>, String> {
    let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16(&units).map(String::into_bytes).map_err(|error| error.to_string())
}
