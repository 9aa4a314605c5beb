//! Makes text from outside safe to print: bounded, and without control characters.

/// Puts `text` on one line of at most `width` characters.
pub(crate) fn line(text: &str, width: usize) -> String {
    let mut shown = String::new();
    for (index, character) in text.chars().enumerate() {
        if index >= width {
            shown.push('…');
            break;
        }
        let reorders_text = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || reorders_text {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Returns the last place up to `index` at which `text` may be cut.
pub(crate) fn floor_boundary(text: &str, index: usize) -> usize {
    let mut places = 0..=index.min(text.len());
    places
        .rfind(|place| text.is_char_boundary(*place))
        .unwrap_or(0)
}

/// Joins the first `most` items with commas, and counts the rest of `total`.
pub(crate) fn list<T: AsRef<str>>(
    items: impl IntoIterator<Item = T>,
    most: usize,
    total: usize,
) -> String {
    let mut shown = Vec::new();
    for item in items.into_iter().take(most) {
        shown.push(line(item.as_ref(), 120));
    }
    match total.saturating_sub(shown.len()) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Returns "1 session" or "2 sessions".
pub(crate) fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// Returns "1st", "2nd" or "11th".
pub(crate) fn ordinal(number: usize) -> String {
    let suffix = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{suffix}")
}

/// Returns a type's name as its user writes it: `Exclusive<Store>`, and not
/// `session_test::Exclusive<suite::Store>`.
pub(crate) fn short_type_name(full: &str) -> String {
    let ends_a_path = |character: char| !character.is_alphanumeric() && !"_:{}".contains(character);
    full.split_inclusive(ends_a_path)
        .map(|path| path.rsplit("::").next().unwrap_or(path))
        .collect()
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
