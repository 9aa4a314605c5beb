//! What is being compiled, as far as cargo and the compiler's arguments tell.
//!
//! It is read anew for each test, since an editor expands the macros of many crates in one process.

use std::env;
use std::path::PathBuf;

use syn::Ident;

pub(super) struct Invocation {
    /// False also where that cannot be told.
    pub is_test_build: bool,
    root_file: PathBuf,
}

impl Invocation {
    pub fn read() -> Self {
        let mut arguments = env::args_os();
        // Cargo gives the file before the flag.
        let root_file = arguments.find(|argument| argument.as_encoded_bytes().ends_with(b".rs"));
        Self {
            root_file: root_file.unwrap_or_default().into(),
            is_test_build: arguments.any(|flag| flag == "--test"),
        }
    }

    /// What the report needs to print the command that reruns the test.
    pub fn origin(&self, function: &Ident) -> String {
        let is_in = |dir: &str| {
            self.root_file
                .iter()
                .rev()
                .skip(1)
                .take(2)
                .any(|part| part == dir)
        };
        // Cargo sets the first for tests and benchmarks, and the second for binaries and examples.
        let kind = match (
            env::var_os("CARGO_TARGET_TMPDIR"),
            env::var_os("CARGO_BIN_NAME"),
        ) {
            (Some(_), _) if is_in("benches") => "bench",
            (Some(_), _) => "test",
            (None, Some(_)) if is_in("examples") && !is_in("src") => "example",
            (None, Some(_)) => "bin",
            (None, None) => "lib",
        };
        let variable = |name| env::var(name).unwrap_or_default();
        format!(
            "{} {kind} {} {function}",
            variable("CARGO_PKG_NAME"),
            variable("CARGO_CRATE_NAME")
        )
    }
}
