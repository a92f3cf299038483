//! The `write` and `edit` tools, from arguments to the bytes on disk.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use coddy_catalog::Tool;
use coddy_config::REDACTED;
use coddy_store::{Diff, Outcome};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::edit::Edit;
use crate::testing::{Fixture, SECRET, seeded};

type Call = (Tool, Value);

fn edit(old: &str, new: &str) -> Call {
    (Tool::Edit, json!({"path": "f", "oldString": old, "newString": new}))
}

fn write(content: &str) -> Call {
    (Tool::Write, json!({"path": "f", "content": content}))
}

fn read() -> Call {
    (Tool::Read, json!({"path": "f"}))
}

async fn run(fixture: &Fixture, (tool, arguments): Call) -> Outcome {
    fixture.run(tool, arguments).await
}

#[tokio::test]
async fn a_file_keeps_its_conventions() {
    let all = json!({"path": "f", "oldString": "a\n", "newString": "", "replaceAll": "true"});
    let rows: [(&[u8], Call, &[u8]); 11] = [
        (b"a\nb", edit("b", "c\r\nd"), b"a\nc\nd"),
        (b"\xef\xbb\xbfa\r\nb\r\n", edit("a\nb", "a\nx\nb"), b"\xef\xbb\xbfa\r\nx\r\nb\r\n"),
        (b"a\r\nb\r\n", edit("a", "x\ny"), b"x\r\ny\r\nb\r\n"),
        (b"a\r\nb\r\n", edit("\nb", ""), b"a\r\n"),
        (b"a\r\nb\nc\r\nd\n", edit("a\nb\nc\n", "a\nb\nx\nc\n"), b"a\r\nb\nx\r\nc\r\nd\n"),
        (b"a\r\nb\na\n", (Tool::Edit, all), b"b\n"),
        (b"caf\xe9 = 1\n", edit(" = 1", " = 2"), b"caf\xe9 = 2\n"),
        (b"\xef\xbb\xbfa\r\n", write("x\ny\n"), b"\xef\xbb\xbfx\r\ny\r\n"),
        (b"a\r\nb\nc\n", write("a\nx\nc\n"), b"a\r\nx\nc\n"),
        (b"a\n", write("a\r\n"), b"a\r\n"),
        (b"a", write(""), b""),
    ];
    for (before, call, after) in rows {
        let fixture = Fixture::new();
        let file = fixture.file("f", before);
        run(&fixture, read()).await;
        let outcome = run(&fixture, call).await;
        let now = fs::read(file).unwrap();
        assert_eq!(now.escape_ascii().to_string(), after.escape_ascii().to_string(), "{outcome:?}");
    }
}

#[tokio::test]
async fn a_refusal_says_why_and_changes_nothing() {
    let key = format!("key={SECRET}\n");
    let large = format!("\ta\n{}", "-".repeat(4 << 20));
    let steps = vec![json!({"oldString": "a", "newString": "aa"}); 101];
    let many: Edit = serde_json::from_value(json!({"path": "f", "edits": steps})).unwrap();
    assert_eq!(many.problem().unwrap(), "`edits` has more than 100 items");
    let rows: [(&[u8], Call, &str); 13] = [
        (large.as_bytes(), edit("    a", "    b"), "oldString was not found"),
        (b"if a:\n    b\n", edit("  b", "  b\n  c"), "only a part of its line's indentation"),
        (b"a", edit("b", "c"), "oldString was not found"),
        (b"a\nb\na", edit("a", "c"), "occurs 2 times (line 1, 3)"),
        (b"aaa", edit("aa", "c"), "occurs 2 times"),
        (b"a", edit("", "c"), "oldString is empty"),
        (b"a", edit("a", "a"), "are the same"),
        (b"caf\xe9 a", edit(" a", " é"), "not UTF-8"),
        (b"\x83\x41", edit("A", "B"), "not UTF-8"),
        (b"\xff\xfea\0", edit("a", "bc"), "not UTF-8"),
        (b"caf\xe9", write("caf\u{fffd}"), "not UTF-8"),
        (key.as_bytes(), write(&format!("key={REDACTED}\nmore")), "would destroy the secret"),
        (key.as_bytes(), edit(REDACTED, "x"), "stands for a secret"),
    ];
    let fixture = Fixture::new();
    for (before, call, reason) in rows {
        let file = fixture.file("f", before);
        let outcome = run(&fixture, call).await;
        assert!(!outcome.ok && outcome.text.contains(reason), "{outcome:?}");
        assert_eq!(fs::read(file).unwrap(), before);
    }
}

