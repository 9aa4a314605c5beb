//! The tests of one binary, and the arguments that run any subset of them.

use std::collections::BTreeSet;

use crate::cargo::{Binary, Options};
use crate::error::{Error, Result};
use crate::libtest::{HangTimeout, IgnoredTests, Invocation, JITTER_VAR, Trial, threads_flag};
use crate::setup::{Setup, TestSet};
use crate::suggest;

/// The flags that say which of a binary's tests take part in trials.
#[derive(Debug, clap::Args)]
pub struct Selection {
    /// Let ignored tests take part
    #[arg(long)]
    pub include_ignored: bool,

    /// Leave out the test with exactly this name
    #[arg(long, value_name = "TEST")]
    pub without: Vec<String>,
}

impl Selection {
    /// Rejects a `--without` that names no test, because it would silently leave nothing out.
    pub fn check(&self, suites: &[Suite], options: &Options) -> Result<()> {
        for name in &self.without {
            let exists = suites.iter().any(|suite| suite.find(name).is_some());
            if !exists {
                return Err(unknown_test(name, suites, options));
            }
        }
        Ok(())
    }
}

/// Returns the error for a name that no suite has, with the names that may have been meant.
pub fn unknown_test(name: &str, suites: &[Suite], options: &Options) -> Error {
    let all_names = suites.iter().flat_map(Suite::names);
    Error::UnknownTest {
        name: name.to_owned(),
        suggestions: suggest::similar_names(name, all_names),
        list_command: options.shell_command("--list"),
    }
}

/// A binary whose tests have been listed.
#[derive(Debug)]
pub struct Suite {
    pub binary: Binary,
    timeout: HangTimeout,
    /// Every test, ignored ones included.
    names: BTreeSet<String>,
    ignored: IgnoredTests,
}

impl Suite {
    /// Lists the tests of each binary.
    pub fn list_all(binaries: Vec<Binary>, timeout: HangTimeout) -> Result<Vec<Self>> {
        let mut suites = Vec::new();
        for binary in binaries {
            let names = Invocation::new(&binary, timeout, vec![]).list()?;
            let ignored = IgnoredTests::list(&binary, timeout)?;
            suites.push(Self {
                binary,
                timeout,
                names,
                ignored,
            });
        }
        Ok(suites)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// Returns the suite's own copy of `name`, or `None` if it has no such test.
    pub fn find(&self, name: &str) -> Option<&str> {
        self.names.get(name).map(String::as_str)
    }

    /// Returns the tests that take part in trials.
    pub fn select(&self, selection: &Selection) -> TestSet<'_> {
        let mut tests = self.runnable(selection.include_ignored);
        for name in &selection.without {
            tests.remove(name.as_str());
        }
        tests
    }

    /// Returns the tests that libtest runs when it is given no filter.
    fn runnable(&self, include_ignored: bool) -> TestSet<'_> {
        self.names()
            .filter(|&name| include_ignored || !self.ignored.contains(name))
            .collect()
    }

    /// Runs the binary once.
    pub fn run(&self, setup: &Setup<'_>) -> Result<Trial> {
        let args = self.shortest_args(setup);
        let mut invocation = Invocation::new(&self.binary, self.timeout, args);
        invocation.jitter = setup.jitter;
        invocation.run(&setup.tests, setup.thread_count(), &self.ignored.records)
    }

    /// Returns a shell command that runs `setup`, and names each of its tests.
    pub fn explicit_command(&self, setup: &Setup<'_>) -> String {
        self.shell_command(setup, self.naming_args(setup))
    }

    /// Returns the shortest shell command that runs `setup`.
    pub fn short_command(&self, setup: &Setup<'_>) -> String {
        self.shell_command(setup, self.shortest_args(setup))
    }

    fn shell_command(&self, setup: &Setup<'_>, mut args: Vec<String>) -> String {
        args.push(threads_flag(setup.thread_count()));
        let command = self.binary.shell_command(&args);
        match setup.jitter.or_else(|| self.inherited_jitter()) {
            Some(seed) => format!("{JITTER_VAR}={seed} {command}"),
            None => command,
        }
    }

    /// Returns the seed in the user's environment, which applies when a set-up has none.
    pub fn inherited_jitter(&self) -> Option<u64> {
        let seed = self.binary.launch.var(JITTER_VAR)?;
        seed.parse().ok()
    }

    /// Returns the arguments that name the set-up's tests or skip the others, whichever is shorter.
    ///
    /// Libtest takes names only as arguments, whose total size the system limits. The shorter list
    /// never holds much more than half of the names.
    fn shortest_args(&self, setup: &Setup<'_>) -> Vec<String> {
        let naming = self.naming_args(setup);
        let skipping = self.skipping_args(setup);
        if size_in_bytes(&naming) <= size_in_bytes(&skipping) {
            naming
        } else {
            skipping
        }
    }

    fn naming_args(&self, setup: &Setup<'_>) -> Vec<String> {
        let names = setup.tests.iter().map(|&name| name.to_owned()).collect();
        self.add_filter_flags(setup, names)
    }

    fn skipping_args(&self, setup: &Setup<'_>) -> Vec<String> {
        let runnable = self.runnable(self.has_ignored_test(setup));
        let skips = runnable
            .difference(&setup.tests)
            .map(|name| format!("--skip={name}"))
            .collect();
        self.add_filter_flags(setup, skips)
    }

    /// Adds the flags that make `filters` match whole names, and let any ignored tests run.
    fn add_filter_flags(&self, setup: &Setup<'_>, mut filters: Vec<String>) -> Vec<String> {
        if !filters.is_empty() {
            filters.insert(0, "--exact".into());
        }
        if self.has_ignored_test(setup) {
            filters.push("--include-ignored".into());
        }
        filters
    }

    fn has_ignored_test(&self, setup: &Setup<'_>) -> bool {
        setup.tests.iter().any(|&name| self.ignored.contains(name))
    }
}

/// Returns the size of the arguments, each with its terminating NUL.
fn size_in_bytes(args: &[String]) -> usize {
    args.iter().map(|arg| arg.len() + 1).sum()
}
