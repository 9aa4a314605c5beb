//! Checks what the compiler cannot: the manual's links, its index of messages, and its diffs.

use std::fs;
use std::path::{Path, PathBuf};

use super::PAGES;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn read(path: impl AsRef<Path>) -> String {
    let path = root().join(path);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// Returns the contents of the code blocks whose language starts with `language`.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let mut blocks = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        let (opening, content) = block.split_once('\n').unwrap();
        if opening.starts_with(language) {
            blocks.push(content);
        }
    }
    blocks
}

fn prose(page: &str) -> String {
    page.split("```").step_by(2).collect()
}

fn anchors(page: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    for line in prose(page).lines().filter(|line| line.starts_with('#')) {
        let mut anchor = line.trim_start_matches(['#', ' ']).to_lowercase();
        anchor.retain(|letter| letter.is_alphanumeric() || " -_".contains(letter));
        anchors.push(anchor.replace(' ', "-"));
    }
    anchors
}

/// Appends all Rust below `dir`, with continued string literals joined.
fn append_source(dir: &Path, source: &mut String) {
    for entry in fs::read_dir(dir).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            append_source(&path, source);
            continue;
        }
        for piece in read(path).split("\\\n") {
            source.push_str(piece.trim_start());
        }
    }
}

#[test]
fn every_page_is_listed_here_and_in_the_readme() {
    let readme = read("README.md");
    for entry in fs::read_dir(root().join("docs")).unwrap() {
        let page = format!("docs/{}", entry.unwrap().file_name().display());
        assert!(PAGES.contains(&&*page), "add {page} to tests/src/docs.rs");
        assert!(
            readme.contains(&format!("({page})")),
            "link {page} from the README"
        );
    }
}

#[test]
fn every_link_leads_somewhere() {
    for page in PAGES {
        for after_label in prose(&read(page)).split("](").skip(1) {
            let (link, _) = after_label.split_once(')').unwrap();
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let mut target = root().join(page);
            if !file.is_empty() {
                target.set_file_name(file);
            }
            assert!(target.exists(), "{page} links to {link}");
            if !anchor.is_empty() {
                let anchors = anchors(&read(target));
                assert!(
                    anchors.contains(&anchor.to_owned()),
                    "{page} links to {link}"
                );
            }
        }
    }
}

#[test]
fn every_message_in_the_index_is_in_the_source() {
    let mut source = String::new();
    append_source(&root().join("harness/src"), &mut source);
    append_source(&root().join("harness-macros/src"), &mut source);

    let page = read("docs/errors.md");
    let (_, index) = page.split_once("## When a test fails").unwrap();
    let rows: Vec<_> = index.split("\n| `").skip(1).collect();
    assert!(!rows.is_empty());
    for row in rows {
        let (message, _) = row.split_once('`').unwrap();
        assert!(source.contains(message), "no message has {message:?}");
    }
}

#[test]
fn the_steps_of_the_tutorial_lead_to_the_example() {
    let page = read("docs/tutorial.md");
    let mut program = blocks(&page, "rust")[0].to_owned();
    for diff in blocks(&page, "diff") {
        for hunk in diff.split("@@\n") {
            let before = side_of(hunk, '-');
            assert_eq!(program.matches(&before).count(), 1, "{hunk}");
            program = program.replace(&before, &side_of(hunk, '+'));
        }
    }
    let example = read("examples/tests/tutorial.rs");
    let (_heading, example) = example.split_once("\n\n").unwrap();
    assert_eq!(program, example);
}

/// Returns the hunk's context and the lines that have `sign`, without their first column.
fn side_of(hunk: &str, sign: char) -> String {
    let mut side = String::new();
    for line in hunk.split_inclusive('\n') {
        side.extend(line.strip_prefix([' ', sign]));
    }
    side
}
