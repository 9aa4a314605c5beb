//! `cargo session-test clean` reads the stored state. `.ci/consume` puts the subcommand on `PATH`.

use serde_json::{Value, json};
use session_test::prelude::*;

use crate::state;
use crate::support::{command, printed};

#[track_caller]
fn report(project: &ProjectDir, arguments: &str) -> Value {
    let mut cargo = command(project, "cargo");
    cargo.arg("session-test").args(arguments.split(' '));
    let output = cargo.output().unwrap();
    assert!(output.status.success(), "{}", printed(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[session_test]
#[ignore = "needs the subcommand"]
fn clean_reads_the_kept_state(project: ProjectDir) {
    let state_dir = state::restore(&project);
    for (arguments, dry_run) in [("clean --json --dry-run", true), ("clean --json", false)] {
        let clean = report(&project, arguments);
        assert_eq!(clean["dry_run"], dry_run);
        assert_eq!(clean["state_dir"], json!(state_dir));
        assert_eq!(clean["warnings"], json!([]));
        assert_eq!(clean["errors"], json!([]));

        let mut kinds = Vec::new();
        for file in clean["files"].as_array().unwrap() {
            assert!(file["path"].is_string());
            assert_eq!(file["removed"], !dry_run);
            kinds.push(file["kind"].as_str().unwrap());
        }
        kinds.sort_unstable();
        assert_eq!(kinds, ["abandoned", "kept"]);

        let mut ids = Vec::new();
        for session in clean["sessions"].as_array().unwrap() {
            assert_eq!(session["proxy"], "Jobs");
            assert_eq!(session["tries"], u8::from(session["id"] == "retried"));
            assert!(session["journal"].is_string());
            ids.push(session["id"].as_str().unwrap());
        }
        ids.sort_unstable();
        assert_eq!(ids, state::JOURNALLED);
    }
}
