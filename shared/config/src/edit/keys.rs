//! Dotted keys: which there are, and the value in force for each.

use serde_json::{Map, Value};

use super::{Change, EditError};
use crate::yaml::Step;
use crate::{Config, REDACTED, Secrets};

const MAX_KEY_STEPS: usize = 16;

/// Oppi's keys that differ from ours in more than their letter case.
const OPPI_KEYS: [(&str, &str); 2] = [
    ("startupGraceMs", "startup_grace_seconds"),
    ("defaultWaitTimeoutMs", "default_timeout_seconds"),
];

impl Config {
    /// The value in force for a key, or for all of them, with defaults and without secrets.
    pub fn shown(&self, key: Option<&str>) -> Result<Value, EditError> {
        let path = key.map(parse).transpose()?.unwrap_or_default();
        let mut value = find(&self.as_value(), &path)?.clone();
        redact(&mut value, &self.secrets);
        Ok(value)
    }

    fn as_value(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

pub(super) fn parse(key: &str) -> Result<Vec<Step>, EditError> {
    let dotted = key.trim().replace('[', ".").replace(']', "");
    let words: Vec<_> = dotted.split('.').collect();
    if words.contains(&"") || words.len() > MAX_KEY_STEPS {
        return Err(EditError::BadKey(crate::text::clip(key, 60).into()));
    }
    let step = |word: &str| word.parse().map_or_else(|_| Step::Key(word.into()), Step::Index);
    Ok(words.into_iter().map(step).collect())
}

pub(super) fn show(path: &[Step]) -> String {
    let words = path.iter().map(|step| match step {
        Step::Key(name) => name.clone(),
        Step::Index(index) => index.to_string(),
    });
    words.collect::<Vec<_>>().join(".")
}

/// A key or a value that has no effect may stay in the file, or be removed from it, but is never set.
pub(super) fn require_effect(change: &Change, config: &Config) -> Result<(), EditError> {
    let settings = config.as_value();
    let mut pending = vec![(change.path.clone(), &change.value)];
    while let Some((path, value)) = pending.pop() {
        let below = |step| [path.as_slice(), &[step]].concat();
        match (find(&settings, &path), value) {
            (Err(unknown @ EditError::UnknownKey { .. }), value) if !value.is_null() => {
                return Err(unknown);
            }
            (_, Value::Object(fields)) => pending.extend(
                fields.iter().rev().map(|(name, value)| (below(Step::Key(name.clone())), value)),
            ),
            (_, Value::Array(items)) => pending
                .extend(items.iter().enumerate().map(|(n, item)| (below(Step::Index(n)), item))),
            (Ok(in_force), given) if !given.is_null() => {
                require_in_force(show(&path), given, in_force, config)?
            }
            _ => {}
        }
    }
    Ok(())
}

fn require_in_force(
    key: String,
    given: &Value,
    in_force: &Value,
    config: &Config,
) -> Result<(), EditError> {
    let Some(number) = in_force.as_u64() else { return Ok(()) };
    let given = given.as_u64().or_else(|| given.as_str()?.trim().parse().ok());
    if given == Some(0) && number != 0 {
        return Err(EditError::ZeroIsDefault { key, default: number });
    }
    let ceiling = config.tools.background.max_timeout_seconds;
    if key == "subagents.default_timeout_seconds" && number > ceiling {
        return Err(EditError::OverCeiling { seconds: number, ceiling });
    }
    Ok(())
}

fn find<'a>(settings: &'a Value, path: &[Step]) -> Result<&'a Value, EditError> {
    path.iter().enumerate().try_fold(settings, |value, (depth, step)| {
        let key = || show(&path[..=depth]);
        let unknown = |hint| EditError::UnknownKey { key: key(), hint };
        match (step, value) {
            (Step::Key(name), Value::Object(known)) => {
                known.get(name).ok_or_else(|| unknown(hint(name, known)))
            }
            (Step::Index(index), Value::Array(items)) => items
                .get(*index)
                .ok_or_else(|| EditError::NoSuchItem { key: key(), length: items.len() }),
            (_, Value::Null) => Ok(value),
            (_, Value::Array(_)) => Err(unknown("name an item of the list by its number".into())),
            _ => Err(unknown(format!("see what {} holds", show(&path[..depth.max(1)])))),
        }
    })
}

fn hint(name: &str, known: &Map<String, Value>) -> String {
    let letters = |key: &str| key.replace(['_', '-'], "").to_lowercase();
    let renamed = OPPI_KEYS.iter().find(|(theirs, _)| *theirs == name);
    let meant = letters(renamed.map_or(name, |(_, ours)| ours));
    let keys: Vec<_> = known.keys().map(String::as_str).collect();
    match keys.iter().find(|key| letters(key) == meant) {
        Some(key) => format!("here it is called {key}"),
        None => format!("the keys there are: {}", keys.join(", ")),
    }
}

pub(super) fn redact(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|value| redact(value, secrets)),
        Value::Array(items) => items.iter_mut().for_each(|item| redact(item, secrets)),
        Value::String(text) => {
            secrets.redact_in_place(text);
            // A proxy's URL may carry a login.
            if let Some((scheme, rest)) = text.split_once("://")
                && let Some((_, host)) = rest.rsplit_once('@')
            {
                *text = format!("{scheme}://{REDACTED}@{host}");
            }
        }
        _ => {}
    }
}
