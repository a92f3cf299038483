//! Chat Completions chunks and whole completions, as a reply.

use std::borrow::Cow;

use coddy_store::Usage;
use serde::Deserialize;
use serde::de::Error as _;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::Seal;
use super::calls::{Calls, Fragment};
use crate::api::{Decoder, Flow, Str, Undecoded, or_empty};
use crate::reply::{Draft, reported_cost};
use crate::{Finish, rejection};

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Box<Value>>,
    error: Option<Box<Value>>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    message: Option<Box<Delta<'a>>>,
    finish_reason: Option<Str<'a>>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    /// A string, or from Mistral a list of parts.
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    refusal: Option<Str<'a>>,
    reasoning_content: Option<Str<'a>>,
    reasoning: Option<Str<'a>>,
    reasoning_details: Option<Vec<Map<String, Value>>>,
    tool_calls: Option<Vec<Call<'a>>>,
}

#[derive(Deserialize)]
struct Part {
    text: Option<String>,
    thinking: Option<Vec<Part>>,
}

#[derive(Deserialize)]
struct Call<'a> {
    index: Option<i64>,
    #[serde(borrow)]
    id: Option<Str<'a>>,
    function: Option<Function<'a>>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Option<Str<'a>>,
    /// A string of JSON, or from some servers the object itself.
    arguments: Option<&'a RawValue>,
}

#[derive(Default)]
pub(super) struct ChatDecoder {
    calls: Calls,
    has_refused: bool,
    has_reasoning_content: bool,
    details: Vec<Map<String, Value>>,
    signatures: Vec<Seal>,
}

impl Decoder for ChatDecoder {
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, Undecoded> {
        if data == "[DONE]" {
            return Ok(Flow::Last);
        }
        self.chunk(serde_json::from_str(data)?, draft)?;
        Ok(Flow::More)
    }

    fn document(&mut self, json: &str, draft: &mut Draft) -> Result<(), Undecoded> {
        let mut chunk: Chunk<'_> = serde_json::from_str(json)?;
        let message = chunk.choices.iter_mut().flatten().find_map(|each| each.message.as_mut());
        if let Some(message) = message {
            // These calls are whole, whatever their indexes say.
            let calls = message.tool_calls.iter_mut().flatten();
            calls.zip(0..).for_each(|(call, index)| call.index = Some(index));
        } else if chunk.error.is_none() {
            return Err(serde_json::Error::missing_field("choices[0].message").into());
        }
        self.chunk(chunk, draft)
    }

    fn sealed(&mut self) -> Vec<Value> {
        let details: Vec<_> = self.details.drain(..).map(Value::Object).collect();
        let details = (!details.is_empty()).then_some(Seal::ReasoningDetails(details));
        let content = self.has_reasoning_content.then_some(Seal::ReasoningContent);
        let seals = content.into_iter().chain(details).chain(self.signatures.drain(..));
        seals.map(|seal| json!(seal)).collect()
    }
}

impl ChatDecoder {
    fn chunk(&mut self, chunk: Chunk<'_>, draft: &mut Draft) -> Result<(), Undecoded> {
        if let Some(error) = chunk.error {
            return Err(rejection::of_event(&error).into());
        }
        if let Some(tokens) = chunk.usage {
            draft.usage = Some(usage(&tokens));
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return Ok(()) };
        // Some streams end with the whole message again.
        let message = choice.message.filter(|_| draft.size() == 0).map(|message| *message);
        if let Some(delta) = message.or(choice.delta) {
            self.delta(delta, draft)?;
        }
        let reason = or_empty(&choice.finish_reason);
        if !reason.is_empty() {
            draft.finish = match Finish::of(reason)? {
                Finish::Stop if self.has_refused => Some(Finish::Refusal),
                Finish::Stop => draft.finish.or(Some(Finish::Stop)),
                cut => Some(cut),
            };
        }
        Ok(())
    }

