//! Settles what a call's arguments are, before a hook, the gate or a card sees them: JSON inside
//! a string is unwrapped, other names become ours, and an unknown argument refuses the call.

mod names;
mod shape;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use coddy_catalog::Tool;
use coddy_config::text::clip;
use coddy_store::ToolSpec;
use coddy_tools::invalid_arguments;
use serde_json::{Map, Value};

use self::names::Names;
use self::shape::Shape;

/// How often a value may have been encoded again, and how deep in the arguments that is undone.
const MAX_WRAPPINGS: usize = 3;
const MAX_DEPTH: usize = 32;
const MAX_NAMED: usize = 5;
const MAX_NAME_CHARS: usize = 40;

pub(crate) struct Settled {
    /// One JSON object.
    pub arguments: String,
    /// For the end of the result: the arguments that were let through and do nothing.
    pub remark: Option<String>,
}

/// An MCP tool's arguments are only unwrapped, since its server judges their names.
pub(crate) fn settle(spec: &ToolSpec, written: &str) -> Result<Settled, String> {
    let mut walk = Walk { is_built_in: Tool::named(&spec.name).is_some(), idle: Vec::new() };
    let mut arguments = Value::Object(object(written).map_err(|problem| {
        invalid_arguments(&spec.name, &format!("expected one JSON object ({problem})"))
    })?);
    walk.value(&mut arguments, &Shape::of(&spec.parameters), "", 0)
        .map_err(|problem| invalid_arguments(&spec.name, &problem))?;
    let remark = (!walk.idle.is_empty()).then(|| format!("[Not used: {}]", quoted(&walk.idle)));
    Ok(Settled { arguments: arguments.to_string(), remark })
}

/// The arguments that a tool would be given, or those written if it would refuse them.
pub(crate) fn as_run<'a>(spec: Option<&ToolSpec>, written: &'a str) -> Cow<'a, str> {
    match spec.and_then(|spec| settle(spec, written).ok()) {
        Some(settled) => settled.arguments.into(),
        None => written.into(),
    }
}

fn object(written: &str) -> Result<Map<String, Value>, String> {
    match decode(written).map_err(|error| error.to_string())? {
        Value::Object(object) => Ok(object),
        other if is_empty(&other) => Ok(Map::new()),
        _ => Err("it is another kind of value".into()),
    }
}

fn decode(text: &str) -> serde_json::Result<Value> {
    let parse = |text: &str| match text.trim() {
        "" => Ok(Value::Null),
        text => serde_json::from_str(text),
    };
    let mut value = parse(text)?;
    for _ in 0..MAX_WRAPPINGS {
        let Value::String(inner) = &value else { break };
        value = parse(inner)?;
    }
    Ok(value)
}

struct Walk {
    is_built_in: bool,
    idle: Vec<String>,
}

impl Walk {
    /// `within` is the name of the argument that holds `value`, and empty at the top.
    fn value(
        &mut self,
        value: &mut Value,
        shape: &Shape,
        within: &str,
        depth: usize,
    ) -> Result<(), String> {
        if depth > MAX_DEPTH {
            return Ok(());
        }
        if let Some(inner) = value.as_str().and_then(|text| unwrapped(text, shape)) {
            *value = inner;
        }
        match value {
            Value::Array(items) if shape.names("array") => {
                let shape = shape.item();
                for item in items {
                    self.value(item, &shape, within, depth + 1)?;
                }
            }
            Value::Object(fields) if shape.names("object") => {
                if self.is_built_in
                    && let Some(schema) = shape.only()
                {
                    self.rename(fields, &Names(schema), within)?;
                }
                for (name, field) in fields {
                    self.value(field, &shape.property(name), name, depth + 1)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn rename(
        &mut self,
        fields: &mut Map<String, Value>,
        names: &Names,
        within: &str,
    ) -> Result<(), String> {
        let mut unknown = Vec::new();
        for (name, value) in std::mem::take(fields) {
            if let Some(ours) = names.ours(&name) {
                match fields.get(ours) {
                    Some(first) if *first == value || value.is_null() => {}
                    Some(first) if !is_empty(first) && is_empty(&value) => {}
                    Some(first) if !is_empty(first) => {
                        return Err(format!("`{ours}` is given twice, under two names"));
                    }
                    _ => _ = fields.insert(ours.to_owned(), value),
                }
            } else if is_empty(&value) {
                continue;
            } else if names.is_annotation(&name) {
                // It stays for the hooks: guards written for Claude Code read `description`.
                self.idle.push(name.clone());
                fields.insert(name, value);
            } else {
                unknown.push(name);
            }
        }
        if unknown.is_empty() {
            return Ok(());
        }
        let place = if within.is_empty() { String::new() } else { format!(" in `{within}`") };
        let known = match names.advertised().as_slice() {
            [] => "it takes none".to_owned(),
            all => format!("the known ones are {}", all.join(", ")),
        };
        Err(format!("unknown argument {}{place}, so nothing was run; {known}", quoted(&unknown)))
    }
}

/// The list or object in `text`, where the schema asks for one and would not take the text.
fn unwrapped(text: &str, shape: &Shape) -> Option<Value> {
    if shape.takes_text() {
        return None;
    }
    decode(text).ok().filter(|inner| match inner {
        Value::Array(_) => shape.names("array"),
        Value::Object(_) => shape.names("object"),
        _ => false,
    })
}

/// `false` and 0 are not: `overwrite: false` means something.
fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn quoted(names: &[String]) -> String {
    let shown = names.iter().take(MAX_NAMED);
    let shown: Vec<_> = shown.map(|name| format!("`{}`", clip(name, MAX_NAME_CHARS))).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
