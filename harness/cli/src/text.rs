//! Phrases and excerpts that several messages use.

use std::time::Duration;

use session_test::__private::parse_duration;

/// Returns the number with its noun: "1 test", "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    let suffix = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{suffix}")
}

/// Returns the first few names, and says how many more there are.
pub fn abbreviated_list(names: &[String]) -> String {
    const MAX_SHOWN: usize = 8;
    let shown: Vec<_> = names
        .iter()
        .take(MAX_SHOWN)
        .map(|name| format!("`{name}`"))
        .collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Returns a program's output, indented, and without its middle if it is long.
pub fn excerpt(output: &str) -> String {
    const KEPT_AT_EACH_END: usize = 30;
    let mut lines: Vec<_> = output
        .trim_matches('\n')
        .lines()
        .map(|line| format!("    {line}").trim_end().to_owned())
        .collect();
    // The notice takes a line itself, so it must replace at least two.
    if lines.len() > 2 * KEPT_AT_EACH_END + 1 {
        let middle = KEPT_AT_EACH_END..lines.len() - KEPT_AT_EACH_END;
        let notice = format!("    ... {} lines left out ...", middle.len());
        lines.splice(middle, [notice]);
    }
    lines.join("\n")
}

/// Reads a flag's duration as the library reads its own.
pub fn parse_time(text: &str) -> Result<Duration, &'static str> {
    parse_duration(text).ok_or("it must be a number with a unit, such as 90s or 2m")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_excerpt_keeps_both_ends() {
        let output: String = (1..=100).map(|n| format!("{n}\n")).collect();
        let excerpt = excerpt(&output);
        assert!(excerpt.starts_with("    1\n") && excerpt.ends_with("    100"));
        assert!(excerpt.contains("    30\n    ... 40 lines left out ...\n    71\n"));
    }
}
