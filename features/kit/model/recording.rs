//! Keeps every request in the folder that `CODDY_RECORD` names, for `features/sdk_types`.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::request::{Api, Request};
use super::vendor::Vendor;

/// No type depends on what a string holds beyond this.
const KEPT_CHARACTERS: usize = 200;

pub fn record(request: &Request) {
    let Some(folder) = std::env::var_os("CODDY_RECORD").map(PathBuf::from) else { return };
    // What a scenario wrote by hand is wrong on purpose.
    if request.headers.contains_key(super::HANDWRITTEN) {
        return;
    }
    let is_dialect =
        request.api == Api::Chat && !(request.is_hosted && request.vendor == Vendor::OpenAi);
    let line = json!({
        "api": format!("{:?}", request.api),
        "dialect": is_dialect,
        "beta": request.headers.contains_key("anthropic-beta"),
        "body": shortened(&request.body),
    });
    fs::create_dir_all(&folder).unwrap();
    let file = OpenOptions::new().create(true).append(true).open(folder.join("requests.jsonl"));
    file.unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
}

fn shortened(value: &Value) -> Value {
    match value {
        Value::String(text) => text.chars().take(KEPT_CHARACTERS).collect::<String>().into(),
        Value::Array(items) => items.iter().map(shortened).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), shortened(value))).collect()
        }
        other => other.clone(),
    }
}
