//! The `read` tool, from arguments to outcome.

use coddy_catalog::Tool;
use coddy_store::{Card, Image, Location, Outcome, Sight};
use serde_json::json;

use super::read::image_from_base64;
use crate::Access;
use crate::testing::{Fixture, SECRET};

#[tokio::test]
async fn text_is_numbered_and_paged() {
    let fixture = Fixture::with("project", |config| config.tools.output_limits.read = 3);
    let rows: [(&[u8], u64, u64, &str); 10] = [
        (b"a\n\nc", 0, 0, "1\ta\n2\t\n3\tc\n"),
        (b"\xef\xbb\xbfa\r\nb\r\n", 1, 9, "1\ta\n2\tb\n"),
        (b"\xff\xfea\0\r\0\n\0", 1, 9, "1\ta\n"),
        (b"caf\xe9", 1, 9, "1\tcaf\u{fffd}\n"),
        (b"a\nb\nc\nd\n", 1, 9, "1\ta\n2\tb\n3\tc\n[Lines 1-3 of 4. Use offset=4 for the rest.]"),
        (b"a\nb\nc", 2, 1, "2\tb\n[Lines 2-2 of 3. Use offset=3 for the rest.]"),
        (b"a\nb", 7, 1, "[The file ends at line 2. Use a smaller offset.]"),
        (b"", 1, 1, "[The file is empty.]"),
        (b"\x7fELF\0", 1, 1, "f is a binary file of 5 bytes."),
        (SECRET.as_bytes(), 1, 1, "1\t[redacted by coddy]\n"),
    ];
    for (content, offset, limit, expected) in rows {
        fixture.file("f", content);
        let arguments = json!({"path": "f", "offset": offset, "limit": limit});
        let outcome = fixture.run(Tool::Read, arguments).await;
        assert_eq!(outcome.seen.is_none(), expected.contains("binary"), "{expected}");
        assert_eq!(Outcome { seen: None, ..outcome }, Outcome::success(expected));
    }
}

#[tokio::test]
async fn following_the_notes_reads_a_large_file_whole() {
    let fixture = Fixture::new();
    let lines = Vec::from_iter((1..=3_000).map(|n| format!("{n} {}", "é".repeat(n % 150))));
    fixture.file("f", lines.join("\n"));
    let mut seen = Vec::new();
    loop {
        let page = fixture.run(Tool::Read, json!({"path": "f", "offset": seen.len() + 1})).await;
        assert!(page.text.len() <= 64 * 1024);
        seen.extend(page.text.lines().filter_map(|l| Some(l.split_once('\t')?.1.to_owned())));
        if !page.text.ends_with(&format!("Use offset={} for the rest.]", seen.len() + 1)) {
            break;
        }
    }
    assert_eq!(seen, lines);
}

#[tokio::test]
async fn a_huge_line_is_cut_and_can_be_passed() {
    let fixture = Fixture::new();
    let cut = format!(
        "1\t{}[… cut. Read offset=1 with column=1 for all of it, or grep.]\n",
        "€".repeat(666)
    );
    for (end, note) in
        [("", ""), ("\r\n", ""), ("\nnext", "[Lines 1-1. Use offset=2 for the rest.]")]
    {
        fixture.file("f", "€".repeat(500_000) + end);
        assert_eq!(fixture.run(Tool::Read, json!({"path": "f"})).await.text, cut.clone() + note);
    }
    assert_eq!(fixture.run(Tool::Read, json!({"path": "f", "offset": 2})).await.text, "2\tnext\n");
}

#[tokio::test]
async fn columns_reach_all_of_a_huge_line() {
    let fixture = Fixture::new();
    let line = String::from_iter((0..40_000).map(|n| format!("{n}€")));
    fixture.file("f", format!("\u{feff}top\r\n{line}\r\n"));
    let read =
        |column| fixture.run(Tool::Read, json!({"path": "f", "offset": 2, "column": column}));
    let mut seen = String::new();
    while seen.len() < line.len() {
        let page = read(seen.chars().count() + 1).await.text;
        let part = page.lines().next().unwrap().strip_prefix("2\t").unwrap();
        seen += part;
        let names_next = page.contains(&format!("column={} ", seen.chars().count() + 1));
        assert!(page.len() <= 64 * 1024 && names_next == (seen != line));
    }
    assert_eq!(seen, line);
    assert_eq!(read(9_000_000).await.text, "[Line 2 ends before that column.]");
}

