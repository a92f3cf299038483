//! Messages events and whole messages, as a reply.

use coddy_store::Usage;
use serde::Deserialize;
use serde::de::Error as _;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::api::{Decoder, Flow, Str, Undecoded, or_empty};
use crate::error::Result;
use crate::order::Order;
use crate::reply::{BLOCK_BYTES, Draft, reported_cost};
use crate::{Finish, rejection};

/// Any event, or a whole message. A tagged enum would make serde buffer each one.
#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Option<Str<'a>>,
    index: Option<u64>,
    delta: Option<Block<'a>>,
    content_block: Option<Box<Block<'a>>>,
    message: Option<Box<Event<'a>>>,
    content: Option<Vec<Block<'a>>>,
    stop_reason: Option<Str<'a>>,
    usage: Option<Box<Value>>,
    error: Option<Box<Value>>,
}

/// A content block, or a change to one or to the message.
#[derive(Deserialize)]
struct Block<'a> {
    #[serde(rename = "type", borrow)]
    kind: Option<Str<'a>>,
    text: Option<Str<'a>>,
    thinking: Option<Str<'a>>,
    signature: Option<Str<'a>>,
    data: Option<Str<'a>>,
    id: Option<Str<'a>>,
    name: Option<Str<'a>>,
    input: Option<&'a RawValue>,
    partial_json: Option<Str<'a>>,
    stop_reason: Option<Str<'a>>,
}

#[derive(Default)]
struct Tokens {
    /// Without the cached ones.
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
}

#[derive(Default)]
pub(super) struct MessagesDecoder {
    /// One for each call of the draft.
    calls: Vec<CallBlock>,
    order: Order,
    tokens: Tokens,
}

struct CallBlock {
    index: Option<u64>,
    has_deltas: bool,
}

impl Decoder for MessagesDecoder {
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, Undecoded> {
        // Some gateways end this stream the way they end OpenAI's.
        if data == "[DONE]" {
            return Ok(Flow::Last);
        }
        let event: Event<'_> = serde_json::from_str(data)?;
        self.take(&event, draft)?;
        Ok(if or_empty(&event.kind) == "message_stop" { Flow::Last } else { Flow::More })
    }

    fn document(&mut self, json: &str, draft: &mut Draft) -> Result<(), Undecoded> {
        let message: Event<'_> = serde_json::from_str(json)?;
        if message.content.is_none() && message.error.is_none() {
            return Err(serde_json::Error::missing_field("content").into());
        }
        Ok(self.take(&message, draft)?)
    }

    fn sealed(&mut self) -> Vec<Value> {
        self.order.seal()
    }
}

impl MessagesDecoder {
    fn take(&mut self, event: &Event<'_>, draft: &mut Draft) -> Result<()> {
        if let Some(error) = &event.error {
            return Err(rejection::of_event(error));
        }
        if let Some(message) = &event.message {
            self.take(message, draft)?;
        }
        for block in event.content.iter().flatten().chain(event.content_block.as_deref()) {
            self.start(event.index, block, draft)?;
        }
        if let Some(delta) = &event.delta {
            self.extend(event.index, delta, draft)?;
        }
        if let Some(tokens) = &event.usage {
            draft.usage = Some(self.tokens.update(tokens));
        }
        let reason = event.delta.as_ref().map_or(&event.stop_reason, |delta| &delta.stop_reason);
        draft.finish = match or_empty(reason) {
            "" => draft.finish,
            reason => Some(Finish::of(reason)?),
        };
        Ok(())
    }

    fn start(&mut self, index: Option<u64>, block: &Block<'_>, draft: &mut Draft) -> Result<()> {
        match or_empty(&block.kind) {
            "text" => {
                draft.count(BLOCK_BYTES)?;
                self.order.text(draft.text_bytes(), None);
            }
            "tool_use" => {
                self.order.call();
                let call = draft.open_call(or_empty(&block.id), or_empty(&block.name))?;
                self.calls.push(CallBlock { index, has_deltas: false });
                // A stream opens every call with `{}`, which says nothing about how it ends.
                let input = block.input.map(RawValue::get).filter(|input| *input != "{}");
                draft.arguments(call, input.unwrap_or_default())?;
            }
            "thinking" => {
                draft.count(BLOCK_BYTES)?;
                self.order.thought(json!({"type": "thinking", "thinking": "", "signature": ""}));
            }
            "redacted_thinking" => {
                let data = or_empty(&block.data);
                draft.count(BLOCK_BYTES + data.len())?;
                self.order.thought(json!({"type": "redacted_thinking", "data": data}));
            }
            _ => {}
        }
        self.extend(index, block, draft)
    }

    fn extend(&mut self, index: Option<u64>, delta: &Block<'_>, draft: &mut Draft) -> Result<()> {
        draft.thought(or_empty(&delta.thinking))?;
        draft.text(or_empty(&delta.text))?;
        draft.count(or_empty(&delta.signature).len())?;
        for (key, more) in [("thinking", &delta.thinking), ("signature", &delta.signature)] {
            if let Some(more) = more
                && let Some(block) = self.order.open_thought()
                && let Some(Value::String(text)) = block.get_mut(key)
            {
                text.push_str(more);
            }
        }
        let json = or_empty(&delta.partial_json);
        if !json.is_empty()
            && let Some(call) = self.calls.iter().rposition(|call| call.index == index)
        {
            if !std::mem::replace(&mut self.calls[call].has_deltas, true) {
                draft.calls[call].arguments.clear();
            }
            draft.arguments(call, json)?;
        }
        Ok(())
    }
}

impl Tokens {
    /// Counts are running totals, and an event may leave out those that it does not change.
    fn update(&mut self, new: &Value) -> Usage {
        let latest = |known: &mut Option<u64>, key: &str| {
            *known = new[key].as_u64().or(*known);
            known.unwrap_or(0)
        };
        let fresh = latest(&mut self.input_tokens, "input_tokens");
        let read = latest(&mut self.cache_read_input_tokens, "cache_read_input_tokens");
        let written = latest(&mut self.cache_creation_input_tokens, "cache_creation_input_tokens");
        Usage {
            input_tokens: fresh.saturating_add(read).saturating_add(written),
            output_tokens: latest(&mut self.output_tokens, "output_tokens"),
            cache_read_tokens: read,
            cache_write_tokens: written,
            cost: reported_cost(new),
        }
    }
}
