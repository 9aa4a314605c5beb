//! Makes text from outside safe to print: bounded, and without control characters.

use std::fmt::Write;

/// `text` on one line of at most `width` characters.
pub(crate) fn line(text: &str, width: usize) -> String {
    let mut shown = String::new();
    for (index, character) in text.chars().enumerate() {
        if index >= width {
            shown.push('…');
            break;
        }
        let reorders = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || reorders {
            let _ = write!(shown, "{}", character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The first `most` items with commas between, and a count of the rest of `total`.
pub(crate) fn list<T: AsRef<str>>(
    items: impl IntoIterator<Item = T>,
    most: usize,
    total: usize,
) -> String {
    let items: Vec<_> = items
        .into_iter()
        .take(most)
        .map(|item| line(item.as_ref(), 120))
        .collect();
    match total.saturating_sub(items.len()) {
        0 => items.join(", "),
        more => format!("{} and {more} more", items.join(", ")),
    }
}

/// "1 session" or "2 sessions".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A type's name as its user writes it: `Exclusive<Store>`, not `session_test::Exclusive<suite::Store>`.
pub(crate) fn short_type_name(full: &str) -> String {
    full.split_inclusive(|character: char| {
        !character.is_alphanumeric() && !"_:{}".contains(character)
    })
    .map(|path| path.rsplit("::").next().unwrap_or(path))
    .collect()
}

/// Writes past libtest's capture, for what must be seen whether or not any test fails.
pub(crate) fn announce(message: impl std::fmt::Display) {
    let line = format!("session-test: {message}\n");
    let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_escaped_and_cut() {
        assert_eq!(
            line("a\n\u{1b}[0m日本\u{202e}", 20),
            "a\\n\\u{1b}[0m日本\\u{202e}"
        );
        assert_eq!(line("日本語です", 3), "日本語…");
    }

    #[test]
    fn type_names_lose_their_paths() {
        assert_eq!(
            short_type_name("a::B<c::t::{{closure}}::D, (e::F, u8)>"),
            "B<D, (F, u8)>"
        );
    }
}
