//! Commands for the user to paste into a shell. Nothing here is ever executed.

use std::env;

use session_test::__private::quote;

/// Quotes the words, and joins them into one command line.
pub fn join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted: Vec<_> = words.into_iter().map(|word| quote(word.as_ref())).collect();
    quoted.join(" ")
}

/// Returns a `cargo test` command with `flags` for cargo and `args` for the test binaries.
pub fn cargo_test(flags: &[String], args: &[String]) -> String {
    let mut words = cargo();
    words.push("test".into());
    words.extend_from_slice(flags);
    if !args.is_empty() {
        words.push("--".into());
        words.extend_from_slice(args);
    }
    join(words)
}

/// Returns the words that start cargo, with the `+toolchain` that the user chose, if any.
fn cargo() -> Vec<String> {
    let mut words = vec!["cargo".to_owned()];
    if env::var("RUSTUP_TOOLCHAIN_SOURCE").is_ok_and(|source| source == "cli")
        && let Ok(toolchain) = env::var("RUSTUP_TOOLCHAIN")
    {
        words.push(format!("+{toolchain}"));
    }
    words
}

/// Returns the words that start this program.
///
/// They are its path unless it is installed, because cargo would not find it.
pub fn this_program() -> Vec<String> {
    if !is_installed()
        && let Ok(program) = env::current_exe()
    {
        return vec![program.display().to_string()];
    }
    let mut words = cargo();
    words.push("session-test".into());
    words
}

fn is_installed() -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    let file = [env!("CARGO_BIN_NAME"), env::consts::EXE_SUFFIX].concat();
    env::split_paths(&path).any(|dir| dir.join(&file).is_file())
}

#[cfg(all(test, unix))]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn a_shell_reads_back_the_same_words() {
        let words = [
            "a::b",
            "r#type",
            "it's",
            "$(id) `id`",
            "",
            "*",
            "~",
            "größe",
        ];
        let script = format!("printf '%s\\n' {}", join(words));
        let output = Command::new("sh").args(["-c", &script]).output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(printed.lines().collect::<Vec<_>>(), words);
    }
}
