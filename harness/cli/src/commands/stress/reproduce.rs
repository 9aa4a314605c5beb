//! The commands that the report offers for following up a failure.

use super::args::Args;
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
    let mut words = shell::this_program();
    words.push("stress".into());
    if let Some(filter) = &args.filter {
        words.push(filter.clone());
    }
    words.extend_from_slice(&suite.binary.flags);
    if args.selection.include_ignored {
        words.push("--include-ignored".into());
    }
    for name in &args.selection.without {
        // The command selects only this binary, so it would reject a name from another.
        if suite.find(name).is_some() {
            words.push(format!("--without={name}"));
        }
    }
    for name in retired {
        words.push(format!("--without={name}"));
    }
    let timeout = humantime::format_duration(args.timeout.limit).to_string();
    words.push(format!("--timeout={}", timeout.replace(' ', "")));
    words.push(format!("--seed={seed}"));
    words.push(format!("--replay={run}"));
    shell::join(words)
}

/// Returns a `bisect` command that looks for the tests that interfere with `test`.
pub fn bisect_command(suite: &Suite, args: &Args, test: &str) -> String {
    let mut words = shell::this_program();
    words.push("bisect".into());
    words.push(test.to_owned());
    words.extend_from_slice(&suite.binary.flags);
    if args.selection.include_ignored {
        words.push("--include-ignored".into());
    }
    shell::join(words)
}
