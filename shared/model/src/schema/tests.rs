use serde_json::{Map, Value, json};

use super::{MAX_INLINED_BYTES, fit};
use crate::family::Family;

/// What becomes of `property` in a schema that also defines a tree.
fn fitted(property: &Value, family: Family) -> Value {
    let tree = json!({"type": "object", "properties": {"child": {"$ref": "#/$defs/tree"}}});
    let schema = json!({"properties": {"$ref": property}, "$defs": {"tree": tree}});
    let mut fitted = fit(&schema, family);
    assert_eq!((&fitted["type"], fitted.get("$defs")), (&json!("object"), None));
    fitted["properties"]["$ref"].take()
}

#[test]
fn a_sound_schema_keeps_its_bytes() {
    let list = json!({"description": "d", "items": {"enum": ["a"]}, "type": "array"});
    let schema = json!({"required": ["a"], "type": "object", "properties": {"b": {}, "a": list}});
    assert_eq!(fit(&schema, Family::Other).to_string(), schema.to_string());
}

#[test]
fn what_servers_refuse_is_mended_at_any_depth() {
    let array = json!({"type": "array", "items": {}});
    #[rustfmt::skip]
    let cases = [
        (json!({"type": "array"}), array.clone()),
        (json!({"anyOf": [{"items": {"type": "array"}}]}), json!({"anyOf": [{"type": "array", "items": array}]})),
        (json!({"type": "array", "items": [{"type": "string"}]}), json!({"type": "array", "items": {"anyOf": [{"type": "string"}]}})),
        (json!(true), json!({})),
        (json!({"type": "any", "required": true, "description": null, "exclusiveMinimum": true}), json!({})),
        (json!({"$ref": "https://example.com/s", "description": "d"}), json!({"description": "d"})),
        (json!({"$ref": "#/$defs/tree"}), json!({"type": "object", "properties": {"child": {"type": "object"}}})),
    ];
    for (property, expected) in cases {
        assert_eq!(fitted(&property, Family::Other), expected, "{property}");
    }
}

#[test]
fn the_top_is_one_object() {
    assert_eq!(fit(&Value::Null, Family::Other), json!({"type": "object", "properties": {}}));
    let kind = |name| json!({"properties": {"kind": {"const": name}}, "required": ["kind"]});
    let schema = json!({
        "oneOf": [{"$ref": "#/definitions/a"}, kind("b")],
        "allOf": [{"properties": {"id": {}}, "required": ["id"]}],
        "definitions": {"a": kind("a")},
    });
    let properties = json!({"id": {}, "kind": {"anyOf": [{"const": "a"}, {"const": "b"}]}});
    let expected = json!({"type": "object", "properties": properties, "required": ["id"]});
    assert_eq!(fit(&schema, Family::Other), expected);
}

#[test]
fn references_that_multiply_stay_bounded() {
    let level = |n: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", n + 1)});
        let properties: Map<_, _> = (0..20).map(|name| (name.to_string(), next.clone())).collect();
        (n.to_string(), json!({"type": "object", "properties": properties}))
    };
    let schema = json!({"$ref": "#/$defs/0", "$defs": (0..30).map(level).collect::<Map<_, _>>()});
    assert!(fit(&schema, Family::Other).to_string().len() < 2 * MAX_INLINED_BYTES);
}

#[test]
fn gemini_gets_only_what_it_knows() {
    let string = json!({"type": "string"});
    #[rustfmt::skip]
    let cases = [
        (json!({"type": "array", "uniqueItems": true}), json!({"type": "array", "items": string})),
        (json!({"const": "a", "format": "uri"}), json!({"type": "string", "enum": ["a"]})),
        (json!({"type": ["integer", "null"], "enum": [1, 2]}), json!({"type": "integer", "nullable": true, "description": "One of [1,2]."})),
        (json!({"anyOf": [string, {"type": "null"}]}), json!({"type": "string", "nullable": true})),
        (json!({"oneOf": [string, {"type": "number"}], "description": "d"}), json!({"anyOf": [{"type": "string", "description": "d"}, {"type": "number"}]})),
        (json!({"type": "object", "properties": {}, "additionalProperties": false}), json!({"type": "object"})),
        (json!({"allOf": [{"properties": {"a": string}, "required": ["a", "gone"]}, {"properties": {"b": {}}}]}), json!({"type": "object", "properties": {"a": string, "b": string}, "required": ["a"]})),
    ];
    for (property, expected) in cases {
        assert_eq!(fitted(&property, Family::Gemini), expected, "{property}");
    }
}
