//! A change, and what it makes of the tree of values.

use serde_json::Value;

use super::{EditError, keys, patch};
use crate::REDACTED;
use crate::yaml::{self, Node, Step};

/// A value for a key. An object merges with what is there, a list replaces it, and null
/// removes it. The index after a list's last item adds one.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub(super) path: Vec<Step>,
    pub(super) value: Value,
}

impl Change {
    /// `key` is dotted: `subagents.max_depth`, and `models.0.model` or `models[0].model`.
    pub fn new(key: &str, value: Value) -> Result<Self, EditError> {
        if value.to_string().contains(REDACTED) {
            return Err(EditError::Redacted);
        }
        Ok(Self { path: keys::parse(key)?, value })
    }

    /// The text with this change and no other: comments, order and line ends stay.
    pub fn apply(&self, text: &str) -> Result<String, EditError> {
        let old = yaml::parse(crate::text::without_bom(text))?;
        let mut new = old.clone();
        self.place(&mut new, 0)?;
        patch::rewrite(text, &old, &new).ok_or_else(|| EditError::Entangled(keys::show(&self.path)))
    }

    /// `node` is what the first `depth` steps of the path lead to.
    fn place(&self, node: &mut Node, depth: usize) -> Result<(), EditError> {
        let Some(step) = self.path.get(depth) else {
            merge(node, &self.value);
            return Ok(());
        };
        let key = || keys::show(&self.path[..=depth]);
        let removes = self.value.is_null();
        let removes_here = removes && depth + 1 == self.path.len();
        match (step, &mut *node) {
            (_, Node::Null) if removes => {}
            (_, Node::Null) => {
                let is_key = matches!(step, Step::Key(_));
                *node = if is_key { Node::Map(Vec::new()) } else { Node::List(Vec::new()) };
                self.place(node, depth)?;
            }
            (Step::Key(name), Node::Map(entries)) => {
                if removes_here {
                    entries.retain(|(key, _)| key != name);
                } else if !removes || entries.iter().any(|(key, _)| key == name) {
                    self.place(entry(entries, name), depth + 1)?;
                }
            }
            (&Step::Index(index), Node::List(items)) => {
                if index == items.len() && !removes {
                    items.push(Node::Null);
                }
                if index >= items.len() {
                    return Err(EditError::NoSuchItem { key: key(), length: items.len() });
                } else if removes_here {
                    items.remove(index);
                } else {
                    self.place(&mut items[index], depth + 1)?;
                }
            }
            (Step::Key(_), _) => Err(EditError::WrongShape { key: key(), expected: "a mapping" })?,
            (Step::Index(_), _) => Err(EditError::WrongShape { key: key(), expected: "a list" })?,
        }
        Ok(())
    }
}

fn merge(node: &mut Node, value: &Value) {
    let fresh = |value| {
        let mut node = Node::Null;
        merge(&mut node, value);
        node
    };
    *node = match value {
        Value::Null => Node::Null,
        Value::String(text) => Node::Scalar(text.clone()),
        Value::Bool(_) | Value::Number(_) => Node::Scalar(value.to_string()),
        Value::Array(items) => Node::List(items.iter().map(fresh).collect()),
        Value::Object(fields) => {
            let mut entries = match node {
                Node::Map(entries) => std::mem::take(entries),
                _ => Vec::new(),
            };
            for (name, value) in fields {
                match value {
                    Value::Null => entries.retain(|(key, _)| key != name),
                    _ => merge(entry(&mut entries, name), value),
                }
            }
            Node::Map(entries)
        }
    };
}

fn entry<'a>(entries: &'a mut Vec<(String, Node)>, name: &str) -> &'a mut Node {
    let index = entries.iter().position(|(key, _)| key == name).unwrap_or_else(|| {
        entries.push((name.to_owned(), Node::Null));
        entries.len() - 1
    });
    &mut entries[index].1
}
