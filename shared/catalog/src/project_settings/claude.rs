//! Reads `permissions.allow` of Claude Code's settings. No rule allows more here than it does there.

use coddy_config::text::{clip, some_of};
use serde_json::{Map, Value};

use super::{Parsed, Wish};

const MAX_RULES: usize = 1_000;
const MAX_NAMED: usize = 5;
/// Read elsewhere, or without any effect.
const KNOWN_KEYS: [&str; 4] = ["$schema", "hooks", "permissions.deny", "permissions.ask"];
/// What these allow needs no permission here.
const UNASKED: [&str; 9] =
    ["read", "glob", "grep", "ls", "task", "agent", "skill", "todowrite", "websearch"];

pub(super) fn parse(text: &str) -> Result<Parsed, String> {
    let settings: Map<_, _> = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let (mut parsed, mut unused_keys, mut unused_rules) = (Parsed::default(), vec![], vec![]);
    for (key, value) in flatten(settings) {
        if !key.eq_ignore_ascii_case("permissions.allow") {
            if !KNOWN_KEYS.contains(&&*key.to_ascii_lowercase()) {
                unused_keys.push(clip(&key, 60).into_owned());
            }
            continue;
        }
        let rules = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        for (index, rule) in rules.iter().enumerate() {
            let text = rule.as_str().map_or_else(|| rule.to_string(), |it| it.trim().to_owned());
            match wish(&text).filter(|_| index < MAX_RULES) {
                Some(wish) => parsed.wishes.push(wish),
                None if text.is_empty() || UNASKED.contains(&&*text.to_ascii_lowercase()) => {}
                None => unused_rules.push(clip(&text, 60).into_owned()),
            }
        }
    }
    if !unused_rules.is_empty() {
        let rules = some_of(unused_rules.into_iter(), MAX_NAMED);
        parsed.problems.push(format!("these allow nothing here, so such calls may ask: {rules}"));
    }
    if !unused_keys.is_empty() {
        parsed.problems.push(format!("ignored: {}", some_of(unused_keys.into_iter(), MAX_NAMED)));
    }
    Ok(parsed)
}

/// The keys of `permissions` get a dotted name.
fn flatten(settings: Map<String, Value>) -> Vec<(String, Value)> {
    let mut all = Vec::new();
    for (key, value) in settings {
        match value {
            Value::Object(inner) if key.eq_ignore_ascii_case("permissions") => {
                all.extend(inner.into_iter().map(|(name, it)| (format!("{key}.{name}"), it)));
            }
            value => all.push((key, value)),
        }
    }
    all.retain(|(_, value)| !value.is_null());
    all
}

fn wish(rule: &str) -> Option<Wish> {
    let (tool, what) = match rule.split_once('(') {
        Some((tool, rest)) => (tool.trim(), rest.strip_suffix(')')?.trim()),
        None => (rule, "*"),
    };
    match (&*tool.to_ascii_lowercase(), what) {
        ("bash", "*") => Some(Wish::Command("*".into())),
        ("bash", _) => command(what),
        ("webfetch", "*" | "domain:*") => Some(Wish::Tool("webfetch".into())),
        (_, "*") => {
            let name = tool.strip_prefix("mcp__").filter(|it| !it.starts_with('*'))?;
            Some(Wish::Tool(if name.contains("__") { name.into() } else { format!("{name}__*") }))
        }
        _ => None,
    }
}

/// The allowlist knows whole words and further arguments, so only a last `*` can be kept.
fn command(pattern: &str) -> Option<Wish> {
    let after_word = || pattern.strip_suffix('*').filter(|it| it.ends_with(char::is_alphanumeric));
    let start = pattern.strip_suffix(":*").or(pattern.strip_suffix(" *")).or_else(after_word);
    let words = start.unwrap_or(pattern).trim().to_owned();
    if words.is_empty() || words.contains('*') {
        return None;
    }
    Some(if start.is_some() { Wish::Command(words) } else { Wish::ExactCommand(words) })
}
