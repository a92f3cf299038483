//! `_meta.coddy`, where we put what ACP has no field for.

use agent_client_protocol_schema::v1::*;
use serde_json::Value;

/// Our additions to a message, under `_meta.coddy`.
pub fn meta(extras: Value) -> Meta {
    Meta::from_iter([("coddy".to_owned(), extras)])
}

/// Ends a call whose own end will never come.
pub fn abandoned(id: String, extras: Value) -> SessionUpdate {
    let failed = ToolCallUpdateFields::new().status(ToolCallStatus::Failed);
    SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, failed).meta(meta(extras)))
}

pub fn extras(meta: &Option<Meta>) -> Option<&Value> {
    meta.as_ref()?.get("coddy")
}

/// One of our additions to a message.
pub fn extra<'a>(meta: &'a Option<Meta>, key: &str) -> Option<&'a Value> {
    extras(meta)?.get(key).filter(|value| !value.is_null())
}
