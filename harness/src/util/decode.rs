//! Reads a file's bytes as text: UTF-8, or what its byte order mark says.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

pub(crate) const NOT_TEXT: &str =
    "is not UTF-8, or UTF-16 with a byte order mark; save it as UTF-8";

/// Says where the first flaw is in text that has had one replaced.
pub(crate) fn describe_flaw(text: &str) -> String {
    let before = text
        .split(char::REPLACEMENT_CHARACTER)
        .next()
        .unwrap_or_default();
    format!("line {} {NOT_TEXT}", before.matches('\n').count() + 1)
}

/// Returns the mark for text that is to replace `bytes`, if those have one.
pub(crate) fn mark_of(bytes: &[u8]) -> &'static str {
    Encoding::for_bom(bytes).map_or("", |_| "\u{feff}")
}

/// Also returns whether it had flaws, which are replaced with U+FFFD.
pub(crate) fn whole(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _encoding, has_flaws) = UTF_8.decode(bytes);
    (text, has_flaws)
}

/// Decodes a file piece by piece. A character that is still being written waits for the next piece.
pub(crate) struct Decoder(encoding_rs::Decoder);

impl Decoder {
    pub fn new() -> Self {
        Self(UTF_8.new_decoder())
    }

    /// Appends to `text`. Returns whether the piece had flaws, which are replaced with U+FFFD.
    pub fn decode(&mut self, piece: &[u8], text: &mut String) -> bool {
        text.reserve(
            self.0
                .max_utf8_buffer_length(piece.len())
                .unwrap_or_default(),
        );
        let (_result, _read, has_flaws) = self.0.decode_to_string(piece, text, false);
        has_flaws
    }
}
