//! The events of OpenAI's Responses.

use serde_json::{Value, json};

use super::{Ending, Events, halves, named};
use crate::kit::model::script::Usage;
use crate::kit::model::vendor::Vendor;

pub struct Responses {
    pub usage: Usage,
    pub phase: Option<&'static str>,
    pub serial: usize,
    pub output: Vec<Value>,
}

impl Responses {
    /// An item opens with one field empty, which grows by deltas. Then it is sent whole.
    fn item(&mut self, mut item: Value, pieces: &[&str]) -> String {
        let (prefix, filled, delta) = match item["type"].as_str() {
            Some("message") => ("msg", "content", "output_text"),
            Some("reasoning") => ("rs", "summary", "reasoning_summary_text"),
            _ => ("fc", "arguments", "function_call_arguments"),
        };
        let index = self.output.len();
        let id = format!("{prefix}_{}_{index}", self.serial);
        item["id"] = id.as_str().into();
        let mut opened = item.clone();
        opened[filled] = if item[filled].is_array() { json!([]) } else { json!("") };
        opened.as_object_mut().unwrap().shift_remove("encrypted_content");
        let event = |kind, item| named(json!({"type": kind, "output_index": index, "item": item}));
        let mut events = event("response.output_item.added", &opened);
        for piece in pieces {
            events += &named(json!({
                "type": format!("response.{delta}.delta"), "item_id": id, "output_index": index, "delta": piece,
            }));
        }
        events += &event("response.output_item.done", &item);
        self.output.push(item);
        events
    }
}

impl Events for Responses {
    fn start(&self) -> String {
        let response = json!({"status": "in_progress", "output": []});
        named(json!({"type": "response.created", "response": response}))
    }

    fn text(&mut self, text: &str) -> String {
        let mut item = json!({
            "type": "message", "role": "assistant", "status": "completed",
            "content": [{"type": "output_text", "text": text, "annotations": []}],
        });
        if let Some(phase) = self.phase {
            item["phase"] = phase.into();
        }
        self.item(item, &[text])
    }

    fn thought(&mut self, text: &str) -> String {
        let item = json!({
            "type": "reasoning",
            "summary": [{"type": "summary_text", "text": text}],
            "encrypted_content": Vendor::OpenAi.seal(),
        });
        self.item(item, &[text])
    }

    fn call(&mut self, id: &str, tool: &str, arguments: &str) -> String {
        let item =
            json!({"type": "function_call", "call_id": id, "name": tool, "arguments": arguments});
        self.item(item, &halves(arguments))
    }

    fn end(&self, ending: Ending) -> String {
        let (status, details) = match ending {
            Ending::Whole => ("completed", Value::Null),
            Ending::OutOfTokens => ("incomplete", json!({"reason": "max_output_tokens"})),
            Ending::Because(reason) => ("incomplete", json!({"reason": reason})),
        };
        let Usage { input, output, cached, written } = self.usage;
        named(json!({"type": format!("response.{status}"), "response": {
            "status": status, "incomplete_details": details, "output": self.output,
            "usage": {
                "input_tokens": input, "output_tokens": output, "total_tokens": input + output,
                "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": written},
                "output_tokens_details": {"reasoning_tokens": 0},
            },
        }}))
    }
}
