//! The lines that `/api/chat` answers with, as a reply.

use coddy_store::Usage;
use serde::Deserialize;
use serde::de::Error as _;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::api::{Decoder, Flow, Str, Undecoded, or_empty};
use crate::reply::Draft;
use crate::{Finish, rejection};

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    message: Option<Delta<'a>>,
    #[serde(default)]
    done: bool,
    done_reason: Option<Str<'a>>,
    prompt_eval_count: Option<u64>,
    eval_count: Option<u64>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Option<Str<'a>>,
    thinking: Option<Str<'a>>,
    /// Each comes whole.
    tool_calls: Option<Vec<Call<'a>>>,
}

#[derive(Deserialize)]
struct Call<'a> {
    #[serde(borrow)]
    id: Option<Str<'a>>,
    function: Function<'a>,
}

#[derive(Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Option<Str<'a>>,
    arguments: Option<&'a RawValue>,
}

#[derive(Default)]
pub(super) struct OllamaDecoder {
    has_thought: bool,
}

impl Decoder for OllamaDecoder {
    fn event(&mut self, data: &str, draft: &mut Draft) -> Result<Flow, Undecoded> {
        let line: Line<'_> = serde_json::from_str(data)?;
        if let Some(error) = line.error {
            return Err(super::explain(rejection::of_event(&error)).into());
        }
        if let Some(delta) = line.message {
            self.has_thought |= !or_empty(&delta.thinking).is_empty();
            draft.thought(or_empty(&delta.thinking))?;
            draft.text(or_empty(&delta.content))?;
            for Call { id, function } in delta.tool_calls.into_iter().flatten() {
                let call = draft.open_call(or_empty(&id), or_empty(&function.name))?;
                draft.arguments(call, function.arguments.map_or("{}", RawValue::get))?;
            }
        }
        if !line.done {
            return Ok(Flow::More);
        }
        let was_cut = or_empty(&line.done_reason) == "length";
        draft.finish = Some(if was_cut { Finish::Length } else { Finish::Stop });
        draft.usage = line.prompt_eval_count.map(|input_tokens| Usage {
            input_tokens,
            output_tokens: line.eval_count.unwrap_or(0),
            ..Usage::default()
        });
        Ok(Flow::Last)
    }

    fn document(&mut self, json: &str, draft: &mut Draft) -> Result<(), Undecoded> {
        // A proxy may have dropped the content type that tells lines from one document.
        for line in serde_json::Deserializer::from_str(json).into_iter::<&RawValue>() {
            if self.event(line?.get(), draft)? == Flow::Last {
                return Ok(());
            }
        }
        Err(serde_json::Error::missing_field("done").into())
    }

    /// The seal by which a Chat Completions request carries the thought back.
    fn sealed(&mut self) -> Vec<Value> {
        if self.has_thought { vec![json!("reasoning_content")] } else { Vec::new() }
    }
}
