//! The test names that a mistyped one may have meant.

const MAX_SUGGESTIONS: usize = 5;
const MIN_SIMILARITY: f64 = 0.6;
/// The similarity of a name that contains all that was typed.
const SUBSTRING_SIMILARITY: f64 = 0.8;

#[derive(PartialEq)]
struct Suggestion<'a> {
    name: &'a str,
    similarity: f64,
}

/// Returns the names that are most like `typed`, best first.
pub fn similar_names<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut suggestions = Vec::new();
    for name in names {
        let similarity = similarity(typed, name);
        if similarity >= MIN_SIMILARITY {
            suggestions.push(Suggestion { name, similarity });
        }
    }
    suggestions.sort_by(|a, b| {
        let best_first = b.similarity.total_cmp(&a.similarity);
        best_first.then_with(|| a.name.cmp(b.name))
    });
    // Several binaries may have a test with the same name.
    suggestions.dedup();
    suggestions
        .iter()
        .take(MAX_SUGGESTIONS)
        .map(|suggestion| suggestion.name.to_owned())
        .collect()
}

/// Returns a score from 0 to 1.
///
/// The score is the best of three, because people leave out the module path, or the end of a long
/// name, as often as they mistype.
fn similarity(typed: &str, name: &str) -> f64 {
    let of_paths = strsim::normalized_damerau_levenshtein(typed, name);
    let of_functions =
        strsim::normalized_damerau_levenshtein(last_segment(typed), last_segment(name));
    let best = of_paths.max(of_functions);
    if name.contains(typed) {
        best.max(SUBSTRING_SIMILARITY)
    } else {
        best
    }
}

fn last_segment(path: &str) -> &str {
    match path.rsplit_once("::") {
        Some((_, last)) => last,
        None => path,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_typos_missing_modules_and_fragments() {
        let names = ["store::tests::saves_a_session", "pty::resizes"];
        assert_eq!(similar_names("pty::reiszes", names), [names[1]]);
        assert_eq!(similar_names("saves_a_sesion", names), [names[0]]);
        assert_eq!(similar_names("saves", names), [names[0]]);
        assert!(similar_names("unrelated", names).is_empty());
    }
}
