//! What is being compiled, as far as cargo and the compiler's arguments tell.

use std::sync::LazyLock;
use std::{env, fs};

use syn::Ident;

/// Variables are read anew for each test, since an editor expands the macros of many crates in one
/// process. A process's arguments never change.
static ARGUMENTS: LazyLock<Arguments> = LazyLock::new(Arguments::read);

/// What the compiler's arguments say.
#[derive(Default)]
struct Arguments {
    is_test_build: bool,
    platform: Option<String>,
    declares_default_features: bool,
    has_default_features: bool,
    /// Those that are on, except for `default`.
    features: Vec<String>,
}

/// Returns false also where that cannot be told.
pub(super) fn is_test_build() -> bool {
    ARGUMENTS.is_test_build
}

/// Returns what the report needs to print the command that reruns the test: the package, the flags
/// of `cargo test` that only the compiler knows, and the function.
pub(super) fn origin(function: &Ident) -> String {
    let mut words = vec![env::var("CARGO_PKG_NAME").unwrap_or_default()];
    if env::var_os("UNSTABLE_RUSTDOC_TEST_PATH").is_some() {
        words.push("--doc".to_owned());
    } else if let Some(platform) = &ARGUMENTS.platform {
        // rustdoc passes this flag even if the user did not.
        words.push(format!("--target {platform}"));
    }
    if ARGUMENTS.declares_default_features && !ARGUMENTS.has_default_features {
        words.push("--no-default-features".to_owned());
    }
    if !ARGUMENTS.features.is_empty() {
        words.push(format!("--features {}", ARGUMENTS.features.join(",")));
    }
    words.push(function.to_string());
    words.join(" ")
}

impl Arguments {
    fn read() -> Self {
        let mut arguments = Self::default();
        let mut words = words().into_iter();
        while let Some(word) = words.next() {
            if word == "--test" {
                arguments.is_test_build = true;
            } else if let Some((flag, value)) = word.split_once('=') {
                arguments.note(flag, value);
            } else if matches!(word.as_str(), "--cfg" | "--check-cfg" | "--target") {
                arguments.note(&word, &words.next().unwrap_or_default());
            }
        }
        arguments
    }

    fn note(&mut self, flag: &str, value: &str) {
        match flag {
            "--target" => self.platform = Some(value.to_owned()),
            "--check-cfg" if value.starts_with("cfg(feature,") => {
                self.declares_default_features |= value.contains("\"default\"");
            }
            "--cfg" if value == "feature=\"default\"" => self.has_default_features = true,
            "--cfg" => {
                if let Some(quoted) = value.strip_prefix("feature=") {
                    self.features.push(quoted.trim_matches('"').to_owned());
                }
            }
            _ => {}
        }
    }
}

/// Returns the compiler's arguments. `@path` stands for the lines of that file.
fn words() -> Vec<String> {
    let mut words = Vec::new();
    for argument in env::args_os() {
        let word = argument.to_string_lossy();
        if let Some(path) = word.strip_prefix('@') {
            let lines = fs::read_to_string(path).unwrap_or_default();
            words.extend(lines.lines().map(str::to_owned));
        } else {
            words.push(word.into_owned());
        }
    }
    words
}
