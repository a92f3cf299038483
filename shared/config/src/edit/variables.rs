//! Settings are shown with their variables expanded. One that is sent back must not lose them.

use serde_json::Value;

use super::{Change, EditError, keys};
use crate::yaml::{self, Node, Step};
use crate::{ConfigSource, REDACTED, text};

impl ConfigSource {
    /// Like [`crate::Config::shown`], but text is as the file has it, for a form to change.
    pub fn as_written(&self, key: Option<&str>) -> Result<Value, EditError> {
        let mut value = self.current()?.shown(key)?;
        let path = key.map(keys::parse).transpose()?.unwrap_or_default();
        // While the file is broken, the last good settings are all there is.
        let tree = yaml::parse(text::without_bom(&self.text()?)).unwrap_or(Node::Null);
        if let Some(written) = find(&tree, &path) {
            overlay(&mut value, written);
        }
        keys::redact(&mut value, self.secrets());
        Ok(value)
    }

    /// `change`, but what a list or an object repeats of the file keeps the file's spelling. A
    /// single value is meant as it is given.
    pub(super) fn keeping_variables(
        &self,
        change: &Change,
        file: &str,
    ) -> Result<Change, EditError> {
        let (tree, mut change) = (yaml::parse(text::without_bom(file))?, change.clone());
        if let Some(written @ (Node::List(_) | Node::Map(_))) = find(&tree, &change.path) {
            let home = &self.home().dir;
            let env = self.env().with_file(&home.join(".env"))?;
            respell(&mut change.value, written, &|text| env.expand(text, home).text);
        }
        Ok(change)
    }
}

fn find<'a>(tree: &'a Node, path: &[Step]) -> Option<&'a Node> {
    path.iter().try_fold(tree, |node, step| match (step, node) {
        (Step::Key(name), _) => node.get(name),
        (Step::Index(index), Node::List(items)) => items.get(*index),
        (Step::Index(_), _) => None,
    })
}

fn overlay(shown: &mut Value, written: &Node) {
    match (shown, written) {
        (Value::String(text), Node::Scalar(own))
            if own.contains('$') && !text.contains(REDACTED) =>
        {
            text.clone_from(own)
        }
        (Value::Object(fields), _) => {
            for (name, value) in fields {
                written.get(name).into_iter().for_each(|own| overlay(value, own));
            }
        }
        // An item whose variable is not set is missing from those in force.
        (Value::Array(items), Node::List(own)) if items.iter().all(Value::is_string) => {
            *items = own.iter().filter_map(Node::as_str).map(Value::from).collect()
        }
        (Value::Array(items), Node::List(own)) => {
            items.iter_mut().zip(own).for_each(|(item, own)| overlay(item, own))
        }
        _ => {}
    }
}

fn respell(given: &mut Value, written: &Node, expand: &dyn Fn(&str) -> String) {
    match (given, written) {
        (Value::Object(fields), _) => {
            for (name, value) in fields {
                written.get(name).into_iter().for_each(|own| respell(value, own, expand));
            }
        }
        (Value::Array(items), Node::List(own)) => {
            for (place, item) in items.iter_mut().enumerate() {
                if let Some(text) = item.as_str() {
                    // Text may have moved within its list.
                    let spellings = || own.iter().filter_map(Node::as_str);
                    let same = spellings().find(|own| *own == text);
                    if let Some(own) = same.or_else(|| spellings().find(|own| expand(own) == text))
                    {
                        *item = own.into();
                    }
                } else if let Some(own) = own.get(place) {
                    respell(item, own, expand);
                }
            }
        }
        (Value::Null | Value::Array(_), _) => {}
        (given, Node::Scalar(own))
            if given.as_str().map_or_else(|| given.to_string(), str::to_owned) == expand(own) =>
        {
            *given = own.as_str().into()
        }
        _ => {}
    }
}
