//! Cutting, saving and cleaning output.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use coddy_config::{REDACTED, Secrets};
use proptest::prelude::*;

use super::*;
use crate::testing::{Fixture, SECRET, seeded};

fn capture(fixture: &Fixture, max_lines: usize, output: &str) -> String {
    let mut capture = Capture::new(max_lines, &fixture.context);
    output.as_bytes().chunks(4099).for_each(|chunk| capture.push(chunk));
    capture.finish()
}

fn saved_file(fixture: &Fixture) -> PathBuf {
    fs::read_dir(&fixture.context.spill_dir).unwrap().next().unwrap().unwrap().path()
}

#[test]
fn a_result_fills_a_quarter_of_a_small_context_at_most() {
    let mut fixture = Fixture::new();
    fixture.context.context_tokens = 8_192;
    let shown = capture(&fixture, 500, &"x".repeat(8_193));
    assert!(shown.contains("[Output cut here.") && shown.len() <= 8_192);
}

#[test]
fn output_that_fits_is_cleaned_and_not_saved() {
    let fixture = Fixture::new();
    let (start, end) = SECRET.split_at(5);
    let output = format!("\x1b[31mred\x1b[0m\tcell\r\n\x1b]0;open\n{start}\x1b[m{end}");
    assert_eq!(capture(&fixture, 3, &output), format!("red\tcell\n\n{REDACTED}"));
    let long = "line\n".repeat(20_000);
    assert_eq!(capture(&fixture, 0, &long), long);
    assert!(!fixture.context.spill_dir.exists());
}

