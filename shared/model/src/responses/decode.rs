//! Responses events and whole responses, as a reply.

use coddy_store::Usage;
use serde::Deserialize;
use serde::de::Error as _;
use serde_json::Value;

use super::BETWEEN_MESSAGES;
use crate::api::{Decoder, Flow, Str, Undecoded, or_empty};
use crate::error::{Failure, Result};
use crate::order::Order;
use crate::reply::{BLOCK_BYTES, Draft, reported_cost};
use crate::{Finish, rejection};

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Option<Str<'a>>,
    output_index: Option<u64>,
    delta: Option<Str<'a>>,
    #[serde(default)]
    item: Value,
    #[serde(default)]
    response: Value,
    error: Option<Value>,
}

/// What has come in pieces comes again whole, in its item and once more in the response.
#[derive(Default)]
pub(super) struct ResponsesDecoder {
    /// The place in the output of each call of the draft, until its item is done.
    open_calls: Vec<(Option<u64>, usize)>,
    order: Order,
    /// Where in the text the messages that are done end.
    text_done: usize,
    has_text_deltas: bool,
    has_thought_deltas: bool,
    has_done_items: bool,
    is_refusal: bool,
}

impl Decoder for ResponsesDecoder {
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, Undecoded> {
        // Some gateways add this. Only the response itself says that it is whole.
        if data == "[DONE]" {
            return Ok(Flow::More);
        }
        let event: Event<'_> = serde_json::from_str(data)?;
        if let Some(error) = &event.error {
            return Err(rejection::of_event(error).into());
        }
        let (kind, delta) = (or_empty(&event.kind), or_empty(&event.delta));
        match kind.strip_prefix("response.").unwrap_or(kind) {
            "output_text.delta" | "refusal.delta" => {
                self.has_text_deltas = true;
                draft.text(delta)?;
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                self.has_thought_deltas = true;
                draft.thought(delta)?;
            }
            "reasoning_summary_part.added" if self.has_thought_deltas => draft.thought("\n\n")?,
            "output_item.added" if event.item["type"] == "message" && self.has_text_deltas => {
                draft.text(BETWEEN_MESSAGES)?;
                self.text_done = draft.text_bytes();
            }
            // The model is at work, even if it shows nothing of that.
            "output_item.added" if event.item["type"] == "reasoning" => draft.count(BLOCK_BYTES)?,
            "output_item.added" if event.item["type"] == "function_call" => {
                self.open_calls.push((event.output_index, open_call(&event.item, draft)?));
            }
            "function_call_arguments.delta" => {
                let open = self.open_calls.iter().rfind(|(at, _)| *at == event.output_index);
                if let Some(&(_, call)) = open {
                    draft.arguments(call, delta)?;
                }
            }
            "output_item.done" => {
                self.has_done_items = true;
                self.item(&event.item, draft)?;
            }
            status @ ("completed" | "incomplete" | "failed") => {
                self.response(&event.response, status, draft)?;
                return Ok(Flow::Last);
            }
            "error" => return Err(rejection::of_event(&serde_json::from_str(data)?).into()),
            _ => {}
        }
        Ok(Flow::More)
    }

    fn document(&mut self, json: &str, draft: &mut Draft) -> Result<(), Undecoded> {
        let response: Value = serde_json::from_str(json)?;
        if response["output"].is_null() && response["error"].is_null() {
            return Err(serde_json::Error::missing_field("output").into());
        }
        Ok(self.response(&response, "completed", draft)?)
    }

    fn sealed(&mut self) -> Vec<Value> {
        self.order.seal()
    }
}

impl ResponsesDecoder {
    /// `status` holds if the response names none.
    fn response(&mut self, response: &Value, status: &str, draft: &mut Draft) -> Result<()> {
        if !response["error"].is_null() {
            return Err(rejection::of_event(&response["error"]));
        }
        if !self.has_done_items {
            list(&response["output"]).iter().try_for_each(|item| self.item(item, draft))?;
        }
        draft.usage = usage(&response["usage"]);
        let reason = text(&response["incomplete_details"]["reason"]);
        draft.finish = Some(match response["status"].as_str().unwrap_or(status) {
            _ if self.is_refusal || reason == "content_filter" => Finish::Refusal,
            "incomplete" if reason.is_empty() => Finish::Length,
            "incomplete" => match Finish::of(reason)? {
                Finish::Stop => Finish::Length,
                cut => cut,
            },
            "completed" | "" => Finish::Stop,
            status => return Err(Failure::interrupted(format!("the response is {status}"))),
        });
        Ok(())
    }

    fn item(&mut self, item: &Value, draft: &mut Draft) -> Result<()> {
        let content = list(&item["content"]);
        match text(&item["type"]) {
            "message" => {
                self.is_refusal |= content.iter().any(|part| part["type"] == "refusal");
                if !self.has_text_deltas && self.text_done > 0 {
                    draft.text(BETWEEN_MESSAGES)?;
                    self.text_done = draft.text_bytes();
                }
                for part in content.iter().filter(|_| !self.has_text_deltas) {
                    draft.text(text(part.get("refusal").unwrap_or(&part["text"])))?;
                }
                let phase = item["phase"].as_str();
                draft.count(BLOCK_BYTES + phase.map_or(0, str::len))?;
                self.order.text(self.text_done, phase);
                self.text_done = draft.text_bytes();
            }
            "function_call" => {
                self.order.call();
                let id = text(&item["call_id"]);
                let open = self.open_calls.iter().position(|&(_, call)| draft.calls[call].id == id);
                let call = match open {
                    Some(open) => self.open_calls.remove(open).1,
                    None => open_call(item, draft)?,
                };
                if let Some(arguments) = item["arguments"].as_str() {
                    draft.calls[call].arguments.clear();
                    draft.arguments(call, arguments)?;
                }
            }
            "reasoning" => {
                if !self.has_thought_deltas {
                    let parts = list(&item["summary"]).iter().chain(content);
                    let thoughts: Vec<_> = parts.map(|part| text(&part["text"])).collect();
                    draft.thought(&thoughts.join("\n\n"))?;
                }
                // With neither, the item would point to something that the server has not stored.
                if !text(&item["encrypted_content"]).is_empty() || !content.is_empty() {
                    draft.count(item.to_string().len())?;
                    let fields = item.as_object().into_iter().flatten();
                    let kept = fields.filter(|(key, value)| *key != "status" && !value.is_null());
                    self.order.thought(kept.map(|(key, value)| (key, value.clone())).collect());
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn open_call(item: &Value, draft: &mut Draft) -> Result<usize> {
    draft.open_call(text(&item["call_id"]), text(&item["name"]))
}

fn usage(tokens: &Value) -> Option<Usage> {
    let cached = |key: &str| tokens["input_tokens_details"][key].as_u64().unwrap_or(0);
    Some(Usage {
        input_tokens: tokens["input_tokens"].as_u64()?,
        output_tokens: tokens["output_tokens"].as_u64().unwrap_or(0),
        cache_read_tokens: cached("cached_tokens"),
        cache_write_tokens: cached("cache_write_tokens"),
        cost: reported_cost(tokens),
    })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
