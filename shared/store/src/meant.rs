//! The call inside a call of the finder, the tool through which unlisted tools are reached.

use std::borrow::Cow;

use serde_json::Value;

use crate::ToolCall;

pub const FINDER: &str = "use_tool";

impl ToolCall {
    /// The call that is judged, run and shown. Requests repeat a call as the model wrote it.
    pub fn meant(&self) -> Cow<'_, Self> {
        if self.name != FINDER {
            return Cow::Borrowed(self);
        }
        let Some((name, arguments)) = carried(&self.arguments) else { return Cow::Borrowed(self) };
        let (id, provider_id) = (self.id.clone(), self.provider_id.clone());
        Cow::Owned(Self { id, provider_id, name, arguments })
    }
}

/// `None` for a question about schemas, and where anything that the model wrote would be lost.
fn carried(written: &str) -> Option<(String, String)> {
    let mut call: Value = written.parse().ok()?;
    if let Value::String(wrapped) = &call {
        call = wrapped.parse().ok()?;
    }
    let name = call["name"].as_str()?.trim();
    let is_one_name = !name.is_empty() && !name.contains([',', ' ', '*']);
    let arguments = match &call["arguments"] {
        Value::Null => return None,
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    // Some models fill in every parameter.
    let is_idle = |key: &str, value: &Value| key == "search" && (value.is_null() || value == "");
    let is_all = call.as_object()?.iter().filter(|(key, value)| !is_idle(key, value)).count() == 2;
    (is_one_name && is_all && !arguments.is_empty()).then(|| (name.to_owned(), arguments))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_name_with_arguments_is_a_call() {
        for (written, meant) in [
            (r#"{"name":"a","arguments":"{\"b\": 1}"}"#, Some(r#"{"b": 1}"#)),
            (r#"{"name":" a ","arguments":{"b":1}}"#, Some(r#"{"b":1}"#)),
            (r#""{\"name\":\"a\",\"arguments\":{}}""#, Some("{}")),
            (r#"{"name":"a","arguments":"{"}"#, Some("{")),
            (r#"{"name":"a","arguments":"{}","search":""}"#, Some("{}")),
            (r#"{"name":"a","arguments":"{}","search":"b"}"#, None),
            (r#"{"name":"a"}"#, None),
            (r#"{"name":"a","arguments":""}"#, None),
            (r#"{"name":"a","arguments":null}"#, None),
            (r#"{"name":"a*","arguments":{}}"#, None),
            (r#"{"name":"a","arguments":{},"dry_run":true}"#, None),
            (r#"{"name":"a","argum"#, None),
            ("[]", None),
        ] {
            let call =
                ToolCall { name: FINDER.into(), arguments: written.into(), ..ToolCall::default() };
            let expected = meant.map_or((FINDER, written), |arguments| ("a", arguments));
            let found = call.meant();
            assert_eq!((&*found.name, &*found.arguments), expected);
        }
    }
}
