//! JSON as programs and editors save it.

use std::borrow::Cow;

use serde_core::de::DeserializeOwned;

/// Reads UTF-8 with or without a byte order mark, and UTF-16 with one, as PowerShell writes it.
pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    let utf8 = match bytes {
        [0xEF, 0xBB, 0xBF, rest @ ..] => Cow::Borrowed(rest),
        [0xFF, 0xFE, rest @ ..] => from_utf16(rest, u16::from_le_bytes)?.into(),
        [0xFE, 0xFF, rest @ ..] => from_utf16(rest, u16::from_be_bytes)?.into(),
        _ => Cow::Borrowed(bytes),
    };
    serde_json::from_slice(&utf8).map_err(|error| error.to_string())
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Vec<u8>, String> {
    let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16(&units).map(String::into_bytes).map_err(|error| error.to_string())
}
