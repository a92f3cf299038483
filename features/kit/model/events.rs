//! A reply as the server-sent events of Chat Completions, Messages or Responses.

use serde_json::{Value, json};

use super::request::Api;
use super::script::Usage;

pub struct Events {
    api: Api,
    usage: Usage,
    blocks: usize,
    calls: usize,
}

impl Events {
    pub fn new(api: Api, usage: Option<Usage>) -> Self {
        let usage = usage.unwrap_or(Usage { input: 100, output: 10, cached: 0 });
        Self { api, usage, blocks: 0, calls: 0 }
    }

    pub fn start(&self) -> String {
        let Usage { input, cached, .. } = self.usage;
        match self.api {
            Api::Responses => named(json!({"type": "response.created"})),
            Api::Chat => delta(json!({"role": "assistant", "content": null}), None),
            Api::Messages => named(json!({"type": "message_start", "message": {
                "id": "msg_1", "type": "message", "role": "assistant", "content": [],
                "usage": {"input_tokens": input - cached, "cache_read_input_tokens": cached, "output_tokens": 0},
            }})),
        }
    }

    pub fn text(&mut self, text: &str) -> String {
        match self.api {
            Api::Responses => named(json!({"type": "response.output_text.delta", "delta": text})),
            Api::Chat => delta(json!({"content": text}), None),
            Api::Messages => self.block(
                json!({"type": "text", "text": ""}),
                [json!({"type": "text_delta", "text": text})],
            ),
        }
    }

    pub fn thought(&mut self, text: &str) -> String {
        match self.api {
            Api::Responses => item(json!({
                "type": "reasoning",
                "summary": [{"type": "summary_text", "text": text}],
                "encrypted_content": "sealed-by-the-provider",
            })),
            Api::Chat => delta(json!({"reasoning_content": text}), None),
            Api::Messages => self.block(
                json!({"type": "thinking", "thinking": "", "signature": ""}),
                [
                    json!({"type": "thinking_delta", "thinking": text}),
                    json!({"type": "signature_delta", "signature": "signed-by-the-provider"}),
                ],
            ),
        }
    }

    /// The arguments arrive in two pieces, as they do from a real model.
    pub fn call(&mut self, id: &str, tool: &str, arguments: &str) -> String {
        let pieces: [&str; 2] =
            arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2)).into();
        let index = self.calls;
        self.calls += 1;
        match self.api {
            Api::Responses => item(json!({
                "type": "function_call", "call_id": id, "name": tool, "arguments": arguments,
            })),
            Api::Chat => [
                json!({"index": index, "id": id, "type": "function", "function": {"name": tool, "arguments": pieces[0]}}),
                json!({"index": index, "function": {"arguments": pieces[1]}}),
            ]
            .map(|call| delta(json!({"tool_calls": [call]}), None))
            .concat(),
            Api::Messages => self.block(
                json!({"type": "tool_use", "id": id, "name": tool, "input": {}}),
                pieces.map(|piece| json!({"type": "input_json_delta", "partial_json": piece})),
            ),
        }
    }

    pub fn keep_alive(&self) -> String {
        match self.api {
            Api::Chat | Api::Responses => ": keep-alive\n\n".to_owned(),
            Api::Messages => named(json!({"type": "ping"})),
        }
    }

    pub fn end(&self, out_of_tokens: bool, reason: Option<&str>) -> String {
        let Usage { input, output, cached } = self.usage;
        let (finish_reason, stop_reason) = match reason {
            Some(reason) => (reason, reason),
            None if out_of_tokens => ("length", "max_tokens"),
            None if self.calls == 0 => ("stop", "end_turn"),
            None => ("tool_calls", "tool_use"),
        };
        match self.api {
            Api::Responses => {
                let cut_by = reason.or(out_of_tokens.then_some("max_output_tokens"));
                let status = if cut_by.is_some() { "incomplete" } else { "completed" };
                named(json!({"type": format!("response.{status}"), "response": {
                    "status": status, "usage": {"input_tokens": input, "output_tokens": output},
                    "incomplete_details": cut_by.map(|reason| json!({"reason": reason})),
                }}))
            }
            Api::Chat => {
                let usage = json!({"choices": [], "usage": {
                    "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output,
                    "prompt_tokens_details": {"cached_tokens": cached},
                }});
                let finish = delta(json!({}), Some(finish_reason));
                format!("{finish}data: {usage}\n\ndata: [DONE]\n\n")
            }
            Api::Messages => [
                json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": output}}),
                json!({"type": "message_stop"}),
            ]
            .map(named)
            .concat(),
        }
    }

    fn block(&mut self, start: Value, deltas: impl IntoIterator<Item = Value>) -> String {
        let index = self.blocks;
        self.blocks += 1;
        let start = json!({"type": "content_block_start", "index": index, "content_block": start});
        let delta = |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        let stop = json!({"type": "content_block_stop", "index": index});
        [start].into_iter().chain(deltas.into_iter().map(delta)).chain([stop]).map(named).collect()
    }
}

fn delta(delta: Value, finish_reason: Option<&str>) -> String {
    let choice = json!({"index": 0, "delta": delta, "finish_reason": finish_reason});
    format!("data: {}\n\n", json!({"object": "chat.completion.chunk", "choices": [choice]}))
}

fn item(item: Value) -> String {
    named(json!({"type": "response.output_item.done", "item": item}))
}

fn named(event: Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
}
