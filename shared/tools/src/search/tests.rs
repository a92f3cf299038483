//! The searches, from arguments to outcome.

use std::fs::File;
use std::time::{Duration, SystemTime};

use coddy_catalog::Tool::{self, Glob, Grep, PrintTree};
use coddy_store::Outcome;
use serde_json::{Value, json};

use crate::Access;
use crate::testing::{Fixture, SECRET};

/// The files are listed from old to new.
fn project() -> Fixture {
    let fixture = Fixture::new();
    let files = [
        (".git/config", "needle"),
        (".gitignore", "target\r\n"),
        ("target/built.rs", "needle"),
        ("../outside.rs", "needle"),
        ("binary", "needle\0"),
        (".hidden.rs", "\u{feff}needle\r\n"),
        ("src/deep/b.rs", "hay\nNeedle two\n"),
        ("src/a.rs", "needle one\n"),
    ];
    for (age, (name, content)) in (0..).zip(files) {
        let file = File::open(fixture.file(name, content)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(age)).unwrap();
    }
    fixture.link("leaves.rs", "../outside.rs");
    fixture.link("up", "..");
    fixture.link("code", "src");
    fixture
}

async fn check(fixture: &Fixture, tool: Tool, rows: &[(Value, &str)]) {
    for (arguments, expected) in rows {
        let outcome = fixture.run(tool, arguments.clone()).await;
        assert_eq!(outcome, Outcome::success(*expected), "{arguments}");
    }
}

#[tokio::test]
async fn grep_finds_lines_in_the_order_of_their_paths() {
    let (hidden, one, two) =
        (".hidden.rs:1:needle", "src/a.rs:1:needle one", "src/deep/b.rs:2:Needle two");
    let more = "[There are more than these 1. Narrow the search.]";
    let rows = [
        (json!({"pattern": "needle"}), &*format!("{hidden}\n{one}\n{two}")),
        (json!({"pattern": "^needle$"}), hidden),
        (json!({"pattern": "Needle", "case_sensitive": true}), two),
        (json!({"pattern": "needle", "glob": "b.*"}), two),
        (json!({"pattern": "needle", "glob": "!src/**"}), hidden),
        (json!({"pattern": "needle", "path": "src", "glob": "src/*.rs"}), one),
        (json!({"pattern": "needle", "path": "src/a.rs"}), one),
        (json!({"pattern": "needle", "path": "target"}), "target/built.rs:1:needle"),
        (json!({"pattern": "needle", "max_results": 1}), &format!("{hidden}\n{more}")),
        (json!({"pattern": "absent"}), "No matches."),
    ];
    check(&project(), Grep, &rows).await;
}

#[tokio::test]
async fn grep_gives_context_files_or_counts() {
    let fixture = Fixture::new();
    fixture.file("a.rs", format!("1\nx\n3\nx\n{SECRET}\n6\n7\nx\r\n"));
    fixture.file("b.py", "X.\nend");
    let a = "a.rs\n1-1\n2:x\n3-3\n4:x\n5-[redacted by coddy]\n--\n7-7\n8:x";
    let more = "[There are more than these 1. Narrow the search.]";
    let rows = [
        (json!({"pattern": "^x", "context": 1}), &*format!("{a}\n\nb.py\n1:X.\n2-end")),
        (
            json!({"pattern": "^x", "after": 1, "max_results": 1}),
            &format!("a.rs\n2:x\n3-3\n{more}"),
        ),
        (json!({"pattern": "end", "before": 9}), "b.py\n1-X.\n2:end"),
        (json!({"pattern": "^x", "output_mode": "files", "context": 2}), "a.rs\nb.py"),
        (json!({"pattern": "^x", "output_mode": "count"}), "a.rs:3\nb.py:1\n[4 lines in 2 files]"),
        (
            json!({"pattern": "^x", "output_mode": "count", "max_results": 1}),
            &format!("a.rs:3\n{more}"),
        ),
        (json!({"pattern": "^x", "offset": 3}), "b.py:1:X."),
        (json!({"pattern": "^x", "offset": 9}), "`offset` is past these 4 results."),
        (json!({"pattern": "^x", "type": "py"}), "b.py:1:X."),
        (json!({"pattern": "^X", "ignore_case": false}), "b.py:1:X."),
        (json!({"pattern": ".", "literal": true}), "b.py:1:X."),
        (json!({"pattern": "x\\.\\nend", "multiline": true}), "b.py:1:X.\nb.py:2:end"),
    ];
    check(&fixture, Grep, &rows).await;
}