#[tokio::test]
async fn modes_and_links_survive_and_read_only_is_respected() {
    let fixture = Fixture::new();
    fixture.link("f", "deep/er/real");
    assert!(run(&fixture, write("one")).await.ok);
    let real = fixture.path("deep/er/real");
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(real.clone()), mode(fixture.file("by-another-program", "")));

    fs::set_permissions(&real, Permissions::from_mode(0o750)).unwrap();
    assert!(run(&fixture, edit("one", "two")).await.ok);
    assert!(mode(real.clone()) == 0o750 && fixture.path("f").is_symlink());

    fs::set_permissions(&real, Permissions::from_mode(0o444)).unwrap();
    assert!(run(&fixture, write("three")).await.text.contains("read-only"));
    assert_eq!(fixture.text("f"), "two");
    assert_eq!(fs::read_dir(fixture.path("deep/er")).unwrap().count(), 1);
}

#[tokio::test]
async fn a_call_works_on_the_file_as_it_is_after_the_prompt() {
    let fixture = Fixture::new();
    let path = fixture.file("f", format!("a {SECRET}"));
    let action = fixture.prepare(Tool::Edit, edit("a ", "b ").1);
    let diff = Diff { path, old: Some(format!("a {REDACTED}")), new: format!("b {REDACTED}") };
    assert_eq!(action.preview(&fixture.context).await, Ok(Some(diff)));
    fixture.file("f", "a by the user");
    assert!(action.run(&fixture.context).await.ok);
    assert_eq!(fixture.text("f"), "b by the user");

    let action = fixture.prepare(Tool::Write, json!({"path": "new/f", "content": ""}));
    fixture.link("new", "..");
    assert!(action.run(&fixture.context).await.text.contains("leads somewhere else"));
    assert!(!fixture.user.join("f").exists());
}

#[tokio::test]
async fn a_preview_tells_the_model_nothing_about_a_guarded_file() {
    let fixture = Fixture::new();
    for (path, expected) in [("../outside", Ok(None)), ("inside", Err(()))] {
        fixture.file(path, "content");
        let arguments = json!({"path": path, "oldString": "guess", "newString": ""});
        let preview = fixture.prepare(Tool::Edit, arguments).preview(&fixture.context).await;
        assert_eq!(preview.map_err(drop), expected);
    }
}

