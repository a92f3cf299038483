//! The OpenAPI document. It is derived from the handlers, and the UI's types from it.

use axum::Json;
use serde_json::{Map, Value, json};
use utoipa::openapi::Ref;

use crate::acp::Extras;
use crate::acp::extensions::{Describe, METHODS, describe};

/// This document. Its components also describe ACP's `_coddy/…` methods and `_meta.coddy`.
#[utoipa::path(get, path = "/openapi.json", responses((status = 200, body = Value)))]
pub async fn document() -> Json<Value> {
    let mut document = json!(super::documented().into_openapi());
    document["info"] = json!({"title": "coddy", "version": env!("CARGO_PKG_VERSION")});
    document["security"] = json!([{"token": []}]);
    let mut components = document["components"].take();
    components["securitySchemes"] = json!({"token": {"type": "http", "scheme": "bearer"}});
    let schema = object([("error", object([("message", json!({"type": "string"}))]))]);
    components["responses"]["Refusal"] =
        json!({"description": "A refusal", "content": {"application/json": {"schema": schema}}});
    let schemas = &mut components["schemas"];
    add_acp(schemas);
    // Both are flattened: a job's row has more keys than its file, and ACP defines the other's.
    if let Some(keys) = schemas["JobSpec"].as_object_mut() {
        keys.remove("additionalProperties");
    }
    schemas["PendingPermission"]["allOf"][0]["additionalProperties"] = true.into();
    for operation in values(&mut document["paths"]).flat_map(values) {
        for response in values(&mut operation["responses"]) {
            add_tag(response, schemas);
        }
        operation["responses"]["default"] = json!({"$ref": "#/components/responses/Refusal"});
    }
    document["components"] = components;
    Json(document)
}

/// `Extensions` has the `params` and the `result` of each method, under the method's name.
fn add_acp(schemas: &mut Value) {
    let mut parts = Vec::new();
    describe::<Extras>(&mut parts);
    let mut link = |describe: Describe| json!(Ref::from_schema_name(describe(&mut parts)));
    let methods = METHODS.iter().map(|&(name, params, result)| {
        (name, object([("params", link(params)), ("result", link(result))]))
    });
    schemas["Extensions"] = object(methods);
    for (name, schema) in parts {
        schemas[name] = json!(schema);
    }
}

/// The derive overlooks a struct's `object` tag, so a response gives that as its description.
fn add_tag(response: &Value, schemas: &mut Value) {
    let tag = response["description"].as_str().filter(|words| words.starts_with("coddy."));
    let body = response["content"]["application/json"]["schema"]["$ref"].as_str();
    if let Some((tag, (_, name))) = tag.zip(body.and_then(|body| body.rsplit_once('/'))) {
        let tagged = object([("object", json!({"const": tag}))]);
        if schemas[name]["allOf"][0] != tagged {
            schemas[name] = json!({"allOf": [tagged, schemas[name]]});
        }
    }
}

/// The schema of an object that has all of these keys.
fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let fields: Map<_, _> = fields.into_iter().map(|(key, value)| (key.into(), value)).collect();
    json!({"type": "object", "required": Vec::from_iter(fields.keys()), "properties": fields})
}

fn values(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    object.as_object_mut().into_iter().flat_map(Map::values_mut)
}
