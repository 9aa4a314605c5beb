//! The options of `#[session_test(…)]`.

use proc_macro2::TokenStream;
use quote::format_ident;
use syn::ext::IdentExt;
use syn::{Expr, Ident, LitInt, LitStr, Path};

use crate::arguments::{self, Argument};
use crate::errors::{Errors, choices, error_at};

const KNOWN: &[&str] = &[
    "flavor",
    "worker_threads",
    "start_paused",
    "name",
    "timeout",
    "teardown_timeout",
    "deny_task_panics",
    "deny_leaks",
    "lock",
    "isolate",
    "env",
    "crate",
];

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
    pub deny_task_panics: bool,
    pub deny_leaks: bool,
    pub locks: Vec<Expr>,
    pub isolate: bool,
    pub env: Vec<(String, Expr)>,
    pub library: Option<Path>,
}

impl Options {
    /// An option that is in error is left out.
    pub fn parse(tokens: TokenStream, errors: &mut Errors) -> Self {
        let mut options = Self::default();
        for argument in arguments::parse(tokens, KNOWN, &["lock", "env"], errors) {
            errors.ok(options.set(&argument));
        }
        if errors.is_empty() {
            options.check_runtime(errors);
        }
        options
    }

    fn set(&mut self, argument: &Argument) -> syn::Result<()> {
        let name = &argument.name;
        match name.to_string().as_str() {
            "flavor" => self.flavor = Some(flavor(&argument.value("\"multi_thread\"")?)?),
            "worker_threads" => self.worker_threads = Some(worker_threads(argument.value("2")?)?),
            "start_paused" if argument.flag()? => self.start_paused = Some(name.clone()),
            "name" => self.runtime_name = Some(argument.value("\"my-runtime\"")?),
            "timeout" | "teardown_timeout" => {
                self.limits.push((name.clone(), argument.value("\"5s\"")?))
            }
            "deny_task_panics" => self.deny_task_panics = argument.flag()?,
            "deny_leaks" => self.deny_leaks = argument.flag()?,
            "lock" => self.locks.push(argument.value("\"database\"")?),
            "isolate" => self.isolate = argument.flag()?,
            "env" => {
                for variable in argument.list("KEY = \"value\"")? {
                    let name = variable.name.unraw().to_string();
                    self.env.push((name, variable.value("\"value\"")?));
                }
            }
            "crate" => self.library = Some(argument.crate_path()?),
            _ => {}
        }
        Ok(())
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
