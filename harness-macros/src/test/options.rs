//! The options of `#[session_test(…)]`.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::{Expr, Ident, LitInt, LitStr, Path};

use crate::arguments::{self, Argument};
use crate::errors::{Errors, choices};

const KNOWN: &[&str] = &[
    "flavor",
    "worker_threads",
    "start_paused",
    "name",
    "timeout",
    "teardown_timeout",
    "deny_task_panics",
    "lock",
    "isolate",
    "env",
    "crate",
];

/// Each flavor, and the runtime's name for it.
const FLAVORS: [(&str, &str); 4] = [
    ("current_thread", "CurrentThread"),
    ("multi_thread", "MultiThread"),
    ("local", "Local"),
    ("shared", "Shared"),
];

#[derive(Default)]
pub(super) struct Options {
    /// The variant of the runtime's `Flavor`.
    pub flavor: Option<Ident>,
    pub worker_threads: Option<LitInt>,
    pub start_paused: Option<Ident>,
    pub runtime_name: Option<LitStr>,
    /// `timeout` and `teardown_timeout`, by name.
    pub limits: Vec<(Ident, LitStr)>,
    pub deny_task_panics: bool,
    pub locks: Vec<Expr>,
    pub isolate: bool,
    pub env: Vec<(String, Expr)>,
    pub runtime: Option<Path>,
}

impl Options {
    /// An option that is in error is left out.
    pub fn parse(tokens: TokenStream, errors: &mut Errors) -> Self {
        let mut options = Self::default();
        for argument in arguments::parse(tokens, KNOWN, &["lock", "env"], errors) {
            errors.keep(options.set(&argument));
        }
        if errors.is_empty() {
            options.check_runtime(errors);
        }
        options
    }

    fn set(&mut self, argument: &Argument) -> syn::Result<()> {
        let name = &argument.name;
        match &*name.to_string() {
            "flavor" => self.flavor = Some(flavor(&argument.value("\"multi_thread\"")?)?),
            "worker_threads" => {
                let count: LitInt = argument.value("2")?;
                if count.base10_parse::<usize>()? == 0 {
                    return Err(syn::Error::new_spanned(
                        count,
                        "`worker_threads` must be at least 1",
                    ));
                }
                self.worker_threads = Some(count);
            }
            "start_paused" => self.start_paused = argument.flag()?.then(|| name.clone()),
            "name" => self.runtime_name = Some(argument.value("\"my-runtime\"")?),
            "timeout" | "teardown_timeout" => {
                self.limits.push((name.clone(), argument.value("\"5s\"")?))
            }
            "deny_task_panics" => self.deny_task_panics = argument.flag()?,
            "lock" => self.locks.push(argument.value("\"database\"")?),
            "isolate" => self.isolate = argument.flag()?,
            "env" => {
                for variable in argument.list("KEY = \"value\"")? {
                    self.env.push((
                        variable.name.unraw().to_string(),
                        variable.value("\"value\"")?,
                    ));
                }
            }
            _ => self.runtime = Some(argument.crate_path()?),
        }
        Ok(())
    }

    fn check_runtime(&mut self, errors: &mut Errors) {
        let is = |variant| self.flavor.as_ref().is_some_and(|flavor| flavor == variant);
        let (is_pool, is_shared) = (is("MultiThread"), is("Shared"));
        if let Some(paused) = self.start_paused.take_if(|_| is_pool || is_shared) {
            errors.at(
                paused,
                "`start_paused` needs the `current_thread` flavor; remove `flavor`, or remove `start_paused`",
            );
        }
        if let Some(count) = self.worker_threads.take_if(|_| !is_pool) {
            errors
                .at(count, "`worker_threads` needs `flavor = \"multi_thread\"`; set that, or remove `worker_threads`");
        }
    }
}

fn flavor(name: &LitStr) -> syn::Result<Ident> {
    match FLAVORS.iter().find(|(flavor, _)| name.value() == *flavor) {
        Some((_, variant)) => Ok(quote::format_ident!("{variant}")),
        None => {
            let valid = choices(&FLAVORS.map(|(flavor, _)| flavor));
            Err(syn::Error::new_spanned(
                name,
                format_args!("unknown flavor {:?}; expected {valid}", name.value()),
            ))
        }
    }
}
