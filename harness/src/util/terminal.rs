//! Text that was written for a terminal.

use std::borrow::Cow;

const ESCAPE: char = '\u{1b}';

/// Collects what a line has besides escape codes.
struct Plain(String);

/// Returns `text` without escape codes, and without carriage returns at the ends of its lines. If the
/// text that is `sought` in it has either, it stays as it is.
pub(crate) fn plain_for<'a>(sought: &str, text: &'a str) -> Cow<'a, str> {
    let has_codes = |text: &str| text.contains(ESCAPE) || text.contains('\r');
    if has_codes(sought) || !has_codes(text) {
        return text.into();
    }
    let mut plain = String::new();
    for line in text.split_inclusive('\n') {
        let content = line.trim_end_matches('\n');
        // Each line has a parser of its own, so that a code which is never ended hides no more.
        let mut shown = Plain(String::new());
        vte::Parser::new().advance(&mut shown, content.as_bytes());
        plain += shown.0.trim_matches('\r');
        plain += &line[content.len()..];
    }
    plain.into()
}

impl vte::Perform for Plain {
    fn print(&mut self, character: char) {
        self.0.push(character);
    }

    fn execute(&mut self, control: u8) {
        self.0.push(control.into());
    }
}
