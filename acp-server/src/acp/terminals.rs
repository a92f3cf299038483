//! Live command output, in the `_meta` keys that Zed reads.

use std::collections::HashMap;

use agent_client_protocol_schema::v1::*;
use coddy_store::{Outcome, Printed};
use serde_json::{Value, json};

/// The running commands of one session.
pub struct Terminals {
    session: SessionId,
    /// By call, how many bytes of its output are behind this client.
    sent: HashMap<String, usize>,
}

impl Terminals {
    pub fn new(session: SessionId) -> Self {
        Self { session, sent: HashMap::new() }
    }

    pub fn open(&mut self, call: ToolCall) -> ToolCall {
        let id = call.tool_call_id.to_string();
        self.sent.insert(id.clone(), 0);
        let mut meta = self.meta("terminal_info", &id, json!({}));
        meta.extend(call.meta.clone().unwrap_or_default());
        call.content(self.content(&id).unwrap_or_default()).meta(meta)
    }

    pub fn content(&self, call: &str) -> Option<Vec<ToolCallContent>> {
        let terminal = || vec![ToolCallContent::Terminal(Terminal::new(self.id(call)))];
        self.sent.contains_key(call).then(terminal)
    }

    pub fn output(&mut self, printed: &Printed) -> Option<Meta> {
        let sent = self.sent.entry(printed.id.clone()).or_default();
        let data = printed.after(*sent)?;
        *sent = printed.total_bytes;
        Some(self.meta("terminal_output", &printed.id, json!({"data": data})))
    }

    pub fn exit(&mut self, call: &str, outcome: &Outcome) -> Option<Meta> {
        self.sent.remove(call)?;
        let exit = outcome.exit.as_deref().and_then(|exit| exit.strip_prefix("exit code "));
        let code = exit.and_then(|code| code.split(';').next()?.parse::<u32>().ok());
        Some(self.meta("terminal_exit", call, json!({"exit_code": code})))
    }

    fn meta(&self, key: &str, call: &str, mut fields: Value) -> Meta {
        fields["terminal_id"] = self.id(call).into();
        Meta::from_iter([(key.to_owned(), fields)])
    }

    fn id(&self, call: &str) -> String {
        format!("{}:{call}", self.session)
    }
}
