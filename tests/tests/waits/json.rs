//! JSON, as programs and editors save it.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use session_test::prelude::*;
use session_test_tests::{assert_has, assert_has_all, panic_message};

use super::{BRIEF, begun};

#[derive(Debug, Deserialize, PartialEq)]
struct Saved {
    turns: u32,
}

#[session_test]
async fn half_a_document_is_waited_out(project: ProjectDir) -> Result<()> {
    let mut wait = wait_for_json(project.join("s.json"))
        .typed::<Saved>()
        .matching(|saved| saved.turns == 2);
    for text in ["", "{\"tur", "{}", "{\"turns\": 1}", "{\"turns\": 2}"] {
        wait = begun(wait);
        project.write("s.json", text);
    }
    assert_eq!(wait.await?, Saved { turns: 2 });
    Ok(())
}

#[session_test]
async fn every_way_of_saving_reads_the_same(project: ProjectDir) -> Result<()> {
    let value = json!({ "title": "Größe 日本語 مرحبا 🦀", "turns": [1, 2.5, null] });
    let pretty = format!("{value:#}\n");
    let escaped = value.to_string().replace('🦀', r"\ud83e\udd80");
    for text in [
        value.to_string(),
        escaped,
        pretty.replace('\n', "\r\n"),
        pretty.replace('\n', "\r"),
        pretty,
    ] {
        let marked = format!("\u{feff}{text}");
        let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
        for bytes in [
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
            marked.clone().into_bytes(),
            text.into_bytes(),
        ] {
            let wait = wait_for_json(project.write("s.json", bytes));
            assert_eq!(wait.timeout(BRIEF).await?, value);
            assert_eq!(project.read_json::<Value>("s.json"), value);
        }
    }
    Ok(())
}

#[session_test]
async fn a_timeout_gives_the_json_error_with_its_position(project: ProjectDir) {
    let wait = |text| wait_for_json(project.write("s.json", text)).timeout(BRIEF);
    assert_has(
        wait("{\n  \"turns\": 1,\n}").await.unwrap_err(),
        "trailing comma at line 3 column 1",
    );
    assert_has(
        wait("{}").typed::<Saved>().await.unwrap_err(),
        "missing field `turns` at line 1 column 2",
    );
    assert_has_all(
        wait("[3]").matching(Value::is_object).await.unwrap_err(),
        &["does not meet the condition", "`[3]`"],
    );
}

#[session_test]
fn a_legacy_encoding_is_refused_by_name(project: ProjectDir) {
    project.write("s.json", b"{\n\"title\": \"Gr\xf6\xdfe\"}");
    assert_has_all(
        panic_message(|| project.read_json::<Value>("s.json")),
        &["s.json", "line 2", "not UTF-8"],
    );
}
