//! The options of `#[session_test(…)]`.

use proc_macro2::TokenStream;
use quote::format_ident;
use syn::{Expr, Ident, LitInt, LitStr, Path};

use super::variables::{self, Variable};
use crate::arguments::{self, Argument};
use crate::errors::{Errors, choices, error_at};

const KNOWN: &[&str] = &[
    "flavor",
    "worker_threads",
    "start_paused",
    "name",
    "timeout",
    "teardown_timeout",
    "allow_task_panics",
    "deny_task_panics",
    "deny_leaks",
    "exclusive",
    "lock",
    "isolate",
    "env",
    "crate",
];

/// The option in which a module's attribute passes its own on to each test.
pub(super) const DEFAULTS: &str = "module_defaults";

/// Each flavor, and the library's name for it.
const FLAVORS: [(&str, &str); 4] = [
    ("current_thread", "CurrentThread"),
    ("multi_thread", "MultiThread"),
    ("local", "Local"),
    ("shared", "Shared"),
];

#[derive(Default)]
pub(super) struct Options {
    /// The variant of the library's `Flavor`.
    pub flavor: Option<Ident>,
    pub worker_threads: Option<LitInt>,
    pub start_paused: Option<Ident>,
    pub runtime_name: Option<LitStr>,
    /// `timeout` and `teardown_timeout`, by name.
    pub limits: Vec<(Ident, LitStr)>,
    /// The variant of the library's `TaskPanics`, if it is not the default.
    pub task_panics: Option<&'static str>,
    pub deny_leaks: bool,
    pub exclusive: bool,
    pub locks: Vec<Expr>,
    /// The variant of the library's `Isolation`.
    pub isolation: Option<&'static str>,
    pub env: Vec<Variable>,
    pub library: Option<Path>,
}

impl Options {
    pub fn keeps_tests_apart(&self) -> bool {
        self.exclusive || self.isolation.is_some() || !self.env.is_empty() || !self.locks.is_empty()
    }

    /// An option that is in error is left out.
    pub fn parse(tokens: TokenStream, errors: &mut Errors) -> Self {
        let all = arguments::parse_any(tokens, errors);
        let (defaults, own): (Vec<_>, Vec<_>) = all
            .into_iter()
            .partition(|argument| argument.name == DEFAULTS);
        let own = arguments::keep_known(own, KNOWN, &["lock", "env"], errors);

        let mut options = Self::default();
        if let Some(defaults) = defaults.first()
            && let Some(defaults) = errors.ok(defaults.list_tokens(""))
        {
            options = Self::parse(defaults, errors);
            options.yield_runtime_to(&own);
        }
        for argument in &own {
            errors.ok(options.set(argument));
        }
        refuse_opposites(&own, errors);
        if errors.is_empty() {
            options.check_runtime(errors);
        }
        options
    }

    /// Drops those of a module's options that would not go with a test's own.
    fn yield_runtime_to(&mut self, own: &[Argument]) {
        let find = |name: &str| own.iter().find(|argument| argument.name == name);
        let own_flavor = find("flavor").and_then(|argument| argument.value::<LitStr>("").ok());
        let starts_paused =
            find("start_paused").is_some_and(|argument| argument.flag().unwrap_or(false));
        match own_flavor.map(|flavor| flavor.value()).as_deref() {
            Some("multi_thread") => self.start_paused = None,
            Some("shared") => {
                self.start_paused = None;
                self.worker_threads = None;
            }
            Some(_) => self.worker_threads = None,
            None if starts_paused && !self.has_flavor("Local") => {
                self.flavor = None;
                self.worker_threads = None;
            }
            None => {}
        }
    }

    fn set(&mut self, argument: &Argument) -> syn::Result<()> {
        let name = &argument.name;
        match name.to_string().as_str() {
            "flavor" => self.flavor = Some(flavor(&argument.value("\"multi_thread\"")?)?),
            "worker_threads" => self.worker_threads = Some(worker_threads(argument.value("2")?)?),
            "start_paused" if argument.flag()? => self.start_paused = Some(name.clone()),
            "start_paused" => self.start_paused = None,
            "name" => self.runtime_name = Some(argument.value("\"my-runtime\"")?),
            "timeout" | "teardown_timeout" => {
                self.limits.retain(|(other, _)| other != name);
                self.limits.push((name.clone(), argument.value("\"5s\"")?));
            }
            "allow_task_panics" => self.set_task_panics("Allowed", argument.flag()?),
            "deny_task_panics" => self.set_task_panics("Denied", argument.flag()?),
            "deny_leaks" => self.deny_leaks = argument.flag()?,
            "exclusive" => self.exclusive = argument.flag()?,
            "lock" => self.locks.push(argument.value("\"database\"")?),
            "isolate" => self.isolation = isolation(argument)?,
            // Of two for one variable, the later counts.
            "env" => self.env.extend(variables::parse(argument)?),
            "crate" => self.library = Some(argument.crate_path()?),
            _ => {}
        }
        Ok(())
    }

    fn set_task_panics(&mut self, variant: &'static str, is_on: bool) {
        if is_on {
            self.task_panics = Some(variant);
        } else if self.task_panics == Some(variant) {
            self.task_panics = None;
        }
    }

    /// Removes, with an error, the options that do not go with the flavor.
    fn check_runtime(&mut self, errors: &mut Errors) {
        let is_multi_thread = self.has_flavor("MultiThread");
        if (is_multi_thread || self.has_flavor("Shared"))
            && let Some(start_paused) = self.start_paused.take()
        {
            let message = "`start_paused` needs the `current_thread` flavor; \
                           remove `flavor`, or remove `start_paused`";
            errors.at(start_paused, message);
        }
        if !is_multi_thread && let Some(count) = self.worker_threads.take() {
            let message = "`worker_threads` needs `flavor = \"multi_thread\"`; \
                           set that, or remove `worker_threads`";
            errors.at(count, message);
        }
    }

    fn has_flavor(&self, variant: &str) -> bool {
        self.flavor.as_ref().is_some_and(|flavor| flavor == variant)
    }
}

fn refuse_opposites(own: &[Argument], errors: &mut Errors) {
    let find = |name: &str| {
        let is_on =
            |argument: &&Argument| argument.name == name && argument.flag().unwrap_or(false);
        own.iter().find(is_on)
    };
    if find("allow_task_panics").is_some()
        && let Some(deny) = find("deny_task_panics")
    {
        let message = "`deny_task_panics` is the opposite of `allow_task_panics`; remove one";
        errors.at(&deny.name, message);
    }
}

fn flavor(literal: &LitStr) -> syn::Result<Ident> {
    let given = literal.value();
    for (name, variant) in FLAVORS {
        if given == name {
            return Ok(format_ident!("{variant}"));
        }
    }
    let valid = choices(&FLAVORS.map(|(name, _)| name));
    error_at(
        literal,
        format!("unknown flavor {given:?}; expected {valid}"),
    )
}

fn worker_threads(count: LitInt) -> syn::Result<LitInt> {
    if count.base10_parse::<usize>()? == 0 {
        return error_at(count, "`worker_threads` must be at least 1");
    }
    Ok(count)
}

fn isolation(argument: &Argument) -> syn::Result<Option<&'static str>> {
    match argument.value::<LitStr>("") {
        Ok(text) if text.value() == "process" => Ok(Some("Process")),
        Ok(text) => error_at(
            text,
            "expected `isolate = \"process\"` for only a process of its own, \
             or plain `isolate` to move its directory and home too",
        ),
        Err(_) if argument.flag()? => Ok(Some("Directories")),
        Err(_) => Ok(None),
    }
}
