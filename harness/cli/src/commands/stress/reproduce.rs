//! The commands that the report offers for following up a failure.

use super::args::Args;
use crate::libtest::JITTER_VAR;
use crate::setup::Setup;
use crate::shell;
use crate::suite::Suite;

/// The longest `cargo test` command that is offered for a set-up of several tests.
const MAX_COMMAND_LENGTH: usize = 1000;

/// Returns a `cargo test` command that runs `setup`, or `None` if its names make it too long.
pub fn cargo_test_command(suite: &Suite, setup: &Setup<'_>) -> Option<String> {
    let explicit = suite.explicit_command(setup);
    // A trial alone cannot be replayed from the seed, so its command may have any length.
    if explicit.len() <= MAX_COMMAND_LENGTH || setup.tests.len() == 1 {
        return Some(explicit);
    }
    let short = suite.short_command(setup);
    if short.len() <= MAX_COMMAND_LENGTH {
        return Some(short);
    }
    None
}

/// Returns a `stress` command that works out the set-up of `run` again from the seed.
///
/// The set-up depends on which tests take part, so the command leaves out the `retired` ones too.
pub fn replay_command<'a>(
    suite: &Suite,
    args: &Args,
    seed: u64,
    run: usize,
    retired: impl IntoIterator<Item = &'a str>,
) -> String {
    let mut words = vec!["stress".to_owned()];
    words.extend(args.filter.clone());
    words.extend(shared_flags(suite, args, retired));
    words.push(format!("--seed={seed}"));
    words.push(format!("--replay={run}"));
    command_line(suite, words)
}

/// Returns a `bisect` command that looks for the tests that interfere with `test`.
///
/// It leaves out the `retired` tests, each of which would cost it a crash or a whole timeout.
pub fn bisect_command<'a>(
    suite: &Suite,
    args: &Args,
    test: &str,
    retired: impl IntoIterator<Item = &'a str>,
) -> String {
    let mut words = vec!["bisect".to_owned(), test.to_owned()];
    words.extend(shared_flags(suite, args, retired));
    command_line(suite, words)
}

/// Returns the flags that `stress` and `bisect` share: the binary, its tests and the timeout.
fn shared_flags<'a>(
    suite: &Suite,
    args: &Args,
    retired: impl IntoIterator<Item = &'a str>,
) -> Vec<String> {
    let mut flags = suite.binary.flags.clone();
    if args.selection.include_ignored {
        flags.push("--include-ignored".into());
    }
    for name in &args.selection.without {
        // The command selects only this binary, so it would reject a name from another.
        if suite.find(name).is_some() {
            flags.push(format!("--without={name}"));
        }
    }
    for name in retired {
        flags.push(format!("--without={name}"));
    }
    flags.extend(args.timeout.flag());
    flags
}

/// Returns the command that runs this program with `args`, and with the jitter that it inherited.
fn command_line(suite: &Suite, args: Vec<String>) -> String {
    let mut words = shell::this_program();
    words.extend(args);
    let command = shell::join(words);
    match suite.inherited_jitter() {
        Some(seed) => format!("{JITTER_VAR}={seed} {command}"),
        None => command,
    }
}
