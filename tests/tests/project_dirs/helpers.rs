//! What a project dir is like, and the helpers that read and write in it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use serde_json::{Value, json};
use session_test::prelude::*;
use session_test_tests::{assert_has, assert_has_all, make_fifo, panic_message};

#[session_test]
fn is_private_canonical_empty_and_short_although_its_test_has_a_very_long_name(
    project: ProjectDir,
) -> Result<()> {
    assert_eq!(project.metadata()?.mode() & 0o777, 0o700);
    assert_eq!(project.canonicalize()?, *project);
    assert_eq!(project.read_dir()?.count(), 0);
    assert_has(project.display(), "/is_private_canonical");
    UnixListener::bind(project.join("server.sock"))?;
    Ok(())
}

#[session_test]
fn children_are_project_dirs_of_their_own(project: ProjectDir) {
    let a = project.child("a");
    let b = project.child("b");
    assert_eq!(a.write("deep/name", "of a"), project.join("a/deep/name"));
    b.write("deep/name", "of b");
    assert_eq!(project.child("a").read("deep/name"), "of a");
    assert_has(panic_message(|| a.read("../b/deep/name")), "escapes");
}

#[session_test]
fn no_helper_follows_a_path_that_leads_outside(project: ProjectDir) -> Result<()> {
    let inner = project.child("inner");
    let victim = project.write("outer/file", "{}");
    symlink("../outer", inner.join("dir"))?;
    symlink(&victim, inner.join("link"))?;
    symlink("../outer/new", inner.join("broken"))?;
    for path in [
        "../outer/file",
        "a/../../outer/file",
        victim.to_str().unwrap(),
        "dir/file",
        "link",
        "broken",
    ] {
        for message in [
            panic_message(|| inner.write(path, "x")),
            panic_message(|| inner.write_json(path, &1)),
            panic_message(|| inner.write_executable(path, "x")),
            panic_message(|| inner.edit_json(path, "/a", 1)),
            panic_message(|| inner.set_mtime(path, UNIX_EPOCH)),
            panic_message(|| inner.copy_from(&victim, path)),
            panic_message(|| inner.read(path)),
            panic_message(|| inner.child(path)),
        ] {
            assert_has_all(message, &[path, "escapes the project dir"]);
        }
    }
    assert_eq!(project.read(&victim), "{}");
    assert_eq!(project.join("outer").read_dir()?.count(), 1);
    Ok(())
}

#[session_test]
fn a_path_that_stays_inside_may_wander(project: ProjectDir) -> Result<()> {
    symlink(project.child("real"), project.join("link"))?;
    project.write("./a/../link/file", "x");
    assert_eq!(project.read("real/file"), "x");
    Ok(())
}

#[session_test]
fn a_failure_names_the_file(project: ProjectDir) {
    assert_has_all(
        panic_message(|| project.read("absent.txt")),
        &["cannot read", "absent.txt", "No such file"],
    );
    project.write("file", "");
    assert_has_all(
        panic_message(|| project.write("file/below", "")),
        &["cannot write", "file/below"],
    );
}

#[session_test]
fn reading_a_fifo_fails_and_does_not_hang(project: ProjectDir) {
    make_fifo(&project.join("pipe"));
    assert_has_all(panic_message(|| project.read("pipe")), &["pipe", "FIFO"]);
    assert_has_all(
        panic_message(|| project.read_json::<Value>("pipe")),
        &["pipe", "FIFO"],
    );
}

#[session_test]
fn editing_json_changes_one_field(project: ProjectDir) -> Result<()> {
    let path = project.write_json(
        "s.json",
        &json!({ "config": { "model": "a" }, "todos": [1, 2] }),
    );
    fs::set_permissions(&path, Permissions::from_mode(0o440))?;
    project.edit_json("s.json", "/config/model", "b");
    project.edit_json("s.json", "/todos/1", json!(null));
    project.edit_json("s.json", "/a~1b", true);

    let expected = json!({ "config": { "model": "b" }, "todos": [1, null], "a/b": true });
    assert_eq!(project.read_json::<Value>("s.json"), expected);
    assert_eq!(path.metadata()?.mode() & 0o777, 0o440);
    assert_eq!(project.read_dir()?.count(), 1);
    for (pointer, flaw) in [
        ("todos", "not a JSON pointer"),
        ("/todos/2", "array of 2"),
        ("/no/such", "\"/no\""),
    ] {
        assert_has_all(
            panic_message(|| project.edit_json("s.json", pointer, 0)),
            &["s.json", flaw],
        );
    }
    project.edit_json("s.json", "", [1, 2]);
    assert_eq!(project.read_json::<Value>("s.json"), json!([1, 2]));
    Ok(())
}

#[session_test]
fn editing_json_leaves_every_other_byte(project: ProjectDir) {
    let document = |model: &str, more: &str, empty: &str| {
        let integer = r#""z": 340282366920938463463374607431768211455"#;
        let floats = r#""cost": 0.21291890726713458, "e": 1E3"#;
        format!(
            "\u{feff} {{ {integer}, {floats},\r\n\t\"mod\\u0065l\" : {model}, \
             \"none\": {{{empty} }}{more} }}\r\n"
        )
    };
    project.write("s.json", document("[1, 2]", "", ""));
    project.edit_json("s.json", "/model", u128::MAX);
    project.edit_json("s.json", "/new", "é");
    project.edit_json("s.json", "/none/first", 1);
    assert_eq!(
        std::fs::read_to_string(project.join("s.json")).unwrap(),
        document(&u128::MAX.to_string(), r#", "new": "é""#, r#""first": 1"#)
    );
}

#[session_test]
fn editing_json_through_a_link_changes_its_target(project: ProjectDir) -> Result<()> {
    symlink(
        project.write("saved/1.json", "{}"),
        project.join("latest.json"),
    )?;
    project.edit_json("latest.json", "/turns", 2);
    assert_eq!(
        project.read_json::<Value>("saved/1.json"),
        json!({ "turns": 2 })
    );
    Ok(())
}

#[session_test]
fn an_mtime_can_come_from_the_clock(project: ProjectDir, clock: Clock) -> Result<()> {
    clock.advance(Duration::from_secs(3600));
    project.write("dir/file", "");
    for path in ["dir/file", "dir"] {
        project.set_mtime(path, clock.now());
        assert_eq!(project.join(path).metadata()?.modified()?, clock.now());
    }
    Ok(())
}

#[session_test]
fn a_copied_tree_keeps_its_shape_and_can_be_edited(project: ProjectDir) -> Result<()> {
    let source = project.child("source");
    let target = project.child("target");
    fs::set_permissions(
        source.write("deep/.hidden", "text"),
        Permissions::from_mode(0o444),
    )?;
    source.write_executable("run", "#!/bin/sh\necho ran");
    source.child("empty");
    symlink("deep/.hidden", source.join("link"))?;
    symlink("nowhere", source.join("broken"))?;

    // The second copy lands on the first, as when a test lays one fixture over another.
    for _ in 0..2 {
        target.copy_from(&source, ".");
        assert_eq!(target.read("link"), "text");
        assert_eq!(target.join("broken").read_link()?.to_str(), Some("nowhere"));
        assert!(target.join("empty").is_dir());
        assert!(
            !target
                .join("deep/.hidden")
                .metadata()?
                .permissions()
                .readonly()
        );
        assert_eq!(target.command("./run").output()?.stdout, b"ran\n");
    }
    assert_has(
        panic_message(|| source.copy_from(&source, "again")),
        "into itself",
    );
    Ok(())
}
