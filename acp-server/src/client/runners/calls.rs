//! The tool calls of another maker's agent, which it describes bit by bit, as our cards.

use std::collections::{HashMap, VecDeque};

use agent_client_protocol_schema::v1::*;
use coddy_config::text::{shell_word, tail};
use coddy_engine::News;
use coddy_store::{Card, Location, Outcome};
use serde_json::Value;

use crate::client::content_text;

const MAX_OPEN: usize = 2_000;
const MAX_OUTPUT_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Calls(HashMap<ToolCallId, Known>);

struct Known {
    call: ToolCall,
    is_announced: bool,
}

impl Calls {
    /// A call is announced once it runs or asks, since its first description is often blank.
    pub fn see(&mut self, update: ToolCallUpdate, news: &mut VecDeque<News>) {
        let id = update.tool_call_id.clone();
        let is_new = !self.0.contains_key(&id);
        // Without a title it is about a call that has ended.
        if is_new && (update.fields.title.is_none() || self.0.len() >= MAX_OPEN) {
            return;
        }
        let known = self.merge(update);
        if known.call.status != ToolCallStatus::Pending {
            known.announce(news);
        }
        let has_ended =
            matches!(known.call.status, ToolCallStatus::Completed | ToolCallStatus::Failed);
        if has_ended && let Some(Known { call, .. }) = self.0.remove(&id) {
            news.push_back(News::CallEnded { id: id.0.to_string(), outcome: outcome(&call) });
        }
    }

    /// What the user is to be asked about it.
    pub fn ask(
        &mut self,
        update: ToolCallUpdate,
        news: &mut VecDeque<News>,
    ) -> Vec<(Card, Option<coddy_store::Diff>)> {
        let known = self.merge(update);
        known.announce(news);
        let (call, mut card) = (&known.call, card(&known.call));
        // A prompt shows one diff, and a patch may change many files.
        let mut questions = Vec::from_iter(diffs(call).map(|diff| {
            let location = Some(Location { path: diff.path.clone(), line: None });
            let subject = diff.path.display().to_string();
            (Card { tool: "edit".into(), subject, location }, Some(diff))
        }));
        if call.kind == ToolKind::Edit && !questions.is_empty() {
            return questions;
        }
        // What the card does not show must be in the words of the prompt.
        let is_shown = call.kind == ToolKind::Execute && command(call).is_some();
        let input =
            call.raw_input.as_ref().filter(|it| it.as_object().is_none_or(|it| !it.is_empty()));
        if let Some(input) = input.filter(|_| !is_shown) {
            card.subject += &format!(" {input}");
        }
        questions.insert(0, (card, None));
        questions
    }

    fn merge(
        &mut self,
        ToolCallUpdate { tool_call_id: id, fields, .. }: ToolCallUpdate,
    ) -> &mut Known {
        let blank = || Known { call: ToolCall::new(id.clone(), ""), is_announced: false };
        let known = self.0.entry(id.clone()).or_insert_with(blank);
        known.call.update(fields);
        known
    }
}

impl Known {
    fn announce(&mut self, news: &mut VecDeque<News>) {
        if !std::mem::replace(&mut self.is_announced, true) {
            news.push_back(News::CallStarted {
                id: self.call.tool_call_id.0.to_string(),
                card: card(&self.call),
            });
        }
    }
}

fn card(call: &ToolCall) -> Card {
    let tool = match call.kind {
        ToolKind::Read => "read",
        ToolKind::Edit | ToolKind::Delete | ToolKind::Move => "edit",
        ToolKind::Search => "grep",
        ToolKind::Execute => "run_command",
        ToolKind::Fetch => "webfetch",
        _ => "tool",
    };
    let location =
        call.locations.first().map(|it| Location { path: it.path.clone(), line: it.line });
    let path = location.as_ref().map(|it| it.path.clone()).or(diffs(call).next().map(|it| it.path));
    let subject = match call.kind {
        ToolKind::Execute => command(call),
        ToolKind::Read | ToolKind::Edit => path.map(|path| path.display().to_string()),
        _ => None,
    };
    Card { tool: tool.into(), subject: subject.unwrap_or_else(|| call.title.clone()), location }
}

/// A title is often cut short, or a description in the model's words.
fn command(call: &ToolCall) -> Option<String> {
    let input = call.raw_input.as_ref()?;
    match input.get("command").or(input.get("cmd"))? {
        Value::String(line) => Some(line.clone()),
        Value::Array(words) => {
            let words: Option<Vec<_>> =
                words.iter().map(|word| word.as_str().map(shell_word)).collect();
            Some(words?.join(" "))
        }
        _ => None,
    }
}

fn diffs(call: &ToolCall) -> impl Iterator<Item = coddy_store::Diff> {
    call.content.iter().filter_map(|content| match content {
        ToolCallContent::Diff(Diff { path, old_text, new_text, .. }) => Some(coddy_store::Diff {
            path: path.clone(),
            old: old_text.clone(),
            new: new_text.clone(),
        }),
        _ => None,
    })
}

fn outcome(call: &ToolCall) -> Outcome {
    let mut text = Vec::from_iter(call.content.iter().filter_map(content_text)).join("\n");
    if text.is_empty() {
        text = call
            .raw_output
            .as_ref()
            .map(|it| it.as_str().map_or_else(|| it.to_string(), Into::into))
            .unwrap_or_default();
    }
    Outcome {
        ok: call.status == ToolCallStatus::Completed,
        text: tail(&text, None, MAX_OUTPUT_BYTES).into(),
        diff: diffs(call).next(),
        ..Outcome::default()
    }
}
