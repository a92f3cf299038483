//! A tool's JSON Schema as a server takes it. One schema that it minds fails the whole request.
//!
//! Fitting may loosen a schema. The tool still checks its own arguments.

mod gemini;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value, json};

use crate::family::Family;

type Schema = Map<String, Value>;

/// References can double a schema at each level. Past either limit only their type is kept.
const MAX_INLINED_BYTES: usize = 64 << 10;
const MAX_REFERENCE_DEPTH: usize = 8;
const TYPES: &[&str] = &["string", "number", "integer", "boolean", "object", "array", "null"];
const CHOICES: [&str; 3] = ["allOf", "anyOf", "oneOf"];

pub(crate) fn fit(schema: &Value, family: Family) -> Value {
    let mut walk = Walk { root: schema, inside: vec!["#"], room: MAX_INLINED_BYTES };
    let mut fitted = walk.fit(schema);
    make_plain_object(&mut fitted);
    if family == Family::Gemini {
        gemini::narrow(&mut fitted);
        fitted.entry("properties").or_insert(json!({}));
    }
    fitted.into()
}

struct Walk<'a> {
    root: &'a Value,
    /// The references that are being written out.
    inside: Vec<&'a str>,
    room: usize,
}

impl<'a> Walk<'a> {
    fn fit(&mut self, schema: &'a Value) -> Schema {
        let mut fitted = schema["$ref"].as_str().map(|to| self.inline(to)).unwrap_or_default();
        for (key, value) in schema.as_object().into_iter().flatten() {
            if let Some(value) = self.keyword(key, value) {
                fitted.insert(key.clone(), value);
            }
        }
        let has = |key| fitted.contains_key(key);
        if !has("type") && (has("properties") || has("items")) {
            let kind = if has("properties") { "object" } else { "array" };
            fitted.insert("type".into(), kind.into());
        }
        if types(&fitted).contains(&"array") {
            fitted.entry("items").or_insert(json!({}));
        }
        fitted
    }

    /// Nothing if the keyword is to be left out.
    fn keyword(&mut self, key: &str, value: &'a Value) -> Option<Value> {
        let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
        Some(match (key, value) {
            ("$ref" | "$defs" | "definitions" | "$schema" | "$id", _) => return None,
            ("properties" | "patternProperties" | "dependentSchemas", Value::Object(named)) => {
                named.iter().map(|(name, schema)| (name.clone(), self.fit(schema))).collect()
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(list)) => self.each(list)?,
            // A tuple, as drafts before 2020 spell it.
            ("items", Value::Array(list)) => json!({"anyOf": self.each(list)?}),
            ("items", _)
            | (
                "additionalProperties"
                | "additionalItems"
                | "unevaluatedProperties"
                | "propertyNames"
                | "contains"
                | "not"
                | "if"
                | "then"
                | "else",
                Value::Object(_),
            ) => self.fit(value).into(),
            ("type", Value::Array(names)) if names.iter().all(is_type) => value.clone(),
            ("type", name) if is_type(name) => value.clone(),
            ("required" | "enum", Value::Array(_)) | ("default" | "const", _) => value.clone(),
            ("type" | "required" | "enum" | "properties" | "allOf" | "anyOf" | "oneOf", _)
            | ("exclusiveMinimum" | "exclusiveMaximum", Value::Bool(_))
            | (_, Value::Null) => return None,
            _ => value.clone(),
        })
    }

    fn each(&mut self, list: &'a [Value]) -> Option<Value> {
        (!list.is_empty()).then(|| list.iter().map(|schema| self.fit(schema)).collect())
    }

    /// Many servers and chat templates do not follow references.
    fn inline(&mut self, to: &'a str) -> Schema {
        let Some(target) = to.strip_prefix('#').and_then(|path| self.root.pointer(path)) else {
            return Schema::new();
        };
        let may_enter = !self.inside.contains(&to) && self.inside.len() <= MAX_REFERENCE_DEPTH;
        if may_enter && self.room > 0 {
            self.room = self.room.saturating_sub(target.to_string().len());
            self.inside.push(to);
            let inlined = self.fit(target);
            self.inside.pop();
            return inlined;
        }
        let kind = self.keyword("type", &target["type"]);
        kind.map(|kind| ("type".to_owned(), kind)).into_iter().collect()
    }
}

fn types(schema: &Schema) -> Vec<&str> {
    match schema.get("type") {
        Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
        name => name.and_then(Value::as_str).into_iter().collect(),
    }
}

/// The top must be an object with properties and no alternatives, so theirs are gathered there.
fn make_plain_object(schema: &mut Schema) {
    let mut gathered = Schema::new();
    let mut required = Vec::new();
    for key in CHOICES {
        let Some(Value::Array(choices)) = schema.shift_remove(key) else { continue };
        for choice in choices {
            let Value::Object(mut choice) = choice else { continue };
            make_plain_object(&mut choice);
            if let ("allOf", Some(Value::Array(names))) = (key, choice.remove("required")) {
                required.extend(names);
            }
            let Some(Value::Object(properties)) = choice.remove("properties") else { continue };
            for (name, property) in properties {
                if let Value::Array(known) = gathered.entry(name).or_insert(json!([]))
                    && !known.contains(&property)
                {
                    known.push(property);
                }
            }
        }
    }
    schema.retain(|key, _| !["enum", "const", "not"].contains(&key.as_str()));
    schema.insert("type".into(), "object".into());
    if let Value::Object(properties) = schema.entry("properties").or_insert(json!({})) {
        for (name, mut variants) in gathered {
            let is_single = variants.get(1).is_none();
            let property = if is_single { variants[0].take() } else { json!({"anyOf": variants}) };
            properties.entry(name).or_insert(property);
        }
    }
    for name in required {
        if let Value::Array(names) = schema.entry("required").or_insert(json!([]))
            && !names.contains(&name)
        {
            names.push(name);
        }
    }
}