#[tokio::test]
async fn no_column_starts_within_a_secret() {
    let fixture = Fixture::new();
    fixture.file("f", format!("{SECRET}!"));
    let page = fixture.run(Tool::Read, json!({"path": "f", "column": 2})).await;
    assert_eq!(page.text, "1\tredacted by coddy]!\n");
}

#[tokio::test]
async fn only_whole_lines_count_as_seen() {
    let fixture = Fixture::new();
    let prose = "word ".repeat(2_000);
    fixture.file("f", format!("{prose}\n{}\nend\n", "x".repeat(20_000)));
    for (arguments, sight) in [
        (json!({"path": "f"}), Sight::Lines(1..2)),
        (json!({"path": "f", "offset": 2, "column": 2}), Sight::Lines(3..u32::MAX)),
        (json!({"path": "f", "offset": 2, "column": 1}), Sight::Lines(2..u32::MAX)),
    ] {
        let page = fixture.run(Tool::Read, arguments).await;
        assert!(page.text.ends_with("\n3\tend\n"));
        assert_eq!(page.seen.unwrap().sight, sight);
    }
}

#[tokio::test]
async fn images_folders_and_pipes_are_told_apart() {
    let fixture = Fixture::new();
    fixture.file("dir/picture.txt", b"\x89PNG\r\n\x1a\n");
    fixture.file("dir/large.jpg", [0xff, 0xd8, 0xff].repeat(2_000_000));
    fixture.file(".gitignore", "dir");
    std::process::Command::new("mkfifo").arg(fixture.path("pipe")).status().unwrap();
    let read = |path: &str| fixture.run(Tool::Read, json!({"path": path}));
    let image = Image { media_type: "image/png".into(), base64: "iVBORw0KGgo=".into() };
    assert_eq!(read("dir/picture.txt").await.image, Some(image));
    assert!(read("dir/large.jpg").await.text.ends_with("Read a smaller copy."));
    assert_eq!(read(".").await, Outcome::success(".gitignore\ndir/\npipe"));
    assert_eq!(
        read("pipe").await,
        Outcome::failure("pipe is a pipe, socket or device, not a file.")
    );
    assert_eq!(read("no").await.text, "no does not exist. Use glob to find the right path.");
}

#[test]
fn an_image_from_another_program_has_the_same_limit() {
    let jpeg = |bytes: usize| "/9j/".repeat(bytes / 3);
    assert_eq!(image_from_base64(&jpeg(4_999_998)).unwrap().media_type, "image/jpeg");
    assert!(image_from_base64(&jpeg(5_000_001)).is_none());
}

#[tokio::test]
async fn the_editors_buffer_is_read_inside_the_workspace_only() {
    let mut fixture = Fixture::new();
    fixture.open_editor("unsaved");
    for (path, expected) in [("inside", "1\tunsaved\n"), ("../outside", "1\tsaved\n")] {
        fixture.file(path, "saved");
        assert_eq!(fixture.run(Tool::Read, json!({"path": path})).await.text, expected);
    }
}

#[tokio::test]
async fn saved_output_is_ordinary_and_the_token_is_never_read() {
    let fixture = Fixture::new();
    let access = |path: &str| fixture.prepare(Tool::Read, json!({"path": path})).access();
    assert_eq!(access("~/.coddy/sessions/one/output/a"), Access::Ordinary);
    assert_ne!(access("~/.coddy/sessions/one/output/../../two/a"), Access::Ordinary);
    fixture.file("../.coddy/serve-token", "hidden");
    let outcome = fixture.run(Tool::Read, json!({"path": "~/.coddy/serve-token"})).await;
    assert!(!outcome.ok && outcome.text.ends_with("No mode lets an agent use it."));
}

#[test]
fn the_card_shows_where_a_link_leads() {
    let fixture = Fixture::new();
    fixture.link("notes", "../key");
    let path = fixture.user.join("key");
    let expected = Card {
        tool: "read".into(),
        subject: format!("notes → {}", path.display()),
        location: Some(Location { path, line: Some(4) }),
    };
    assert_eq!(
        fixture.prepare(Tool::Read, json!({"path": "./notes", "offset": 4})).card(),
        expected
    );
}

#[tokio::test]
async fn a_large_file_is_not_asked_of_the_editor() {
    let mut fixture = Fixture::new();
    fixture.open_editor("unsaved");
    for (bytes, expected) in [(8 << 20, Some("unsaved".into())), ((8 << 20) + 1, None)] {
        let buffer = super::buffers::read(&fixture.path("f"), bytes, &fixture.context).await;
        assert_eq!(buffer, expected);
    }
}
