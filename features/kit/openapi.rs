//! A host's OpenAPI document, as the judge of what the host really sends.

use std::collections::BTreeSet;

use boon::{Compiler, Schemas};
use serde_json::{Value, json};

pub struct Document {
    pub json: Value,
    /// The schemas of replies that none has been checked against, by route or method.
    pub unchecked: BTreeSet<String>,
}

impl Document {
    pub fn new(mut json: Value) -> Self {
        forbid_unknown_keys(&mut json);
        let mut document = Self { json, unchecked: BTreeSet::new() };
        document.unchecked = document.replies().into_iter().map(|(name, _)| name).collect();
        document
    }

    /// The schema of each successful JSON reply, under `GET /path` or the name of an ACP method.
    pub fn replies(&self) -> Vec<(String, &Value)> {
        let methods = entries(&self.json["components"]["schemas"]["Extensions"]["properties"]);
        let mut replies: Vec<_> =
            methods.map(|(name, it)| (name.clone(), &it["properties"]["result"])).collect();
        for (path, operations) in entries(&self.json["paths"]) {
            for (verb, operation) in entries(operations) {
                let schemas = entries(&operation["responses"])
                    .filter_map(|(_, it)| it["content"]["application/json"].get("schema"));
                replies.extend(schemas.map(|it| (format!("{} {path}", verb.to_uppercase()), it)));
            }
        }
        replies
    }

    pub fn check_reply(&mut self, asked: &str, reply: &Value) {
        let parts: Vec<_> = asked.split('?').next().unwrap().split('/').collect();
        let is_asked = |name: &str| {
            name.split('/').count() == parts.len()
                && name.split('/').zip(&parts).all(|(it, part)| it == *part || it.starts_with('{'))
        };
        let (name, schema) = self.replies().into_iter().find(|it| is_asked(&it.0)).unwrap();
        self.check(schema, reply);
        self.unchecked.remove(&name);
    }

    /// A frame without a name is a `message`, and its id is no part of the schema.
    pub fn check_frame(&self, route: &str, frame: &Value) {
        let (verb, path) = route.split_once(' ').unwrap();
        let operation = &self.json["paths"][path.replace("{session}", "{id}")][verb.to_lowercase()];
        let schema = &operation["responses"]["200"]["content"]["text/event-stream"]["schema"];
        let event = frame["event"].as_str().unwrap_or("message");
        self.check(schema, &json!({"event": event, "data": frame["data"]}));
    }

    pub fn check(&self, schema: &Value, value: &Value) {
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        let root = json!({"allOf": [schema], "components": self.json["components"]});
        compiler.add_resource("urn:reply", root).unwrap();
        let index = compiler.compile("urn:reply", &mut schemas).unwrap();
        if let Err(error) = schemas.validate(value, index) {
            panic!("{error:#}\nin {value}");
        }
    }
}

/// So that a field which the document lacks is found too. A flattened part sees its siblings' keys.
fn forbid_unknown_keys(schema: &mut Value) {
    match schema {
        Value::Object(keys) if keys.contains_key("$ref") => {
            keys.insert("unevaluatedProperties".into(), false.into());
        }
        Value::Object(keys) => {
            for (key, value) in keys {
                match value {
                    Value::Array(parts) if key == "allOf" => {
                        let inline = parts.iter_mut().filter(|part| part.get("$ref").is_none());
                        inline.for_each(forbid_unknown_keys);
                    }
                    _ => forbid_unknown_keys(value),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(forbid_unknown_keys),
        _ => {}
    }
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}
