//! The ACP v1 schema, generated from the protocol's own types.

use std::collections::HashMap;
use std::sync::LazyLock;

use agent_client_protocol_schema::v1;
use boon::{Compiler, SchemaIndex, Schemas};
use schemars::schema_for;
use serde_json::Value;

/// The name under which the `error` of a response is checked.
pub const ERROR: &str = "error";

static SCHEMAS: LazyLock<(Schemas, HashMap<&str, SchemaIndex>)> = LazyLock::new(|| {
    let sources = [
        // The result of each request that the agent answers.
        ("initialize", schema_for!(v1::InitializeResponse)),
        ("authenticate", schema_for!(v1::AuthenticateResponse)),
        ("session/new", schema_for!(v1::NewSessionResponse)),
        ("session/load", schema_for!(v1::LoadSessionResponse)),
        ("session/resume", schema_for!(v1::ResumeSessionResponse)),
        ("session/list", schema_for!(v1::ListSessionsResponse)),
        ("session/close", schema_for!(v1::CloseSessionResponse)),
        ("session/delete", schema_for!(v1::DeleteSessionResponse)),
        ("session/prompt", schema_for!(v1::PromptResponse)),
        ("session/set_mode", schema_for!(v1::SetSessionModeResponse)),
        ("session/set_config_option", schema_for!(v1::SetSessionConfigOptionResponse)),
        (ERROR, schema_for!(v1::Error)),
        // The params of each method that the agent calls.
        ("session/update", schema_for!(v1::SessionNotification)),
        ("session/request_permission", schema_for!(v1::RequestPermissionRequest)),
        ("fs/read_text_file", schema_for!(v1::ReadTextFileRequest)),
        ("fs/write_text_file", schema_for!(v1::WriteTextFileRequest)),
        ("elicitation/create", schema_for!(v1::CreateElicitationRequest)),
        ("$/cancel_request", schema_for!(v1::CancelRequestNotification)),
    ];
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    let compiled = sources.map(|(method, schema)| {
        let location = format!("urn:acp:{method}");
        compiler.add_resource(&location, schema.to_value()).unwrap();
        (method, compiler.compile(&location, &mut schemas).unwrap())
    });
    (schemas, compiled.into())
});

/// Methods that start with `_` are extensions, which the protocol leaves open.
pub fn check(method: &str, value: &Value) -> Result<(), String> {
    let (schemas, by_method) = &*SCHEMAS;
    match by_method.get(method) {
        Some(schema) => schemas.validate(value, *schema).map_err(|error| format!("{error:#}")),
        None if method.starts_with('_') => Ok(()),
        None => Err(format!("{method} is not a method of ACP")),
    }
}