#[tokio::test]
async fn grep_takes_a_pattern_as_it_was_meant() {
    let fixture = Fixture::new();
    fixture.file("a", "run(\r\n1)\r\nend\r\n");
    let (both, note) =
        ("a:1:run(\na:2:1)", "[The pattern is no valid regex, so it was taken as plain text.]");
    let rows = [
        (json!({"pattern": "run("}), &*format!("a:1:run(\n{note}")),
        (json!({"pattern": "\\(\\n1.*"}), both),
        (json!({"pattern": "[^\\n]\\n1", "multiline": true}), both),
        (json!({"pattern": "(\n1)", "literal": true}), both),
    ];
    check(&fixture, Grep, &rows).await;
    let missed = fixture.run(Grep, json!({"pattern": "run(|end"})).await;
    assert!(missed.text.starts_with("`pattern` is not a usable regex."), "{}", missed.text);
}

#[tokio::test]
async fn installed_packages_come_last() {
    let fixture = Fixture::new();
    let [own, installed] = ["src/a.py", ".venv/lib/site-packages/a.py"];
    File::open(fixture.file(own, "x")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    fixture.file(installed, "x");
    let both = &*format!("{own}\n{installed}");
    check(&fixture, Grep, &[(json!({"pattern": "x", "output_mode": "files"}), both)]).await;
    check(&fixture, Glob, &[(json!({"pattern": "*.py"}), both)]).await;
}

#[tokio::test]
async fn glob_lists_the_newest_first() {
    let rows = [
        (json!({"pattern": "*.rs"}), "src/a.rs\nsrc/deep/b.rs\n.hidden.rs"),
        (json!({"pattern": "./*.rs"}), ".hidden.rs"),
        (json!({"pattern": "src/*.{rs,c}"}), "src/a.rs"),
        (json!({"pattern": "**/b.rs", "path": "code"}), "src/deep/b.rs"),
        (json!({"pattern": "src/a.rs"}), "src/a.rs"),
        (json!({"pattern": "*.c"}), "No files match."),
    ];
    check(&project(), Glob, &rows).await;
}

#[tokio::test]
async fn the_tree_is_sorted_and_as_deep_as_asked() {
    let top = ".gitignore\n.hidden.rs\nbinary\ncode → src/\nsrc/";
    let rows =
        [(json!({}), &*format!("{top}\n  a.rs\n  deep/\n    b.rs")), (json!({"depth": 1}), top)];
    check(&project(), PrintTree, &rows).await;
}

#[test]
fn a_glob_pattern_cannot_escape_the_judgement() {
    let fixture = project();
    for pattern in ["../*.rs", "up/*.rs", "~/*.rs", &format!("{}/*.rs", fixture.user.display())] {
        let action = fixture.prepare(Glob, json!({"pattern": pattern, "path": "."}));
        let expected = (Access::Guarded("outside the workspace"), &*fixture.user);
        assert_eq!((action.access(), action.path()), expected, "{pattern}");
    }
    let mut climbing: super::Glob = serde_json::from_str(r#"{"pattern":"*/../../*"}"#).unwrap();
    assert!(climbing.narrow().is_err());
}

#[tokio::test]
async fn the_home_is_only_searched_by_name_or_in_bypass_and_the_token_never() {
    let mut fixture = Fixture::with(".", |_| {});
    for name in ["notes", ".coddy/config.yaml", ".coddy/serve-token"] {
        fixture.file(name, "x");
    }
    fixture.link("token", ".coddy/serve-token");
    let rows = [
        (json!({"pattern": "x"}), "notes:1:x"),
        (json!({"pattern": "x", "path": ".coddy"}), ".coddy/config.yaml:1:x"),
    ];
    check(&fixture, Grep, &rows).await;
    fixture.context.unguarded = true;
    check(&fixture, Grep, &[(json!({"pattern": "x"}), ".coddy/config.yaml:1:x\nnotes:1:x")]).await;
}

#[tokio::test]
async fn what_the_caller_hides_is_left_out_in_bypass_too() {
    let mut fixture = project();
    fixture.link("alias", "src/deep/b.rs");
    let deep = fixture.path("src/deep");
    fixture.context.hidden = Some(std::sync::Arc::new(move |path| path.starts_with(&deep)));
    fixture.context.unguarded = true;
    check(&fixture, Grep, &[(json!({"pattern": "two"}), "No matches.")]).await;
    check(&fixture, Glob, &[(json!({"pattern": "b.rs"}), "No files match.")]).await;
    check(&fixture, PrintTree, &[(json!({"path": "src"}), "a.rs")]).await;
}

#[tokio::test]
async fn a_long_line_is_shown_around_its_match() {
    let fixture = Fixture::new();
    fixture.file("f", format!("{0}needle {SECRET}{0}", "é".repeat(9_000)));
    let found = fixture.run(Grep, json!({"pattern": "needle"})).await.text;
    let (before, after) = ("é".repeat(50), "é".repeat(223));
    assert_eq!(found, format!("f:1:…{before}needle [redacted by coddy]{after}…"));
}

#[tokio::test]
async fn what_was_cut_can_be_searched_unasked() {
    let fixture = Fixture::with("project", |config| config.tools.output_limits.grep = 2);
    fixture.file("f", "x1\nx2\nx3\n");
    assert!(!fixture.run(Grep, json!({"pattern": "x"})).await.text.contains(":x2"));
    let action =
        fixture.prepare(Grep, json!({"pattern": "x2", "path": &*fixture.context.spill_dir}));
    assert_eq!(action.access(), Access::Ordinary);
    assert!(action.run(&fixture.context).await.text.ends_with(":2:f:2:x2"));
}

#[tokio::test]
async fn bad_patterns_and_cancelled_searches_fail() {
    let fixture = project();
    let outcome = fixture.run(Grep, json!({"pattern": "call("})).await;
    assert!(!outcome.ok && outcome.text.contains("needs a backslash"));
    fixture.context.cancel.cancel();
    assert_eq!(
        fixture.run(PrintTree, json!({})).await,
        Outcome::failure("The call was cancelled.")
    );
}

#[tokio::test]
async fn each_listing_has_its_lines_and_keeps_only_so_many_results() {
    let fixture = Fixture::new();
    (0..10_001).for_each(|n| _ = fixture.file(&format!("f{n}"), ""));
    for (tool, arguments, lines) in
        [(Glob, json!({"pattern": "f*"}), 300), (PrintTree, json!({}), 400)]
    {
        let listed = fixture.run(tool, arguments).await.text;
        let names = listed.lines().filter(|line| !line.starts_with('[')).count();
        assert!((lines - 2..=lines).contains(&names), "{names}");
        assert!(listed.contains("[There are more than these 10000."));
    }
}

#[tokio::test]
async fn a_search_keeps_only_so_many_results_and_skips_a_huge_line() {
    let fixture = Fixture::new();
    fixture.file("many", "x\n".repeat(10_001));
    fixture.file("huge", "x".repeat((64 << 20) + 1));
    let found = fixture.run(Grep, json!({"pattern": "x", "max_results": 99_999})).await.text;
    let notes = "[There are more than these 10000. Narrow the search.]\n\
                 [Files or folders that could not be read: 1.]";
    assert!(found.ends_with(notes), "{found}");
}
