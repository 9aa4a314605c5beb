//! Generated packages that use the harness, and the shell commands that are run in them.
//!
//! The library is built once and handed to the compiler by flags. As a dependency it would be built
//! again for each profile, target and sanitizer.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use tempfile::TempDir;

/// A command inherits no variable with one of these prefixes, since each would change its build or
/// its run.
const SETTING_PREFIXES: [&str; 5] = ["CARGO_", "NEXTEST", "RUST_", "RUSTFLAGS", "SESSION_TEST_"];

/// The directory that holds the built library, and rstest.
static LIBRARY_DIR: LazyLock<PathBuf> = LazyLock::new(|| {
    let harness = Path::new(env!("CARGO_MANIFEST_DIR")).join("../harness");
    let dependencies = format!(
        "[dependencies]\n\
         session-test = {{ path = '{}', features = ['interpose'] }}\n\
         rstest = {{ version = '*', default-features = false }}",
        harness.display()
    );
    let package = Package::new(&dependencies)
        .file("Cargo.lock", include_str!("../../../Cargo.lock"))
        .file("src/lib.rs", "");
    let target_dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("library");
    let output = clean_command(env!("CARGO"))
        .args(["build", "--offline", "-p", "session-test", "-p", "rstest"])
        .env("CARGO_TARGET_DIR", &target_dir)
        .env("CARGO_INCREMENTAL", "0")
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .current_dir(package.dir.path())
        .output()
        .unwrap();
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{messages}");
    target_dir.join("debug")
});

pub struct Package {
    dir: TempDir,
}

impl Package {
    /// Creates a package named `suite`, whose manifest ends in `tables`.
    pub fn new(tables: &str) -> Self {
        // A printed path has to be quoted for these characters.
        let dir = TempDir::with_prefix("it's a suite ").unwrap();
        let manifest = manifest("suite", "2.0.0", tables);
        Self { dir }.file("Cargo.toml", &manifest)
    }

    pub fn file(self, path: &str, contents: &str) -> Self {
        let path = self.dir.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    /// Runs `line` in a shell, in the package's directory. There, `rustc "$@"` finds the library.
    pub fn shell(&self, line: &str) -> Printed {
        let library = LIBRARY_DIR.display();
        let flags = [
            format!("--extern=session_test={library}/libsession_test.rlib"),
            format!("--extern=rstest={library}/librstest.rlib"),
            format!("-Ldependency={library}/deps"),
        ];
        let output = clean_command("sh")
            .args(["-c", line, "sh"])
            .args(&flags)
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
            .env("CARGO_ENCODED_RUSTDOCFLAGS", flags.join("\x1f"))
            .env("CARGO_INCREMENTAL", "0")
            .env("CARGO_NET_OFFLINE", "true")
            .env("SESSION_TEST_STATE_DIR", self.dir.path().join("state"))
            .current_dir(self.dir.path())
            .output()
            .unwrap();
        let text = [output.stdout, output.stderr].concat();
        Printed {
            line: line.to_owned(),
            has_succeeded: output.status.success(),
            text: String::from_utf8_lossy(&text).into_owned(),
        }
    }
}

/// What a command wrote to both of its streams.
pub struct Printed {
    line: String,
    pub has_succeeded: bool,
    pub text: String,
}

impl Display for Printed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "$ {}\n{}", self.line, self.text)
    }
}

pub fn manifest(name: &str, version: &str, tables: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '{version}'\nedition = '2024'\n{tables}")
}

fn clean_command(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        let is_setting = SETTING_PREFIXES
            .iter()
            .any(|prefix| text.starts_with(prefix));
        if is_setting && text != "CARGO_HOME" {
            command.env_remove(&name);
        }
    }
    command
}
