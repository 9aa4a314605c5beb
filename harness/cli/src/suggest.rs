//! The test names that a mistyped one may have meant.

const MOST_SUGGESTIONS: usize = 5;
const LEAST_LIKENESS: f64 = 0.6;

/// The names nearest to `typed`, best first.
pub fn near<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut scored: Vec<_> = names
        .into_iter()
        .map(|name| (likeness(typed, name), name))
        .filter(|&(likeness, _)| likeness >= LEAST_LIKENESS)
        .collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup();
    scored.truncate(MOST_SUGGESTIONS);
    scored.into_iter().map(|(_, name)| name.into()).collect()
}

/// From 0 to 1. People leave out the module path, or the end of a long name, as often as they
/// mistype.
fn likeness(typed: &str, name: &str) -> f64 {
    let whole = strsim::normalized_damerau_levenshtein(typed, name);
    let functions = strsim::normalized_damerau_levenshtein(function(typed), function(name));
    let part = if name.contains(typed) { 0.8 } else { 0.0 };
    whole.max(functions).max(part)
}

fn function(path: &str) -> &str {
    path.rsplit_once("::").map_or(path, |(_, last)| last)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_typos_missing_modules_and_fragments() {
        let names = ["store::tests::saves_a_session", "pty::resizes"];
        assert_eq!(near("pty::reiszes", names), [names[1]]);
        assert_eq!(near("saves_a_sesion", names), [names[0]]);
        assert_eq!(near("saves", names), [names[0]]);
        assert!(near("unrelated", names).is_empty());
    }
}
