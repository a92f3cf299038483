//! A JSON Schema that is safe to check against, and what it finds wrong with a message.

use boon::ValidationError;
use boon::{CompileError, Compiler, ErrorKind, SchemaIndex, Schemas, SchemeUrlLoader};
use coddy_config::text::{clip, one_line};
use serde_json::Value;

use super::work::{Costs, depth};
use crate::session::tasks::report::{self, MAX_REPORT_BYTES};

const MAX_SCHEMA_BYTES: usize = 16 << 10;
/// Of a schema and of a value.
const MAX_DEPTH: usize = 32;
const MAX_FAULTS: usize = 20;
const MAX_FAULT_CHARS: usize = 240;
const ADDRESS: &str = "coddy:///schema";
/// An object with none of these is most likely an example, and as a schema it would take anything.
const SHAPING: &[&str] = &[
    "type",
    "properties",
    "required",
    "items",
    "enum",
    "const",
    "$ref",
    "allOf",
    "anyOf",
    "oneOf",
];

pub(super) struct Schema {
    pub source: Value,
    costs: Costs,
    compiled: Schemas,
    root: SchemaIndex,
}

impl Schema {
    pub fn compile(source: Value) -> Result<Self, String> {
        if !SHAPING.iter().any(|keyword| source.get(keyword).is_some()) {
            return Err(r#"it must be a JSON Schema, such as {"type":"object","properties":{"ok":{"type":"boolean"}},"required":["ok"]}"#.into());
        }
        if depth(&source) > MAX_DEPTH {
            return Err(format!("it is nested deeper than the limit of {MAX_DEPTH} levels"));
        }
        let bytes = source.to_string().len();
        if bytes > MAX_SCHEMA_BYTES {
            return Err(format!("it is {bytes} bytes and the limit is 16 KiB"));
        }
        let costs = Costs::of(&source)?;
        let (mut compiler, mut compiled) = (Compiler::new(), Schemas::new());
        // The default loader reads files.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        compiler.enable_format_assertions();
        compiler.add_resource(ADDRESS, source.clone()).map_err(refusal)?;
        let root = compiler.compile(ADDRESS, &mut compiled).map_err(refusal)?;
        Ok(Self { source, costs, compiled, root })
    }

    /// The value that `message` consists of, or a line for each thing that is wrong with it.
    pub fn read(&self, message: &str) -> Result<Value, String> {
        let value =
            json_in(message).map_err(|error| format!("it is not one JSON value: {error}"))?;
        let bytes = report::of_value(&value).len();
        if bytes > MAX_REPORT_BYTES {
            return Err(format!("it is {bytes} bytes and the limit is 64 KiB; shorten it"));
        }
        if depth(&value) > MAX_DEPTH {
            return Err(format!("it is nested deeper than the limit of {MAX_DEPTH} levels"));
        }
        if !self.costs.allow(&self.source, &value) {
            return Err("checking it would take too long; make it smaller or flatter".into());
        }
        self.compiled.validate(&value, self.root).map_err(|error| faults(&error))?;
        Ok(value)
    }
}

/// Without a code fence, or the thought that some servers leave before the answer.
pub(in crate::turn) fn json_in(message: &str) -> serde_json::Result<Value> {
    let text = message.trim_start_matches('\u{feff}').trim();
    let thought = text.strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
    let mut text = thought.map_or(text, |(_, answer)| answer.trim());
    if let Some(mark) =
        ['`', '~'].into_iter().find(|&it| text.starts_with(it) && text.ends_with(it))
    {
        text = text.trim_matches(mark).trim_start_matches(' ');
        let language = text.get(..4).filter(|it| it.eq_ignore_ascii_case("json"));
        text = &text[language.map_or(0, str::len)..];
    }
    serde_json::from_str(text.trim())
}

fn refusal(error: CompileError) -> String {
    match error {
        CompileError::ValidationError { src, .. } => one_line(&faults(&src)),
        CompileError::LoadUrlError { url, .. } => {
            format!("{:?} is no draft of JSON Schema, and nothing is fetched", clip(&url, 80))
        }
        error => clip(&one_line(&format!("{error:#}")), MAX_FAULT_CHARS).into_owned(),
    }
}

fn faults(error: &ValidationError) -> String {
    let (mut lines, mut waiting, mut left_out) = (Vec::new(), vec![(0, error)], 0);
    while let Some((mut indent, error)) = waiting.pop() {
        let only_groups = matches!(
            error.kind,
            ErrorKind::Group
                | ErrorKind::Schema { .. }
                | ErrorKind::Reference { .. }
                | ErrorKind::AllOf
        );
        if !only_groups {
            if lines.len() < MAX_FAULTS {
                lines.push(format!("{}{}", "  ".repeat(indent), fault(error)));
            } else {
                left_out += 1;
            }
            indent += 1;
        }
        waiting.extend(error.causes.iter().rev().map(|cause| (indent, cause)));
    }
    if left_out > 0 {
        lines.push(format!("and {left_out} more"));
    }
    lines.join("\n")
}

fn fault(error: &ValidationError) -> String {
    let path = error.instance_location.to_string();
    let path = if path.is_empty() { "the top" } else { &path };
    let what = match &error.kind {
        ErrorKind::AnyOf | ErrorKind::OneOf(None) => "it fits none of the alternatives:".into(),
        ErrorKind::FalseSchema => "nothing is allowed here".into(),
        // The validator's words start with the text, which may be long.
        ErrorKind::Pattern { want, .. } => format!("it does not match {want:?}"),
        kind => kind.to_string(),
    };
    clip(&one_line(&format!("at {path}: {what}")), MAX_FAULT_CHARS).into_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(schema: Value, message: &str) -> Result<Value, String> {
        Schema::compile(schema)?.read(message)
    }

    /// Each level refers to the next twice.
    fn doubling(levels: usize, both: impl Fn(Value) -> Value) -> Value {
        let mut schema = json!({"$ref": "#/$defs/0", "$defs": {levels.to_string(): {}}});
        for level in 0..levels {
            let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
            schema["$defs"][level.to_string()] = both(next);
        }
        schema
    }

    fn nested(levels: usize) -> String {
        "[".repeat(levels) + &"]".repeat(levels)
    }

    #[test]
    fn json_is_found_however_a_model_wraps_it() {
        for message in [
            "[\"```\"]",
            "\u{feff}\r\n[\"```\"]\r\n",
            "```json\n[\"```\"]\n```",
            "````JSON\r\n[\"```\"]\r\n````\r\n",
            "~~~\n[\"```\"]\n~~~",
            "<think>A list.</think>\n```json [\"```\"] ```",
        ] {
            assert_eq!(json_in(message).ok(), Some(json!(["```"])), "{message}");
        }
        for message in ["Here: [1]", "[1] [2]", "```json\n[1]\n```\nDone.", "`", "[1,"] {
            assert!(json_in(message).is_err(), "{message}");
        }
    }

    #[test]
    fn a_schema_that_is_wrong_or_unbounded_is_refused() {
        let patterns = Vec::from_iter((0..65).map(|n| json!({"pattern": format!("a{n}")})));
        let deep = (0..32).fold(json!({}), |inner, _| json!({"items": inner}));
        for (schema, why) in [
            (json!({"name": "string"}), "must be a JSON Schema"),
            (json!([1]), "must be a JSON Schema"),
            (json!({"properties": {"a": {"type": "text"}}}), "at /properties/a/type"),
            (json!({"$ref": "other.json"}), "nothing is fetched"),
            (json!({"$ref": "#/x", "x": {"$ref": "file:///nowhere/a.json"}}), "nothing is fetched"),
            (json!({"type": "null", "$schema": "file:///nowhere/a.json"}), "nothing is fetched"),
            (json!({"$ref": "#/$defs/missing"}), "no path in this schema"),
            (json!({"$ref": "#"}), "circle"),
            (json!({"items": {"anyOf": [{"$ref": "#/items"}]}}), "circle"),
            (doubling(40, |next| json!({"allOf": [next, next]})), "too many checks"),
            (json!({"items": {"$dynamicRef": "#a"}}), "use $ref"),
            (json!({"items": {"$id": "a", "items": {"$ref": "#"}}}), "inner $id"),
            (json!({"items": {"pattern": "(?=a)"}}), "look-around"),
            (json!({"items": {"pattern": "(a{1000}){1000}"}}), "too large"),
            (json!({"items": {"pattern": "a".repeat(513)}}), "512 bytes"),
            (json!({"anyOf": patterns}), "64 patterns"),
            (json!({"const": "a".repeat(16 << 10)}), "16 KiB"),
            (deep, "32 levels"),
        ] {
            let refusal = Schema::compile(schema.clone()).err().unwrap_or_default();
            assert!(refusal.contains(why), "{schema}: {refusal}");
        }
    }

    #[test]
    fn a_message_that_does_not_fit_is_told_where() {
        let twice = || doubling(30, |next| json!({"allOf": [{"items": next}, {"items": next}]}));
        let long = json!("a".repeat(60_000)).to_string();
        let endless = json!({"allOf": [{"allOf": [{"allOf": [{"items": {"$ref": "#"}}]}]}]});
        for (schema, message, why) in [
            (json!({"items": {"required": ["a"]}}), "[{}]", "at /0: missing properties 'a'"),
            (json!({"items": {"type": "null"}}), &json!(vec![0; 25]).to_string(), "\nand 5 more"),
            (
                json!({"anyOf": [{"const": 1}, false]}),
                "2",
                "alternatives:\n  at the top: value must be 1",
            ),
            (json!({"type": "string", "format": "date"}), "\"soon\"", "not valid date"),
            (json!({"type": "string"}), &json!("a".repeat(64 << 10)).to_string(), "64 KiB"),
            (json!({"type": "array"}), &nested(33), "32 levels"),
            (twice(), &nested(30), "too long"),
            (endless, &nested(32), "too long"),
            (json!({"type": "string", "pattern": "(a|b)*a(a|b){5000}c"}), &long, "too long"),
        ] {
            let faults = read(schema.clone(), message).unwrap_err();
            assert!(faults.contains(why), "{schema}: {faults}");
        }
    }

    #[test]
    fn ordinary_schemas_take_the_largest_reports() {
        let finding = json!({
            "type": "object", "required": ["id", "text"], "additionalProperties": false,
            "properties": {
                "id": {"type": "string", "pattern": r"^[\w.-]{1,64}$"},
                "text": {"anyOf": [{"type": "null"}, {"type": "string", "pattern": "^.{1,80}$"}]},
            },
        });
        let schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "type": "array", "uniqueItems": true, "items": {"$ref": "#/definitions/F%3CT%3E"},
            "definitions": {"F<T>": finding},
        });
        let value = Value::from_iter(
            (0..1500).map(|n| json!({"id": n.to_string(), "text": "It leaks a file."})),
        );
        assert_eq!(read(schema, &value.to_string()), Ok(value));
        let tree = json!({"anyOf": [{"type": "null"}, {"items": {"$ref": "#"}}]});
        assert_eq!(read(tree, &nested(32)).map(|it| depth(&it)), Ok(32));
        let deep = (0..31).fold(json!({}), |inner, _| json!({"items": inner}));
        assert_eq!(read(deep, "[]"), Ok(json!([])));
    }
}
