//! A tool's description and schema, from the type of its arguments.

use std::sync::Arc;

use coddy_catalog::Tool;
use coddy_store::ToolSpec;
use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

pub(super) struct Specs {
    /// What a model is told. Every byte is paid for in each request.
    pub advertised: Arc<ToolSpec>,
    /// What a call is held against: with aliases and unlisted arguments.
    pub accepted: ToolSpec,
}

impl Specs {
    pub fn derive(tool: Tool, schema_of: fn(&mut SchemaGenerator) -> Schema) -> Self {
        let settings = SchemaSettings::default().with(|it| it.inline_subschemas = true);
        let mut schema = schema_of(&mut settings.into_generator());
        let description = schema.remove("description").as_ref().and_then(prose).unwrap_or_default();
        let (name, schema) = (tool.name().to_owned(), schema.to_value());
        let advertised = ToolSpec { name: name.clone(), description, parameters: brief(&schema) };
        let accepted = ToolSpec { name, description: String::new(), parameters: schema };
        Self { advertised: Arc::new(advertised), accepted }
    }
}

/// Only what helps a model to write a call. An optional argument's `null` type does not.
fn brief(schema: &Value) -> Value {
    let kind = schema["type"].get(0).unwrap_or(&schema["type"]);
    let mut shown = json!({"type": kind});
    if kind == "object" {
        let is_unlisted = |name: &String| {
            schema["unlisted"].as_array().is_some_and(|all| all.iter().any(|it| it == name))
        };
        let all = schema["properties"].as_object().into_iter().flatten();
        let listed = all.filter(|(name, _)| !is_unlisted(name));
        shown["properties"] =
            Map::from_iter(listed.map(|(name, it)| (name.clone(), brief(it)))).into();
    }
    if kind == "array" {
        shown["items"] = brief(&schema["items"]);
    }
    for key in ["required", "enum"] {
        if let Some(list) = schema.get(key) {
            shown[key] = list.clone();
        }
    }
    if let Some(description) = prose(&schema["description"]) {
        shown["description"] = description.into();
    }
    shown
}

/// A doc comment, without the line breaks of the source.
fn prose(comment: &Value) -> Option<String> {
    Some(comment.as_str()?.replace('\n', " "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::specs;

    #[test]
    fn every_tool_is_described_and_every_argument_has_a_type() {
        for &tool in Tool::ALL {
            let ToolSpec { description, parameters, .. } = &*specs(tool).advertised;
            assert!(!description.is_empty(), "{tool:?}");
            assert!(!parameters.to_string().contains("null"), "{parameters}");
        }
    }

    #[test]
    fn the_eight_file_tools_cost_under_2600_bytes() {
        use Tool::*;
        let sent = [Read, Glob, Grep, PrintTree, Write, Edit, Move, Remove].map(|tool| {
            let ToolSpec { name, description, parameters } = &*specs(tool).advertised;
            json!({"name": name, "description": description, "parameters": parameters})
        });
        let bytes = json!(sent).to_string().len();
        assert!(bytes < 2_600, "{bytes} bytes");
    }
}
