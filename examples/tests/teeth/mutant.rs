//! Builds the suites against a copy of the systems that has one bug in it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use session_test::ProjectDir;

const EXAMPLES: &str = env!("CARGO_MANIFEST_DIR");

/// Kept between runs, so that only what has changed is built again.
const WORKSHOP: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/teeth");

/// Each suite runs once for each of these numbers of test threads.
const THREADS: [usize; 10] = [1, 2, 3, 4, 8, 16, 64, 64, 64, 64];

/// Writes `wrong` in the one place where `src/<file>` says `right`.
pub struct Bug {
    pub name: &'static str,
    pub file: &'static str,
    pub right: &'static str,
    pub wrong: &'static str,
}

impl Bug {
    /// Checks that every run of each suite fails exactly the tests in `by`, which is sorted.
    pub fn is_caught(&self, project: &ProjectDir, suites: &[&str], by: &[&str]) -> Result<()> {
        for suite in suites {
            let binary = self.build(suite)?;
            for threads in THREADS {
                let run = project
                    .command(&binary)
                    .arg(format!("--test-threads={threads}"))
                    .env("SESSION_TEST_STATE_DIR", project.join("state"))
                    .output()?;
                let report = String::from_utf8(run.stdout)?;
                assert_eq!(
                    failures(&report),
                    by,
                    "{suite}, {threads} threads:\n{report}"
                );
            }
        }
        Ok(())
    }

    /// Checks that each of three runs of this lifecycle check has a finding with all of these texts.
    pub fn is_found(&self, project: &ProjectDir, check: &str, texts: &[&str]) -> Result<()> {
        let binary = self.build("lifecycles")?;
        for _ in 0..3 {
            let run = project.command(&binary).arg(check).output()?;
            let report = String::from_utf8(run.stdout)?;
            assert_eq!(failures(&report), [check], "{report}");
            for text in texts {
                assert!(report.contains(text), "no `{text}` in:\n{report}");
            }
        }
        Ok(())
    }

    /// Two tests may want one bug, and must not lay it out at once.
    fn build(&self, suite: &str) -> Result<PathBuf> {
        fs::create_dir_all(WORKSHOP)?;
        let turn = File::create(Path::new(WORKSHOP).join("turn"))?;
        turn.lock()?;
        build(&self.plant()?, suite)
    }

    /// Lays out a package with the bug in it, and gives its directory.
    fn plant(&self) -> Result<PathBuf> {
        let package = Path::new(WORKSHOP).join(self.name);
        let examples = Path::new(EXAMPLES);
        let planted = examples.join("src").join(self.file);
        for file in sources(examples)? {
            let mut text = fs::read_to_string(&file)?;
            if file == planted {
                ensure!(
                    text.matches(self.right).count() == 1,
                    "{} must say `{}` once",
                    self.file,
                    self.right
                );
                text = text.replace(self.right, self.wrong);
            }
            update(&package.join(file.strip_prefix(examples)?), &text)?;
        }
        update(
            &package.join("src/lib.rs"),
            "pub mod resume; pub mod sandbox; mod support;",
        )?;
        update(&package.join("Cargo.toml"), &manifest(self.name))?;
        fs::copy(examples.join("../Cargo.lock"), package.join("Cargo.lock"))?;
        Ok(package)
    }
}

/// The terminal server is left out, and its dependencies with it.
fn sources(examples: &Path) -> Result<Vec<PathBuf>> {
    let mut files = vec![examples.join("src/support.rs")];
    for system in ["src/resume", "src/sandbox"] {
        for entry in fs::read_dir(examples.join(system))? {
            files.push(entry?.path());
        }
    }
    Ok(files)
}

fn manifest(name: &str) -> String {
    format!(
        r#"
        workspace = {{}}
        package = {{ name = "{name}", edition = "2024" }}
        lib = {{ name = "session_test_examples" }}
        features = {{ default = ["track"], track = [] }}
        profile.dev = {{ debug = false, incremental = false }}
        test = [
            {{ name = "resume", path = '{EXAMPLES}/tests/resume/main.rs' }},
            {{ name = "resume_shared", path = '{EXAMPLES}/tests/resume_shared.rs' }},
            {{ name = "sandboxes", path = '{EXAMPLES}/tests/sandboxes/main.rs' }},
            {{ name = "lifecycles", path = '{EXAMPLES}/tests/lifecycles/sandbox.rs' }},
        ]

        [dependencies]
        serde = {{ version = "1", features = ["derive"] }}
        serde_json = "1"
        session-test = {{ path = '{EXAMPLES}/../harness' }}
        thiserror = "2"
        tokio = {{ version = "1", features = ["io-util", "macros", "net", "rt", "sync", "time"] }}

        [dev-dependencies]
        anyhow = "1"
        futures = {{ version = "0.3", default-features = false, features = ["alloc"] }}
        "#
    )
}

/// Leaves a file that is up to date alone, as cargo goes by modification times.
fn update(path: &Path, text: &str) -> Result<()> {
    if !fs::read_to_string(path).is_ok_and(|old| old == text) {
        fs::create_dir_all(path.parent().context("a file has a parent")?)?;
        fs::write(path, text)?;
    }
    Ok(())
}

/// Gives the path of the suite's test binary.
fn build(package: &Path, suite: &str) -> Result<PathBuf> {
    let cargo = Command::new(env!("CARGO"))
        .args(["test", "--offline", "--no-run", "--test", suite])
        .arg("--message-format=json-render-diagnostics")
        .arg(format!("--target-dir={WORKSHOP}/target"))
        .current_dir(package)
        .output()?;
    ensure!(
        cargo.status.success(),
        "{}",
        String::from_utf8_lossy(&cargo.stderr)
    );
    serde_json::Deserializer::from_slice(&cargo.stdout)
        .into_iter::<serde_json::Value>()
        .find_map(|message| Some(message.ok()?["executable"].as_str()?.into()))
        .context("cargo named no test binary")
}

/// The names in libtest's closing list of failures, which it sorts.
fn failures(report: &str) -> Vec<&str> {
    let list = report
        .rsplit_once("\nfailures:\n")
        .map_or("", |(_, list)| list);
    list.lines()
        .map_while(|line| line.strip_prefix("    "))
        .collect()
}
