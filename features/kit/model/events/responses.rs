//! The events of OpenAI's Responses.

use serde_json::{Value, json};

use super::{Ending, Events, halves, named};
use crate::kit::model::request::Request;
use crate::kit::model::script::Usage;
use crate::kit::model::vendor::Vendor;

pub struct Responses {
    usage: Usage,
    phase: Option<&'static str>,
    serial: usize,
    output: Vec<Value>,
}

impl Responses {
    pub fn new(request: &Request, phase: Option<&'static str>, serial: usize) -> Self {
        Self { usage: request.usage, phase, serial, output: Vec::new() }
    }

    /// An item opens with `filled` empty, grows by deltas, and is then sent whole.
    fn item(
        &mut self,
        prefix: &str,
        mut item: Value,
        filled: &str,
        delta: &str,
        pieces: &[&str],
    ) -> String {
        let index = self.output.len();
        let id = format!("{prefix}_{}_{index}", self.serial);
        item["id"] = id.as_str().into();
        let mut opened = item.clone();
        opened[filled] = if item[filled].is_array() { json!([]) } else { json!("") };
        opened.as_object_mut().unwrap().shift_remove("encrypted_content");
        let mut events = named(
            json!({"type": "response.output_item.added", "output_index": index, "item": opened}),
        );
        for piece in pieces {
            events += &named(json!({
                "type": format!("response.{delta}.delta"), "item_id": id, "output_index": index, "delta": piece,
            }));
        }
        events += &named(
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        );
        self.output.push(item);
        events
    }
}

impl Events for Responses {
    fn start(&self) -> String {
        named(
            json!({"type": "response.created", "response": {"status": "in_progress", "output": []}}),
        )
    }

    fn text(&mut self, text: &str) -> String {
        let mut item = json!({
            "type": "message", "role": "assistant", "status": "completed",
            "content": [{"type": "output_text", "text": text, "annotations": []}],
        });
        if let Some(phase) = self.phase {
            item["phase"] = phase.into();
        }
        self.item("msg", item, "content", "output_text", &[text])
    }

    fn thought(&mut self, text: &str) -> String {
        let item = json!({
            "type": "reasoning",
            "summary": [{"type": "summary_text", "text": text}],
            "encrypted_content": Vendor::OpenAi.seal(),
        });
        self.item("rs", item, "summary", "reasoning_summary_text", &[text])
    }

    fn call(&mut self, id: &str, tool: &str, arguments: &str) -> String {
        let item =
            json!({"type": "function_call", "call_id": id, "name": tool, "arguments": arguments});
        self.item("fc", item, "arguments", "function_call_arguments", &halves(arguments))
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
