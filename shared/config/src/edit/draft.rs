//! Changes that an agent proposes: checked and shown first, and saved only as they were shown.

use serde_json::Value;

use super::{Change, EditError, keys};
use crate::secrets::names_a_secret;
use crate::yaml::{self, Node, Step};
use crate::{Config, ConfigSource, REDACTED, Secrets};

/// The text of the file before and after some changes.
#[derive(Clone)]
pub struct Draft {
    before: String,
    after: String,
}

/// The values that a draft takes out and puts in, as `key: value` lines without secrets.
#[derive(Debug, PartialEq)]
pub struct Difference {
    pub removed: String,
    pub added: String,
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.before == self.after
    }

    pub fn reversed(self) -> Self {
        Self { before: self.after, after: self.before }
    }
}

impl Change {
    /// Reads `set KEY=VALUE` or `delete KEY`. VALUE is JSON, or else text.
    pub fn proposed(command: &str) -> Result<Self, EditError> {
        let change = match command.trim().split_once(' ') {
            Some(("delete", key)) => Self::new(key, Value::Null)?,
            Some(("set", rest)) => {
                let (key, value) = rest.split_once('=').ok_or(EditError::BadCommand)?;
                Self::new(key, value.parse().unwrap_or_else(|_| value.trim().into()))?
            }
            _ => return Err(EditError::BadCommand),
        };
        check_proposal(&keys::show(&change.path), &change.value).map(|()| change)
    }

    /// Whether it changes `key` or something inside it.
    pub fn is_under(&self, key: &str) -> bool {
        keys::parse(key).is_ok_and(|path| self.path.starts_with(&path))
    }
}

/// A proposal has to be fit to show whole, and must not read a variable out through an error.
fn check_proposal(key: &str, value: &Value) -> Result<(), EditError> {
    let is_fit = match value {
        Value::Null => true,
        Value::Array(items) => return items.iter().try_for_each(|item| check_proposal(key, item)),
        Value::Object(fields) => {
            return fields.iter().try_for_each(|(key, value)| check_proposal(key, value));
        }
        _ if names_a_secret(key) => value.as_str().is_some_and(is_reference),
        Value::String(text) => {
            let mut shown = value.clone();
            keys::redact(&mut shown, &Secrets::default());
            let unexpanded = text.replace("${CWD}", "/").replace("${CODDY_HOME}", "/");
            shown == *value && !unexpanded.contains('$')
        }
        _ => true,
    };
    if is_fit { Ok(()) } else { Err(EditError::NotForAgents(key.into())) }
}

fn is_reference(text: &str) -> bool {
    let name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    name.is_some_and(|name| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}

impl ConfigSource {
    /// What `changes` would make of the file. Only the end result has to be valid.
    pub fn draft(&self, changes: &[Change]) -> Result<Draft, EditError> {
        let before = self.text()?;
        let after = changes.iter().try_fold(before.clone(), |text, change| change.apply(&text))?;
        let config = self.try_out(&after).map_err(EditError::Invalid)?;
        changes.iter().try_for_each(|change| keys::require_effect(change, &config))?;
        Ok(Draft { before, after })
    }

    pub fn difference(&self, draft: &Draft) -> Result<Difference, EditError> {
        let (old, new) = (values(&draft.before)?, values(&draft.after)?);
        let lines = |text: &str, own: &[Written], other: &[Written]| {
            let config = self.try_out(text).map_err(EditError::Invalid)?;
            let changed = own.iter().filter(|value| !other.contains(value));
            Ok::<_, EditError>(changed.map(|value| line(value, &config)).collect())
        };
        Ok(Difference {
            removed: lines(&draft.before, &old, &new)?,
            added: lines(&draft.after, &new, &old)?,
        })
    }

    /// Saves the draft, unless the file has changed since it was made.
    pub fn commit(&self, draft: &Draft) -> Result<(), EditError> {
        self.rewrite(|now| match now == draft.before {
            true => Ok((draft.after.clone(), ())),
            false => Err(EditError::Stale),
        })
    }
}

/// A dotted key, and its value before variables are expanded.
type Written = (String, String);

fn values(text: &str) -> Result<Vec<Written>, EditError> {
    let mut found = Vec::new();
    let mut pending = vec![(Vec::new(), yaml::parse(crate::text::without_bom(text))?)];
    while let Some((path, node)) = pending.pop() {
        let below = |step| [path.as_slice(), &[step]].concat();
        match node {
            Node::Null => {}
            Node::Scalar(text) => found.push((keys::show(&path), text)),
            Node::List(items) if items.is_empty() => found.push((keys::show(&path), "[]".into())),
            Node::List(items) => pending.extend(
                items.into_iter().enumerate().rev().map(|(n, item)| (below(Step::Index(n)), item)),
            ),
            Node::Map(entries) => pending
                .extend(entries.into_iter().rev().map(|(key, node)| (below(Step::Key(key)), node))),
        }
    }
    Ok(found)
}

fn line((key, written): &Written, config: &Config) -> String {
    // Nothing says what a key of another program holds.
    let is_foreign = matches!(config.shown(Some(key)), Err(EditError::UnknownKey { .. }));
    let is_hidden = (is_foreign || names_a_secret(key)) && !is_reference(written);
    let mut value = Value::from(if is_hidden { REDACTED } else { written });
    keys::redact(&mut value, &config.secrets);
    format!("{key}: {value}\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Env, Overrides};

    #[test]
    fn a_proposal_holds_no_secret_and_reads_no_variable() {
        for (command, is_fit) in [
            ("set agent.max_turns = 3", true),
            ("delete providers.0.api_key", true),
            ("set providers.0.api_key=${LOCAL_KEY}", true),
            (r#"set subagents.dirs=["${CWD}/team"]"#, true),
            ("set providers.0.api_key=sk-1", false),
            (r#"set providers=[{"api_key": 12345}]"#, false),
            ("set agent.max_turns=$PRIVATE", false),
            (r#"set agent={"model": "\u0024{PRIVATE}"}"#, false),
            ("set providers.0.proxy=http://me:pw@proxy", false),
            ("set agent.max_turns", false),
            ("agent.max_turns=3", false),
        ] {
            assert_eq!(Change::proposed(command).is_ok(), is_fit, "{command}");
        }
    }

    #[test]
    fn a_difference_hides_even_short_secrets_and_foreign_values() {
        let home = tempfile::tempdir().unwrap();
        let overrides = Overrides { home: Some(home.path().into()), ..Overrides::default() };
        let source = ConfigSource::new(Env::default(), overrides).unwrap();
        let text = "\u{feff}# old: abc\r\nhttpserver:\r\n  auth_token: abc\r\nbot: abc\r\n";
        std::fs::write(source.file(), text).unwrap();
        let changes = ["set httpserver.auth_token=${MINE}", "delete bot"].map(Change::proposed);
        let draft = source.draft(&changes.map(Result::unwrap)).unwrap();
        let expected = Difference {
            removed: format!("httpserver.auth_token: {REDACTED:?}\nbot: {REDACTED:?}\n"),
            added: "httpserver.auth_token: \"${MINE}\"\n".into(),
        };
        assert_eq!(source.difference(&draft), Ok(expected));
        assert_eq!(source.commit(&draft), Ok(()));
        assert_eq!(source.commit(&draft), Err(EditError::Stale));
        assert_eq!(source.commit(&draft.reversed()), Ok(()));
        assert_eq!(source.text().unwrap(), text);
    }
}
