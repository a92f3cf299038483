//! Why a reply ended. Gateways pass on the words of the model behind them, so all APIs share these.

use crate::error::{Failure, Result};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Finish {
    #[default]
    Stop,
    /// Cut at the limit on output.
    Length,
    /// Cut because the request and the reply filled the model's context.
    ContextFull,
    Refusal,
}

impl Finish {
    /// Any other reason, such as `network_error` or `pause_turn`, leaves the reply unfinished.
    pub(crate) fn of(reason: &str) -> Result<Self> {
        Ok(match reason.to_ascii_lowercase().as_str() {
            // Whether there are calls is told by the calls: servers mix up `stop` and `tool_calls`.
            "stop" | "end" | "end_turn" | "stop_sequence" | "stop_word" | "eos" | "eos_token"
            | "eot" | "complete" | "completed" | "finished" | "normal" | "tool_calls"
            | "tool_call" | "tool_use" | "function_call" => Self::Stop,
            "length" | "max_tokens" | "max_output_tokens" | "max_completion_tokens" => Self::Length,
            "model_context_window_exceeded" | "context_length_exceeded" | "model_length" => {
                Self::ContextFull
            }
            "refusal"
            | "content_filter"
            | "content_filtered"
            | "sensitive"
            | "safety"
            | "recitation"
            | "blocklist"
            | "prohibited_content"
            | "spii"
            | "guardrail_intervened" => Self::Refusal,
            // Gemini adds which filter it was.
            other if other.starts_with("content_filter:") => Self::Refusal,
            _ => return Err(Failure::interrupted(format!("the server gave up: {reason}"))),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Finish;
    use crate::ErrorKind::Interrupted;
    use crate::chat::CHAT;
    use crate::messages::MESSAGES;
    use crate::responses::RESPONSES;
    use crate::testing::*;

    #[tokio::test]
    async fn no_api_takes_a_cut_reply_for_a_whole_one() {
        for (reason, expected) in [
            ("MAX_TOKENS", Ok(Finish::Length)),
            ("model_context_window_exceeded", Ok(Finish::ContextFull)),
            ("sensitive", Ok(Finish::Refusal)),
            ("content_filter: RECITATION", Ok(Finish::Refusal)),
            ("network_error", Err(Interrupted)),
            ("pause_turn", Err(Interrupted)),
            ("schema_enforcement_failed", Err(Interrupted)),
            ("never_heard_of", Err(Interrupted)),
        ] {
            let message = json!({"type": "message_delta", "delta": {"stop_reason": reason}});
            let response = json!({"incomplete_details": {"reason": reason}});
            let response = json!({"type": "response.incomplete", "response": response});
            for decoded in [
                decode_whole(&CHAT, &finish(reason)).await,
                decode_whole(&MESSAGES, &events([message])).await,
                decode_whole(&RESPONSES, &events([response])).await,
            ] {
                assert_eq!(decoded.end.map(|end| end.finish), expected, "{reason}");
            }
        }
    }
}
