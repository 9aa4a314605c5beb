//! However tests are named, each one runs at most once.

use std::fs;

use crate::project::Project;

/// Each test appends its name to the file `ran`.
const RECORDER: &str = r#"
    fn record(line: &str) {
        let file = std::fs::File::options().create(true).append(true).open("ran");
        std::io::Write::write_all(&mut file.unwrap(), line.as_bytes()).unwrap();
    }
    #[test] fn name() { record("name\n") }
    #[test] fn name_too() { record("name_too\n") }
    #[test] fn other() { record("other\n") }
"#;

/// Returns the sorted names of the tests that have run since the last call.
fn take_ran(project: &Project) -> String {
    let ran = fs::read_to_string(project.path("ran")).unwrap_or_default();
    fs::write(project.path("ran"), "").unwrap();
    let mut names: Vec<_> = ran.lines().collect();
    names.sort_unstable();
    names.join(" ")
}

#[test]
fn each_selected_test_runs_once() {
    let project = Project::new(RECORDER);
    for (args, expected) in [
        ("-- -- name", "name name_too"),
        ("--concurrent -- -- name", "name name_too"),
        ("-- --", "name name_too other"),
        ("other -- --exact -- name", "name other"),
        ("name -- name name_ -- name", "name name_too"),
        ("name -- --exact name name", "name"),
        ("-- --skip too -- name", "name"),
        ("-- -- other --list --test-threads=1", "other"),
        ("-- --skip --list other", "other"),
        ("stress --seed 1 --replay 1 -- name", "name name_too"),
    ] {
        project.run(args).exits(0);
        assert_eq!(take_ran(&project), expected, "with {args}");
    }
}

#[test]
fn arguments_that_are_refused_run_nothing() {
    let project = Project::new(RECORDER);
    for (args, code, message) in [
        ("-- --skip", 3, "Argument to option 'skip' missing"),
        ("-- -h", 2, "`-h` cannot be passed on"),
        ("stress -- -- name", 2, "unexpected argument 'name'"),
        ("bisect -- -- name", 2, "there is no test named `--`"),
    ] {
        project.run(args).exits(code).remarks(message);
        assert_eq!(take_ran(&project), "", "with {args}");
    }
}
