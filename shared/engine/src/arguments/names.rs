//! The names that a built-in tool takes beside those that it advertises, which every request pays
//! for. Its type declares them with `#[schemars(extend("KEY" = [NAMES]))]`:
//!
//! - `aliases`, on a field: what other agents call the very same thing. A name whose meaning
//!   differs among them is none: `timeout` is seconds to some and milliseconds to others.
//! - `unlisted`, on the type: arguments that work although the model is not told of them.
//! - `ignored`, on the type: arguments that are let through and do nothing.

use serde_json::Value;

/// Words about a call, which ask for nothing.
const ANNOTATIONS: &[&str] =
    &["description", "explanation", "justification", "reason", "permission_rationale"];

/// What one object of a call may hold, by its schema.
pub(super) struct Names<'a>(pub &'a Value);

impl<'a> Names<'a> {
    pub fn advertised(&self) -> Vec<&'a str> {
        let is_listed = |name: &&str| !words(self.0, "unlisted").any(|it| it == *name);
        self.properties().map(|(name, _)| name).filter(is_listed).collect()
    }

    pub fn ours(&self, name: &str) -> Option<&'a str> {
        let is_it = |known: &str| letters(known).eq(letters(name));
        let mut own = self.properties().map(|(name, _)| name).chain(words(self.0, "unlisted"));
        let aliased = || self.properties().find(|(_, schema)| words(schema, "aliases").any(is_it));
        own.find(|known| is_it(known)).or_else(|| Some(aliased()?.0))
    }

    pub fn is_annotation(&self, name: &str) -> bool {
        ANNOTATIONS.contains(&name) || words(self.0, "ignored").any(|it| it == name)
    }

    fn properties(&self) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let all = self.0["properties"].as_object().into_iter().flatten();
        all.map(|(name, schema)| (name.as_str(), schema))
    }
}

fn words<'a>(schema: &'a Value, key: &str) -> impl Iterator<Item = &'a str> {
    schema[key].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// So that `filePath`, `file_path` and `File-Path` are one name.
fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase())
}
