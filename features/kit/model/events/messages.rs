//! The events of Anthropic's Messages.

use serde_json::{Value, json};

use super::{Ending, Events, halves, named};
use crate::kit::model::script::Usage;
use crate::kit::model::vendor::Vendor;

pub struct Messages {
    pub usage: Usage,
    pub blocks: usize,
    pub has_calls: bool,
}

impl Messages {
    fn block(&mut self, start: Value, deltas: impl IntoIterator<Item = Value>) -> String {
        let index = self.blocks;
        self.blocks += 1;
        let start = json!({"type": "content_block_start", "index": index, "content_block": start});
        let delta = |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        let stop = json!({"type": "content_block_stop", "index": index});
        [start].into_iter().chain(deltas.into_iter().map(delta)).chain([stop]).map(named).collect()
    }
}

impl Events for Messages {
    fn start(&self) -> String {
        let Usage { input, cached, written, .. } = self.usage;
        named(json!({"type": "message_start", "message": {
            "id": "msg_1", "type": "message", "role": "assistant", "content": [],
            "usage": {
                "input_tokens": input - cached - written, "output_tokens": 0,
                "cache_read_input_tokens": cached, "cache_creation_input_tokens": written,
            },
        }}))
    }

    fn text(&mut self, text: &str) -> String {
        let start = json!({"type": "text", "text": ""});
        self.block(start, [json!({"type": "text_delta", "text": text})])
    }

    fn thought(&mut self, text: &str) -> String {
        let start = json!({"type": "thinking", "thinking": "", "signature": ""});
        let signature = json!({"type": "signature_delta", "signature": Vendor::Anthropic.seal()});
        self.block(start, [json!({"type": "thinking_delta", "thinking": text}), signature])
    }

    fn call(&mut self, id: &str, tool: &str, arguments: &str) -> String {
        self.has_calls = true;
        let start = json!({"type": "tool_use", "id": id, "name": tool, "input": {}});
        let delta = |half| json!({"type": "input_json_delta", "partial_json": half});
        self.block(start, halves(arguments).map(delta))
    }

    fn end(&self, ending: Ending) -> String {
        let reason = match ending {
            Ending::Whole if self.has_calls => "tool_use",
            Ending::Whole => "end_turn",
            Ending::OutOfTokens => "max_tokens",
            Ending::Because(reason) => reason,
        };
        let usage = json!({"output_tokens": self.usage.output});
        named(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}))
            + &named(json!({"type": "message_stop"}))
    }

    fn keep_alive(&self) -> String {
        named(json!({"type": "ping"}))
    }
}
