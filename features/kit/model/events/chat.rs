//! The events of Chat Completions, in each vendor's dialect.

use serde_json::{Value, json};

use super::{Ending, Events, halves};
use crate::kit::model::request::Request;
use crate::kit::model::script::Usage;
use crate::kit::model::vendor::Vendor;

pub struct Chat {
    vendor: Vendor,
    usage: Usage,
    shows_thoughts: bool,
    thoughts: usize,
    calls: usize,
}

impl Chat {
    pub fn new(request: &Request) -> Self {
        let google = &request.body["extra_body"]["google"];
        let shows_thoughts = match request.vendor {
            Vendor::OpenAi => !request.is_hosted,
            Vendor::Gemini => google["thinking_config"]["include_thoughts"] == true,
            _ => true,
        };
        Self { vendor: request.vendor, usage: request.usage, shows_thoughts, thoughts: 0, calls: 0 }
    }
}

impl Events for Chat {
    fn start(&self) -> String {
        let comment =
            if self.vendor == Vendor::OpenRouter { ": OPENROUTER PROCESSING\n\n" } else { "" };
        comment.to_owned() + &delta(json!({"role": "assistant", "content": null}), None)
    }

    fn text(&mut self, text: &str) -> String {
        delta(json!({"content": text}), None)
    }

    fn thought(&mut self, text: &str) -> String {
        let index = self.thoughts;
        self.thoughts += 1;
        let detail = |key: &str, value: &str| json!([{"type": "reasoning.text", key: value, "format": "anthropic-claude-v1", "index": index}]);
        let deltas = match self.vendor {
            _ if !self.shows_thoughts => vec![json!({})],
            Vendor::OpenRouter => vec![
                json!({"content": "", "reasoning": text, "reasoning_details": detail("text", text)}),
                json!({"content": "", "reasoning": null, "reasoning_details": detail("signature", self.vendor.seal())}),
            ],
            Vendor::Gemini => vec![
                json!({"content": format!("<thought>{text}"), "extra_content": {"google": {"thought": true}}}),
                json!({"content": "</thought>"}),
            ],
            Vendor::Mistral => vec![
                json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]}),
            ],
            _ => vec![json!({"reasoning_content": text})],
        };
        deltas.into_iter().map(|each| delta(each, None)).collect()
    }

    fn call(&mut self, id: &str, tool: &str, arguments: &str) -> String {
        let index = self.calls;
        self.calls += 1;
        let mut call = json!({"id": id, "type": "function", "function": {"name": tool, "arguments": arguments}});
        // Gemini sends a call whole and with no index, and signs the first of a reply.
        if self.vendor == Vendor::Gemini {
            if index == 0 {
                call["extra_content"] =
                    json!({"google": {"thought_signature": self.vendor.seal()}});
            }
            return delta(json!({"tool_calls": [call]}), None);
        }
        let [first, second] = halves(arguments);
        call["index"] = index.into();
        call["function"]["arguments"] = first.into();
        [call, json!({"index": index, "function": {"arguments": second}})]
            .map(|call| delta(json!({"tool_calls": [call]}), None))
            .concat()
    }

    fn end(&self, ending: Ending) -> String {
        let reason = match ending {
            Ending::Whole if self.calls > 0 && self.vendor != Vendor::Gemini => "tool_calls",
            Ending::Whole => "stop",
            Ending::OutOfTokens => "length",
            Ending::Because(reason) => reason,
        };
        let Usage { input, output, cached, written } = self.usage;
        let mut usage = json!({
            "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output,
            "prompt_tokens_details": {"cached_tokens": cached},
        });
        match self.vendor {
            Vendor::DeepSeek => {
                usage["prompt_cache_hit_tokens"] = cached.into();
                usage["prompt_cache_miss_tokens"] = (input - cached).into();
            }
            Vendor::OpenAi | Vendor::OpenRouter => {
                usage["prompt_tokens_details"]["cache_write_tokens"] = written.into();
            }
            _ => {}
        }
        let (finish, usage) =
            (delta(json!({}), Some(reason)), json!({"choices": [], "usage": usage}));
        format!("{finish}data: {usage}\n\ndata: [DONE]\n\n")
    }
}

fn delta(delta: Value, finish_reason: Option<&str>) -> String {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
    format!("data: {}\n\n", json!({"object": "chat.completion.chunk", "choices": [choice]}))
}