#[tokio::test]
async fn the_diff_of_a_large_file_shows_each_change_in_context() {
    let fixture = Fixture::new();
    let filler = "-\n".repeat(10_000);
    let path = fixture.file("f", format!("a\n{filler}a\n"));
    let arguments = json!({"path": "f", "oldString": "a", "newString": "b", "replaceAll": true});
    let [old, new] = ["a", "b"].map(|line| format!("{line}\n-\n-\n-\n…\n-\n-\n-\n{line}\n"));
    assert_eq!(
        fixture.run(Tool::Edit, arguments).await.diff,
        Some(Diff { path, old: Some(old), new })
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn edits_of_one_file_never_interleave() {
    let fixture = Fixture::new();
    fixture.file("f", String::from_iter((0..40).map(|n| format!("<{n}>"))));
    let mut edits = tokio::task::JoinSet::new();
    for n in 0..40 {
        let action = fixture.prepare(Tool::Edit, edit(&format!("<{n}>"), "x").1);
        let context = fixture.context.clone();
        edits.spawn(async move { action.run(&context).await });
    }
    edits.join_all().await;
    assert_eq!(fixture.text("f"), "x".repeat(40));
}

#[tokio::test]
async fn only_unsaved_work_is_written_through_the_editor() {
    let mut fixture = Fixture::new();
    fixture.file("f", "\u{feff}a\r\nb \r\n");
    let editor = fixture.open_editor("a\nb \n");
    run(&fixture, edit("a", "x")).await;
    // The editor has not reloaded yet, and its old text must not undo the first edit.
    run(&fixture, edit("b", "y")).await;
    assert_eq!([fixture.text("f"), editor.0.lock().clone()], ["\u{feff}x\r\ny \r\n", "a\nb \n"]);

    *editor.0.lock() = "x\ny \ntyped\n".into();
    run(&fixture, edit("x", "z")).await;
    assert_eq!(*editor.0.lock(), "z\ny \ntyped\n");
    assert_eq!(fixture.text("f"), "\u{feff}x\r\ny \r\n");
}

#[tokio::test]
async fn a_buffer_does_not_hide_a_change_on_disk() {
    let mut fixture = Fixture::new();
    fixture.file("f", "old");
    fixture.open_editor("old");
    run(&fixture, read()).await;
    fixture.file("f", "by another program");
    assert!(run(&fixture, write("new")).await.text.contains("it changed since you read it"));
}

/// Adds its text to whatever it saves.
struct Tidy(parking_lot::Mutex<String>, &'static str);

#[async_trait::async_trait]
impl crate::Editor for Tidy {
    async fn read(&self, _: &std::path::Path) -> Option<String> {
        Some(self.0.lock().clone())
    }

    async fn write(&self, _: &std::path::Path, text: &str) -> Result<(), String> {
        *self.0.lock() = format!("{text}{}", self.1);
        Ok(())
    }
}

#[tokio::test]
async fn formatting_on_save_needs_no_new_reading_and_typing_does() {
    for (added, may_write) in [(" ;\n", true), (" typed", false)] {
        let mut fixture = Fixture::new();
        fixture.file("f", "saved");
        let editor = Tidy(parking_lot::Mutex::new("unsaved".into()), added);
        fixture.context.editor = Some(std::sync::Arc::new(editor));
        run(&fixture, read()).await;
        assert!(run(&fixture, write("one")).await.ok);
        assert_eq!(run(&fixture, write("two")).await.ok, may_write);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_edit_leaves_the_bytes_around_it_alone(
        before in "(a|é|\n|\r\n){0,9}",
        old in "<(a|\n|\r\n){0,9}>",
        after in "(a|é|\n|\r\n){0,9}",
        new in "(a|b|\n){0,9}",
    ) {
        let edit: Edit = serde_json::from_value(edit(&old.replace('\r', ""), &new).1).unwrap();
        let edited = edit.apply(format!("{before}{old}{after}").as_bytes(), false, None).unwrap();
        let edited = String::from_utf8(edited.content).unwrap();
        let middle = edited.strip_prefix(&before).and_then(|rest| rest.strip_suffix(&after));
        prop_assert_eq!(middle.map(|middle| middle.replace("\r\n", "\n")), Some(new));
    }
}

#[tokio::test]
async fn a_write_does_not_replace_what_its_preview_did_not_show() {
    let fixture = Fixture::new();
    fixture.file("f", "old");
    run(&fixture, read()).await;
    let (tool, arguments) = write("new");
    let action = fixture.prepare(tool, arguments);
    action.preview(&fixture.context).await.unwrap();
    fixture.file("f", "saved meanwhile");
    assert!(action.run(&fixture.context).await.text.contains("it changed while"));
    assert_eq!(fixture.text("f"), "saved meanwhile");
}

#[tokio::test]
async fn a_file_may_neither_be_nor_become_huge() {
    let fixture = Fixture::new();
    let path = fixture.file("f", "a".repeat(1025));
    let long = "b".repeat(64 << 10);
    let all = json!({"path": "f", "oldString": "a", "newString": long, "replaceAll": true});
    assert!(fixture.run(Tool::Edit, all).await.text.ends_with("it would grow beyond 64 MiB."));
    fs::File::create(path).unwrap().set_len((64 << 20) + 1).unwrap();
    assert_eq!(run(&fixture, write("")).await.text, "f is over 64 MiB. Use a command.");
}

#[tokio::test]
async fn a_long_diff_is_cut() {
    let diff = run(&Fixture::new(), write(&"x".repeat((16 << 10) + 1))).await.diff.unwrap();
    assert!(diff.new.ends_with("x\n[1 more bytes are not shown]\n"));
    let [old, new] = ["a", "b"].map(|letter| letter.repeat((16 << 10) + 1));
    let Diff { old, new, .. } = super::diff::diff("f".into(), Some(&old), &new);
    assert!([old.unwrap(), new].iter().all(|it| it.ends_with("[1 more bytes are not shown]\n")));
}
