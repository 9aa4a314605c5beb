//! Answers the program's three questions as cargo does, for a suite that has been built already.
//!
//! Under Wine there is no cargo that could build one.

use std::env;
use std::process::Command;

use serde_json::json;

fn main() {
    let suite = env::var("SUITE").unwrap();
    let arguments: Vec<_> = env::args().collect();
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    if has("--message-format=json-render-diagnostics") {
        print_artifact(&suite);
    } else if has("--verbose") {
        eprintln!("  Executable `{suite}`");
    } else {
        let runner = arguments
            .iter()
            .find_map(|argument| argument.split_once(".runner="));
        let words: Vec<String> = serde_json::from_str(runner.unwrap().1).unwrap();
        let status = Command::new(&words[0])
            .args(&words[1..])
            .arg(suite)
            .status();
        assert!(status.unwrap().success());
    }
}

fn print_artifact(suite: &str) {
    let artifact = json!({
        "reason": "compiler-artifact",
        "package_id": "path+file:///shop#0.1.0",
        "manifest_path": env::current_dir().unwrap().join("Cargo.toml"),
        "target": { "name": "suite", "kind": ["test"], "src_path": "suite.rs" },
        "profile": { "opt_level": "0", "debug_assertions": true, "overflow_checks": true, "test": true },
        "features": [],
        "filenames": [suite],
        "executable": suite,
        "fresh": true,
    });
    println!("{artifact}");
}