    fn delta(&mut self, delta: Delta<'_>, draft: &mut Draft) -> Result<(), Undecoded> {
        self.has_reasoning_content |= delta.reasoning_content.is_some();
        let thoughts = [or_empty(&delta.reasoning_content), or_empty(&delta.reasoning)];
        draft.thought(thoughts.into_iter().find(|text| !text.is_empty()).unwrap_or_default())?;
        for detail in delta.reasoning_details.into_iter().flatten() {
            self.detail(detail, draft)?;
        }
        match delta.content {
            Some(list) if list.get().starts_with('[') => parts(list, draft)?,
            content => draft.text(&unquoted(content)?)?,
        }
        let refusal = or_empty(&delta.refusal);
        self.has_refused |= !refusal.is_empty();
        draft.text(refusal)?;
        delta.tool_calls.into_iter().flatten().try_for_each(|call| self.call(call, draft))
    }

    fn call(&mut self, call: Call<'_>, draft: &mut Draft) -> Result<(), Undecoded> {
        let function = call.function.unwrap_or_default();
        let fragment = Fragment {
            index: call.index,
            id: or_empty(&call.id),
            name: or_empty(&function.name),
            arguments: &unquoted(function.arguments)?,
        };
        let place = self.calls.add(&fragment, draft)?;
        if let (Some(call), Some(value)) = (place, call.extra_content) {
            draft.count(value.to_string().len())?;
            self.signatures.push(Seal::ExtraContent { call, value });
        }
        Ok(())
    }

    /// OpenRouter streams a block of reasoning as many details, and wants it back as one.
    fn detail(&mut self, detail: Map<String, Value>, draft: &mut Draft) -> Result<(), Undecoded> {
        let continues = |last: &&mut Map<String, Value>| {
            !detail.contains_key("data")
                && ["type", "index"].iter().all(|key| last.get(*key) == detail.get(*key))
        };
        let Some(last) = self.details.last_mut().filter(continues) else {
            draft.count(serde_json::to_string(&detail)?.len())?;
            self.details.push(detail);
            return Ok(());
        };
        for (key, value) in detail {
            match (key.as_str(), last.get_mut(&key), value) {
                ("text" | "summary", Some(Value::String(text)), Value::String(more)) => {
                    draft.count(more.len())?;
                    text.push_str(&more);
                }
                (_, _, value) if value.is_null() || value == "" => {}
                (_, Some(known), value) if *known == value => {}
                (_, _, value) => {
                    draft.count(key.len() + value.to_string().len())?;
                    last.insert(key, value);
                }
            }
        }
        Ok(())
    }
}

/// The text of a JSON string. Any other value is left as JSON.
fn unquoted(value: Option<&RawValue>) -> serde_json::Result<Cow<'_, str>> {
    let json = value.map_or("", RawValue::get);
    if json.starts_with('"') {
        Ok(serde_json::from_str::<Str<'_>>(json)?.0)
    } else {
        Ok(json.into())
    }
}

fn parts(list: &RawValue, draft: &mut Draft) -> Result<(), Undecoded> {
    for part in serde_json::from_str::<Vec<Part>>(list.get())? {
        for thought in part.thinking.into_iter().flatten() {
            draft.thought(&thought.text.unwrap_or_default())?;
        }
        draft.text(&part.text.unwrap_or_default())?;
    }
    Ok(())
}

fn usage(tokens: &Value) -> Usage {
    let count = |path: &str| tokens.pointer(path).and_then(Value::as_u64);
    let input = count("/prompt_tokens");
    // Gemini counts its thinking only in the total.
    let rest = count("/total_tokens").zip(input).map(|(total, input)| total.saturating_sub(input));
    // As OpenAI, DeepSeek and Kimi name it.
    let read =
        ["/prompt_tokens_details/cached_tokens", "/prompt_cache_hit_tokens", "/cached_tokens"];
    Usage {
        input_tokens: input.unwrap_or(0),
        output_tokens: count("/completion_tokens").max(rest).unwrap_or(0),
        cache_read_tokens: read.into_iter().filter_map(count).max().unwrap_or(0),
        cache_write_tokens: count("/prompt_tokens_details/cache_write_tokens").unwrap_or(0),
        cost: reported_cost(tokens),
    }
}
