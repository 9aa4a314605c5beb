//! The suites have teeth: each planted bug fails the same tests on every run, and no others.
//!
//! A bug is a small edit to a copy of `src/`, against which the unchanged suites are built and run.
//! The first run compiles their dependencies once more, in a directory of its own.

mod lifecycles;
mod mutant;

use anyhow::Result;
use session_test::prelude::*;

use mutant::Bug;

const STORE_SUITES: &[&str] = &["resume", "resume_shared"];

#[session_test(timeout = "15m")]
fn a_store_that_sorts_the_wrong_way(project: ProjectDir) -> Result<()> {
    let bug = Bug {
        name: "oldest-first",
        file: "resume/store.rs",
        right: "Reverse(saved.closed_at)",
        wrong: "saved.closed_at",
    };
    let failures = [
        "an_exit_takes_its_place_among_the_closes",
        "scenarios::resuming_by_number_leaves_the_others_listed",
        "scenarios::the_latest_closed_at_comes_first",
        "scenarios::the_listing_names_every_closed_session",
    ];
    bug.is_caught(&project, &["resume"], &failures[1..])?;
    bug.is_caught(&project, &["resume_shared"], &failures)
}

#[session_test(timeout = "15m")]
fn a_store_that_prunes_the_wrong_side(project: ProjectDir) -> Result<()> {
    Bug {
        name: "prunes-the-recent",
        file: "resume/store.rs",
        right: "saved.closed_at < cutoff",
        wrong: "saved.closed_at > cutoff",
    }
    .is_caught(
        &project,
        STORE_SUITES,
        &["scenarios::pruning_deletes_the_old_and_keeps_the_recent"],
    )
}

#[session_test(timeout = "15m")]
fn a_store_that_lists_active_projects(project: ProjectDir) -> Result<()> {
    Bug {
        name: "lists-active-projects",
        file: "resume/store.rs",
        right: "all.retain(|saved| !in_use(&saved.session.project));",
        wrong: "",
    }
    .is_caught(
        &project,
        STORE_SUITES,
        &["scenarios::a_project_in_use_is_not_offered"],
    )
}

/// The tests in which a connect loses.
const LOST_RACES: &[&str] = &[
    "races::a_connect_does_not_revive_a_cleared_context",
    "races::a_superseded_reconnect_expires_when_no_session_remains",
    "races::a_superseded_reconnect_gives_the_winners_session",
    "races::an_overtaken_connect_loses_and_frees_its_slot",
    "races::the_later_connect_wins_even_if_it_finishes_last",
];

const IGNORES_THE_EPOCH: Bug = Bug {
    name: "ignores-the-epoch",
    file: "sandbox/context.rs",
    right: "state.epoch != epoch",
    wrong: "false",
};

const DROPS_THE_LOSER: Bug = Bug {
    name: "drops-the-loser",
    file: "sandbox/context.rs",
    right: "outcome.is_err()",
    wrong: "!matches!(outcome, Ok(_) | Err(Error::Superseded))",
};

#[session_test(timeout = "15m")]
fn a_client_that_publishes_without_checking_its_epoch(project: ProjectDir) -> Result<()> {
    IGNORES_THE_EPOCH.is_caught(&project, &["sandboxes"], LOST_RACES)
}

#[session_test(timeout = "15m")]
fn a_client_that_drops_the_loser_without_releasing_it(project: ProjectDir) -> Result<()> {
    DROPS_THE_LOSER.is_caught(&project, &["sandboxes"], LOST_RACES)
}
