//! The tests of one binary, and the set-ups in which they can run.

use std::collections::BTreeSet;

use crate::cargo::Binary;
use crate::error::{Error, Result};
use crate::libtest::{HangTimeout, Invocation, JITTER_VAR, Trial, threads_flag};
use crate::process::limits;
use crate::suggest;

/// Test names, in the order in which libtest starts them.
pub type TestSet<'a> = BTreeSet<&'a str>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threads {
    AtMost(usize),
    /// One for each test, as far as the descriptor limit allows.
    All,
}

impl Threads {
    pub const SERIAL: Self = Self::AtMost(1);
}

/// Everything about a trial that this program controls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setup<'a> {
    pub tests: TestSet<'a>,
    pub threads: Threads,
    pub jitter: Option<u64>,
}

impl<'a> Setup<'a> {
    pub fn alone(test: &'a str) -> Self {
        Self {
            tests: [test].into(),
            threads: Threads::SERIAL,
            jitter: None,
        }
    }

    pub fn thread_count(&self) -> usize {
        let most = match self.threads {
            Threads::AtMost(threads) => threads,
            Threads::All => limits::tests_at_once(),
        };
        most.min(self.tests.len()).max(1)
    }
}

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
    /// Rejects a `--without` that would silently leave nothing out.
    pub fn check(&self, suites: &[Suite]) -> Result<()> {
        let is_unknown = |name: &&String| !suites.iter().any(|suite| suite.find(name).is_some());
        match self.without.iter().find(is_unknown) {
            Some(name) => Err(unknown_test(name, suites)),
            None => Ok(()),
        }
    }
}

pub fn unknown_test(name: &str, suites: &[Suite]) -> Error {
    Error::UnknownTest {
        name: name.to_owned(),
        suggestions: suggest::similar_names(name, suites.iter().flat_map(Suite::names)),
    }
}

#[derive(Debug)]
pub struct Suite {
    pub binary: Binary,
    timeout: HangTimeout,
    names: BTreeSet<String>,
    ignored: BTreeSet<String>,
}

impl Suite {
    pub fn list_all(binaries: Vec<Binary>, timeout: HangTimeout) -> Result<Vec<Self>> {
        let list = |binary| {
            Ok(Self {
                names: Invocation::new(&binary, timeout, vec![]).list()?,
                ignored: Invocation::new(&binary, timeout, vec!["--ignored".into()]).list()?,
                binary,
                timeout,
            })
        };
        binaries.into_iter().map(list).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    pub fn find(&self, name: &str) -> Option<&str> {
        self.names.get(name).map(String::as_str)
    }

    pub fn select(&self, selection: &Selection) -> TestSet<'_> {
        self.names()
            .filter(|&name| selection.include_ignored || !self.ignored.contains(name))
            .filter(|&name| !selection.without.iter().any(|left_out| left_out == name))
            .collect()
    }

    pub fn run(&self, setup: &Setup<'_>) -> Result<Trial> {
        let mut invocation = Invocation::new(&self.binary, self.timeout, self.shortest(setup));
        invocation.jitter = setup.jitter;
        invocation.run(&setup.tests, setup.thread_count())
    }

    /// A shell command that runs `setup`, and names each of its tests.
    pub fn explicit_command(&self, setup: &Setup<'_>) -> String {
        self.command(setup, self.by_naming(setup))
    }

    /// The shortest shell command that runs `setup`.
    pub fn short_command(&self, setup: &Setup<'_>) -> String {
        self.command(setup, self.shortest(setup))
    }

    fn command(&self, setup: &Setup<'_>, mut args: Vec<String>) -> String {
        args.push(threads_flag(setup.thread_count()));
        let command = self.binary.shell_command(&args);
        let inherited = || self.binary.launch.var(JITTER_VAR)?.parse().ok();
        match setup.jitter.or_else(inherited) {
            Some(seed) => format!("{JITTER_VAR}={seed} {command}"),
            None => command,
        }
    }

    /// Libtest takes names only as arguments, whose total size the system limits. Naming either
    /// the chosen tests or the others never takes much more than half of the names.
    fn shortest(&self, setup: &Setup<'_>) -> Vec<String> {
        let size = |args: &Vec<String>| args.iter().map(|arg| arg.len() + 1).sum::<usize>();
        std::cmp::min_by_key(self.by_naming(setup), self.by_skipping(setup), size)
    }

    fn by_naming(&self, setup: &Setup<'_>) -> Vec<String> {
        let names = setup.tests.iter().map(|&name| name.to_owned());
        self.exactly(setup, names.collect())
    }

    fn by_skipping(&self, setup: &Setup<'_>) -> Vec<String> {
        let runs_ignored = self.has_ignored(setup);
        let skips = self
            .names()
            .filter(|&name| runs_ignored || !self.ignored.contains(name))
            .filter(|name| !setup.tests.contains(name))
            .map(|name| format!("--skip={name}"));
        self.exactly(setup, skips.collect())
    }

    fn exactly(&self, setup: &Setup<'_>, mut filters: Vec<String>) -> Vec<String> {
        if !filters.is_empty() {
            filters.insert(0, "--exact".into());
        }
        if self.has_ignored(setup) {
            filters.push("--include-ignored".into());
        }
        filters
    }

    fn has_ignored(&self, setup: &Setup<'_>) -> bool {
        setup.tests.iter().any(|&name| self.ignored.contains(name))
    }
}
