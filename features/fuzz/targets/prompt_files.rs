//! The readers of a workflow's header and of a skill's placeholders, on any text.

#![no_main]

// They are private to their crate, so they are compiled in from their source.
#[allow(dead_code)]
#[path = "../../../shared/catalog/src/guidance/arguments.rs"]
mod arguments;
#[allow(dead_code)]
#[path = "../../../shared/catalog/src/workflows/header.rs"]
mod header;

use header::Header;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (body, typed) = text.split_once('\n').unwrap_or((text, ""));
    let names = ["name".to_owned()];
    let filled = arguments::fill(body, &names, typed);
    assert!(body.contains('$') || filled == body);
    assert_eq!(arguments::fill("$ARGUMENTS", &names, text), text);

    _ = Header::of(text);
    // A JSON string is a JavaScript one. Control characters may become blanks.
    let name = text.replace(char::is_control, " ");
    let script = format!("export const meta = {{name: {}}}", serde_json::Value::from(&*name));
    assert_eq!(Header::of(&script).unwrap().name, Some(name));
});
