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

    /// Returns what the report needs to print the command that reruns the test.
    pub fn origin(&self, function: &Ident) -> String {
        let package = env::var("CARGO_PKG_NAME").unwrap_or_default();
        let krate = env::var("CARGO_CRATE_NAME").unwrap_or_default();
        format!("{package} {} {krate} {function}", self.target_kind())
    }

    fn target_kind(&self) -> &'static str {
        let is_test_or_bench = env::var_os("CARGO_TARGET_TMPDIR").is_some();
        let is_bin_or_example = env::var_os("CARGO_BIN_NAME").is_some();
        if is_test_or_bench {
            if self.is_in("benches") {
                "bench"
            } else {
                "test"
            }
        } else if !is_bin_or_example {
            "lib"
        } else if self.is_in("examples") && !self.is_in("src") {
            "example"
        } else {
            "bin"
        }
    }

    /// Whether the crate's root file is in `dir`, or one level below it.
    fn is_in(&self, dir: &str) -> bool {
        self.root_file
            .ancestors()
            .skip(1)
            .take(2)
            .any(|ancestor| ancestor.ends_with(dir))
    }
}