#[test]
fn the_middle_is_cut_and_the_whole_is_saved_privately() {
    let fixture = Fixture::new();
    let shown = capture(&fixture, 4, &format!("1\n2\n{SECRET}\n4\n5"));
    let file = saved_file(&fixture);
    let note = format!(
        "[Output cut here. All 5 lines are in {}; use grep, or read from offset=3.]",
        file.display()
    );
    assert_eq!(shown, format!("1\n2\n{note}\n4\n5"));
    assert_eq!(fs::read_to_string(&file).unwrap(), format!("1\n2\n{REDACTED}\n4\n5"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn one_huge_line_is_cut_without_splitting_a_secret() {
    let fixture = Fixture::new();
    let shown = capture(&fixture, 500, &format!("start{}end", format!("{SECRET}ü").repeat(9_000)));
    assert!(shown.starts_with("start") && shown.ends_with("üend") && shown.len() <= CALL_BYTES);
    assert!(!shown.contains("789s") && !shown.contains("sk-t") && !shown.contains('\u{fffd}'));
}

#[test]
fn the_saved_file_has_a_cap_and_the_tail_is_still_the_end() {
    let fixture = Fixture::new();
    let mut context = fixture.context.clone();
    context.config = Default::default();
    let (mut capture, mebibyte) =
        (Capture::new(2, &context), ("x".repeat(1023) + "\n").repeat(1024));
    (0..1024).for_each(|_| capture.push(mebibyte.as_bytes()));
    capture.push(b"end\n");
    let shown = capture.finish();
    assert!(shown.contains("The first 64 MiB of 1073741828 bytes") && shown.ends_with("]\nend\n"));
    assert_eq!(saved_file(&fixture).metadata().unwrap().len(), 64 << 20);
}

#[test]
fn a_failure_to_save_is_told() {
    let fixture = Fixture::new();
    fixture.file("../.coddy/sessions", "in the way");
    let shown = capture(&fixture, 2, "1\n2\n3\n");
    assert!(shown.starts_with("1\n[Output cut here. The 6 bytes could not be saved: "), "{shown}");
}

fn digest(fixture: &Fixture, output: &str) -> String {
    let mut capture = Capture::in_room(Room::for_log(500, &fixture.context), &fixture.context);
    output.as_bytes().chunks(4099).for_each(|chunk| capture.push(chunk));
    capture.finish()
}

#[test]
fn a_failure_in_the_middle_is_kept_under_its_number_in_the_saved_file() {
    let passed = "test_raises_TypeError: PASSED\n".repeat(900);
    for failure in [
        "error[E0308]: mismatched types\n --> src/a.rs:3:5",
        "thread 'adds' panicked at src/a.rs:9:5:\n  left: 1",
        ">       assert add(1, 1) == 2\nE       assert 3 == 2",
        "     AssertionError [ERR_ASSERTION]: 1 == 2\n      at a.js:4",
        "src/a.ts(3,1): error TS2304: Cannot find name 'x'.",
        "--- FAIL: TestAdd (0.00s)\n    a_test.go:9: got 3",
        "test adds ... FAILED",
    ] {
        let fixture = Fixture::new();
        let wide = "x".repeat(5_000);
        let shown = digest(&fixture, &format!("{passed}{wide}\n{failure}\n{passed}summary\n"));
        let numbered = (904..).zip(failure.lines()).map(|(n, line)| format!("{n}: {line}\n"));
        let expected = format!("failures:]\n{}[The end:]", String::from_iter(numbered));
        assert!(shown.contains(&expected) && shown.ends_with("summary\n"), "{shown}");
        assert!(shown.len() < 9_000, "{}", shown.len());
        let saved = fs::read_to_string(saved_file(&fixture)).unwrap();
        assert_eq!(saved.lines().nth(903), failure.lines().next());
    }
}

#[test]
fn causes_come_before_verdicts_and_a_log_of_any_length_keeps_its_end() {
    let verdicts = String::from_iter((0..900).map(|n| format!("test_{n} FAILED\n")));
    let noise = "noise\n".repeat(500_000);
    let shown = digest(&Fixture::new(), &format!("{verdicts}KeyError: 'id'\n\n{noise}last"));
    assert!(shown.contains("901: KeyError: 'id'\n") && shown.ends_with("noise\nlast"), "{shown}");
}

#[test]
fn a_long_line_costs_a_log_no_other_line_and_no_secret() {
    let fixture = Fixture::new();
    let wide = format!("{SECRET}ü").repeat(9_000);
    let shown = digest(&fixture, &format!("one\nstart{wide}end\nthree\n"));
    assert!(
        shown.contains("offset=2.]\none\nstart") && shown.ends_with("üend\nthree\n"),
        "{shown}"
    );
    assert!(shown.len() < 1_400 && !shown.contains("sk-t"));
    let saved = fs::read_to_string(saved_file(&fixture)).unwrap();
    assert!(saved.lines().all(|line| line.len() <= 2_003));
    assert_eq!(
        saved.replace('\n', ""),
        format!("onestart{}endthree", wide.replace(SECRET, REDACTED))
    );
}

#[test]
fn a_pattern_is_a_regex_or_stands_for_itself_and_an_old_match_is_not_found_again() {
    for (pattern, open_line, text, expected) in [
        (r"port \d+$", "", "a\r\nOn Port 80\r\n", Some("On Port 80")),
        ("[INFO] up (", "", "[INFO] up (1s)", Some("[INFO] up (1s)")),
        ("[warn] x+", "", "[warn] x+", Some("[warn] x+")),
        ("ready", "rea", "dy", Some("ready")),
        ("ready", "ready", "\n", None),
        ("sk-test", "", SECRET, None),
    ] {
        let secrets = Fixture::new().context.config.secrets.clone();
        let found = Pattern::new(pattern, &secrets).unwrap().after(open_line).push(text);
        assert_eq!(found.as_deref(), expected, "{pattern}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_pattern_is_found_wherever_the_chunks_end(chunk in 1..30_usize) {
        let output = "build\n\x1b[1mLocal\x1b[0m: 5173\nmore\n";
        let mut lookout = Pattern::new("^local: 5173", &Secrets::default()).unwrap().after("");
        let mut chunks = output.as_bytes().chunks(chunk).map(String::from_utf8_lossy);
        let found = chunks.find_map(|chunk| lookout.push(&chunk));
        prop_assert_eq!(found.as_deref(), Some("Local: 5173"));
    }

    #[test]
    fn a_stream_is_wrapped_like_its_whole(
        pieces in prop::collection::vec((0..4_usize, 1..900_usize), 0..12),
    ) {
        let pieces = Vec::from_iter(pieces.iter().map(|&(n, times)| ["x", "€", "a, ", "\n"][n].repeat(times)));
        let mut wrapper = wrap::Wrapper::default();
        let streamed = String::from_iter(pieces.iter().map(|piece| wrapper.wrap(piece)));
        prop_assert_eq!(streamed, wrap::Wrapper::default().wrap(&pieces.concat()));
    }

    #[test]
    fn a_stream_is_scrubbed_like_its_whole(
        pieces in prop::collection::vec(0..7_usize, 0..12),
        chunk in 1..9_usize,
    ) {
        let secrets = Secrets::default();
        secrets.add(SECRET);
        secrets.add(&format!("{SECRET}-longer"));
        let parts: [&[u8]; 7] =
            [SECRET.as_bytes(), b"-longer", b"sk-", b" ", "€".as_bytes(), b"\xe2\x82", b"\xff"];
        let bytes = pieces.iter().flat_map(|piece| parts[*piece]).copied().collect::<Vec<_>>();
        let mut scrubber = Scrubber::new(secrets.clone());
        let streamed = String::from_iter(bytes.chunks(chunk).map(|bytes| scrubber.push(bytes)));
        let whole = String::from_utf8_lossy(&bytes);
        prop_assert_eq!(streamed + &scrubber.finish(), secrets.redact(&whole));
    }
}

#[test]
fn a_lifted_limit_still_bounds_the_bytes() {
    let shown = capture(&Fixture::new(), 0, &"x".repeat(LIFTED_CALL_BYTES + 1));
    assert!(shown.contains("[Output cut here."));
}
