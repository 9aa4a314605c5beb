//! Nothing in a copy leads back to its source, and text is read as it was saved.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use session_test::prelude::*;
use session_test_tests::{assert_has, panic_message};

#[session_test]
fn modes_are_kept_and_the_owner_may_write(project: ProjectDir) {
    let source = project.child("fixture");
    let set = |path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    set(source.write("key", ""), 0o600);
    set(source.write("run", ""), 0o555);
    set(source.write("public/notice", ""), 0o444);
    set(source.join("public"), 0o555);

    let copy = project.copy_from(&source, "copy");
    let mode = |name| fs::metadata(copy.join(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(
        ["key", "run", "public/notice", "public"].map(mode),
        [0o600, 0o755, 0o644, 0o755]
    );
}

#[session_test]
fn no_write_to_a_copy_reaches_the_source(project: ProjectDir) {
    let common = project.child("fixtures/common");
    let source = project.child("fixtures/app");
    let own = source.write("data/own", "own");
    common.write("file", "common");
    symlink(&own, common.join("back")).unwrap();
    symlink(&own, source.join("absolute")).unwrap();
    symlink("../app/data/own", source.join("out_and_in")).unwrap();
    symlink("absolute", source.join("chained")).unwrap();
    symlink(&source, source.join("data/root")).unwrap();
    symlink("../common/file", source.join("file")).unwrap();
    symlink("../common", source.join("dir")).unwrap();
    symlink(source.join("later"), source.join("broken")).unwrap();

    project.copy_from(&source, "copy");
    // The second copy replaces the first.
    let copy = project.copy_from(&source, "copy");
    for name in [
        "absolute",
        "out_and_in",
        "chained",
        "data/root/data/own",
        "dir/back",
    ] {
        fs::write(copy.join(name), name).unwrap();
        assert_eq!(project.read("copy/data/own"), name);
    }
    for name in ["file", "dir/file"] {
        assert_eq!(fs::read_to_string(copy.join(name)).unwrap(), "common");
        fs::write(copy.join(name), "edited").unwrap();
    }
    fs::write(copy.join("broken"), "").unwrap();

    assert_eq!(
        [source.read("data/own"), common.read("file")],
        ["own", "common"]
    );
    assert!(copy.join("later").exists() && !source.join("later").exists());
}

#[session_test]
fn a_link_that_cannot_be_copied_is_refused(project: ProjectDir) {
    for (text, cause) in [("..", "holds the tree"), ("../missing", "does not exist")] {
        let source = project.child("source");
        symlink(text, source.join("link")).unwrap();
        assert_has(panic_message(|| project.copy_from(&source, "copy")), cause);
        fs::remove_file(source.join("link")).unwrap();
    }
}

#[session_test]
async fn text_with_a_byte_order_mark_reads_like_clean_text(project: ProjectDir) {
    let marked = "\u{feff}[\"é\"]\r\n";
    let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [little, big, marked.into()] {
        let path = project.write("file", bytes);
        assert_eq!(project.read("file"), "[\"é\"]\r\n");
        assert_eq!(
            wait_for_file(&path).containing("é").await.unwrap(),
            project.read("file")
        );
        assert_eq!(wait_for_json(&path).await.unwrap()[0], "é");
        let missing = wait_for_file(&path)
            .containing("x")
            .timeout(Default::default());
        assert_has(missing.await.unwrap_err(), "ending in `[\"é\"]");
    }
}
