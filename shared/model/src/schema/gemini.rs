//! Gemini takes a part of OpenAPI's schemas, and refuses any other keyword.

use serde_json::{Value, json};

use super::{Schema, types};

const KEYWORDS: &[&str] = &[
    "type",
    "description",
    "nullable",
    "enum",
    "items",
    "properties",
    "required",
    "minItems",
    "maxItems",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "pattern",
];

/// Takes a schema that has no references.
pub(super) fn narrow(schema: &mut Schema) {
    let mut choices = take_choices(schema);
    if choices.len() > 1 && !schema.contains_key("properties") {
        // Nothing may stand beside `anyOf`.
        let description = schema.shift_remove("description");
        if let Some(description) = description {
            choices[0].entry("description").or_insert(description);
        }
        for choice in &mut choices {
            if let Some(kind) = schema.get("type") {
                choice.entry("type").or_insert(kind.clone());
            }
            narrow(choice);
        }
        *schema = Schema::from_iter([("anyOf".to_owned(), choices.into())]);
        return;
    }
    if let Some(constant) = schema.shift_remove("const") {
        schema.insert("enum".into(), json!([constant]));
    }
    settle_type(schema);
    schema.retain(|key, _| KEYWORDS.contains(&key.as_str()));
    if let Some(Value::Object(items)) = schema.get_mut("items") {
        narrow(items);
    }
    let mut names = Vec::new();
    for (name, property) in
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
    {
        names.push(Value::from(name.as_str()));
        if let Value::Object(property) = property {
            narrow(property);
        }
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| names.contains(name));
    }
    if names.is_empty() {
        schema.retain(|key, _| key != "properties" && key != "required");
    }
}

/// Merges `allOf` and a lone alternative into the schema. Returns the alternatives that remain.
fn take_choices(schema: &mut Schema) -> Vec<Schema> {
    let mut take = |key: &str| match schema.shift_remove(key) {
        Some(Value::Array(list)) => list.iter().filter_map(Value::as_object).cloned().collect(),
        _ => Vec::new(),
    };
    let (mut merged, mut choices) = (take("allOf"), [take("anyOf"), take("oneOf")].concat());
    if choices.iter().any(|choice| types(choice) == ["null"]) {
        choices.retain(|choice| types(choice) != ["null"]);
        schema.insert("nullable".into(), true.into());
    }
    if choices.len() == 1 {
        merged.append(&mut choices);
    }
    if merged.is_empty() {
        return choices;
    }
    for (key, value) in merged.into_iter().flatten() {
        match (schema.get_mut(&key), value) {
            (Some(Value::Object(known)), Value::Object(more)) if key == "properties" => {
                known.extend(more);
            }
            (Some(_), _) => {}
            (None, value) => drop(schema.insert(key, value)),
        }
    }
    // What was merged may have had alternatives of its own.
    choices.extend(take_choices(schema));
    choices
}

/// Every value has one type, and only strings can be listed.
fn settle_type(schema: &mut Schema) {
    let listed = schema.get("enum").and_then(Value::as_array).cloned().unwrap_or_default();
    let implied = match listed.iter().find(|value| !value.is_null()) {
        Some(Value::Number(_)) => "number",
        Some(Value::Bool(_)) => "boolean",
        _ => "string",
    };
    let named = types(schema);
    let kind = named.iter().find(|name| **name != "null").unwrap_or(&implied).to_string();
    if named.contains(&"null") {
        schema.insert("nullable".into(), true.into());
    }
    let words = listed.iter().filter_map(Value::as_str).filter(|word| !word.is_empty());
    let words: Vec<_> = words.collect();
    if kind == "string" && !words.is_empty() {
        schema.insert("enum".into(), words.into());
    } else if schema.shift_remove("enum").is_some() {
        let before = schema.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{before} One of {}.", Value::from(listed.as_slice()));
        schema.insert("description".into(), description.trim_start().into());
    }
    if kind == "array" {
        schema.entry("items").or_insert(json!({}));
    } else {
        schema.shift_remove("items");
    }
    if kind != "object" {
        schema.shift_remove("properties");
    }
    schema.insert("type".into(), kind.into());
}
