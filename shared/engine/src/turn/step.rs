//! A step of a running call, which meets the hooks and the gate as a call of another tool.

use coddy_catalog::Tool;
use coddy_store::{ToolCall, ToolSpec};

use super::{Call, Turn, hooks};
use crate::hooks::Ruling;

/// A call, with what the hooks have ruled on it.
pub(super) struct Step {
    pub asked: ToolCall,
    pub hooked: Ruling,
}

impl Step {
    pub fn new(asked: ToolCall) -> Self {
        Self { asked, hooked: Ruling::default() }
    }

    /// It takes the id of the call that it is a step of.
    pub fn within(call: &Call<'_>, tool: Tool, arguments: String) -> Self {
        let (id, name) = (call.id.into(), tool.name().into());
        Self::new(ToolCall { id, name, arguments, provider_id: None })
    }

    pub async fn meet_hooks(&mut self, turn: &Turn, spec: &ToolSpec) -> Result<(), String> {
        self.hooked = hooks::before_call(turn, &self.asked, spec).await;
        self.hooked.veto().map_or(Ok(()), |reason| Err(format!("blocked by hook: {reason}")))
    }

    /// As a hook may have rewritten them.
    pub fn arguments(&self) -> &str {
        self.hooked.arguments.as_ref().unwrap_or(&self.asked.arguments)
    }

    /// What the gate is to judge in place of `call`.
    pub fn as_call<'a>(&'a self, call: &Call<'a>) -> Call<'a> {
        let (hook_permission, context) = (self.hooked.permission.as_ref(), call.context.clone());
        Call { arguments: self.arguments(), hook_permission, context, ..*call }
    }
}
