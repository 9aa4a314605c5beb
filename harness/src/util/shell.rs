//! Words of a command for the user to paste into a shell. Nothing here is ever executed.

/// Quotes a word, if it needs that.
#[must_use]
pub fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+:,./=@".contains(c);
    // A leading `=` needs quotes because it is a command lookup in zsh.
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(is_plain) {
        word.to_owned()
    } else if cfg!(windows) {
        format!("\"{}\"", word.replace('"', "\\\""))
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
