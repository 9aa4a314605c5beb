//! Commands for the user to paste into a POSIX shell. Nothing here is ever executed.

use std::borrow::Cow;
use std::env;

/// The words as one command line.
pub fn join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted: Vec<_> = words
        .into_iter()
        .map(|word| quote(word.as_ref()).into_owned())
        .collect();
    quoted.join(" ")
}

fn quote(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+:,./=@".contains(c);
    // A leading `=` is a command lookup in zsh.
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(is_plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

/// The words that start cargo, with the `+toolchain` that the user chose, if any.
pub fn cargo() -> Vec<String> {
    let chosen = env::var("RUSTUP_TOOLCHAIN_SOURCE").is_ok_and(|source| source == "cli");
    match env::var("RUSTUP_TOOLCHAIN") {
        Ok(toolchain) if chosen => vec!["cargo".into(), format!("+{toolchain}")],
        _ => vec!["cargo".into()],
    }
}

/// The words that start this program, which cargo finds only if it is installed.
pub fn this_program() -> Vec<String> {
    let path = env::var_os("PATH").unwrap_or_default();
    let installed = env::split_paths(&path).any(|dir| dir.join(env!("CARGO_BIN_NAME")).is_file());
    match env::current_exe() {
        Ok(program) if !installed => vec![program.display().to_string()],
        _ => [cargo(), vec!["session-test".into()]].concat(),
    }
}

#[cfg(test)]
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
