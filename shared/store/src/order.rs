//! What a script asks of one prompt, and what it gets back. Neither is stored.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{SessionId, Usage};

/// The `tool` of the card on which a session shows the run of its own agent.
pub const AGENT_CARD: &str = "agent";

/// The limits hold for the prompt's turn together with every run that descends from it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Order {
    /// The definition that answers this session's prompts. Only a new session can be given one.
    pub agent: Option<String>,
    /// For that agent, in place of its definition's.
    pub model: Option<String>,
    /// The JSON Schema that the answer has to fit.
    pub output_schema: Option<Value>,
    /// Model requests.
    pub max_turns: Option<u32>,
    /// Input and output.
    pub max_tokens: Option<u64>,
    pub max_budget_usd: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Summary {
    /// The last message.
    pub answer: String,
    /// The answer as data, if it fits the order's schema.
    #[serde(deserialize_with = "crate::run::present", skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    /// Why the run was ended early, or gave no value.
    pub breach: Option<Breach>,
    /// Model requests, at any depth.
    pub turns: u32,
    /// It has no cost if any reply had none.
    pub usage: Usage,
    /// The first of them.
    pub refused: Vec<RefusedCall>,
    pub refused_count: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Breach {
    pub of: Term,
    pub message: String,
}

/// A part of an order that a run can fail to keep.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    Turns,
    Tokens,
    Budget,
    Schema,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RefusedCall {
    pub session_id: SessionId,
    pub tool_name: String,
    pub tool_use_id: String,
    /// Empty for a call that no model wrote, and for very long arguments.
    #[schema(value_type = Object)]
    pub tool_input: serde_json::Map<String, Value>,
    /// The command, path or task.
    pub subject: String,
    pub reason: String,
}
