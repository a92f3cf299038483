//! A provider that plays a script instead of asking a model.

mod script;
mod template;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use coddy_config::{Config, ProviderConfig};
use coddy_store::{ABOUT_GIT, Message, Part, ToolCall, ToolSpec, Usage};
use parking_lot::Mutex;
use serde_json::Value;

use self::script::{Conversation, Step};
use crate::error::{Failure, Result};
use crate::stream::Source;
use crate::{Completion, Piece};

/// What a script needs to know of a conversation.
#[derive(Default)]
pub(crate) struct Cue {
    tools: Vec<ToolSpec>,
    /// The latest user message.
    request: String,
    /// Replies since that message.
    step: usize,
    /// Calls in the whole conversation, which number the next ones.
    calls: usize,
    results: Vec<String>,
    has_failed: bool,
    bytes: usize,
}

impl Cue {
    pub fn new(system: &str, tools: &[ToolSpec]) -> Self {
        let size = |tool: &ToolSpec| tool.description.len() + tool.parameters.to_string().len();
        let bytes = system.len() + tools.iter().map(size).sum::<usize>();
        Self { tools: tools.to_vec(), bytes, ..Self::default() }
    }

    pub fn push(&mut self, message: &Message) {
        if let Message::User(parts) = message
            && let [Part::Text(text)] = &parts[..]
            && text.starts_with(ABOUT_GIT)
        {
            self.bytes += text.len();
            return;
        }
        (self.results, self.has_failed) = (Vec::new(), false);
        match message {
            Message::User(parts) => {
                let texts = parts.iter().filter_map(Part::as_text);
                (self.request, self.step) = (texts.collect::<Vec<_>>().join("\n"), 0);
                self.bytes += self.request.len();
            }
            Message::Assistant(reply) => {
                self.step += 1;
                self.calls += reply.calls.len();
                self.bytes += size(&reply.text, &reply.calls);
            }
            Message::Results(results) => {
                self.results = results.iter().map(|result| result.text.clone()).collect();
                self.has_failed = results.iter().any(|result| !result.ok);
                self.bytes += self.results.iter().map(String::len).sum::<usize>();
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn answer(&self, script: &[Conversation], file: &Path) -> Result<Source> {
        let (file, request) = (file.display(), self.request.to_lowercase());
        let found = script.iter().find(|each| request.contains(&each.when.to_lowercase()));
        let conversation = found.ok_or_else(|| {
            let cause = format!("no conversation in {file} matches the message: {}", self.request);
            Failure::fatal(cause, "add one whose `when` is a part of it, or use a real model")
        })?;
        let step = conversation.replies.get(self.step).ok_or_else(|| {
            let (when, number) = (&conversation.when, self.step + 1);
            let cause = format!("the conversation {when:?} in {file} has no reply {number}");
            Failure::fatal(cause, "end it with a reply that makes no calls")
        })?;
        let step = step.if_failed.as_deref().filter(|_| self.has_failed).unwrap_or(step);
        let pace = Duration::from_millis(conversation.pace_ms);
        Ok(Source::Known { pieces: self.play(step, !pace.is_zero()), pace })
    }

    fn play(&self, step: &Step, word_by_word: bool) -> VecDeque<Piece> {
        let thought = template::fill(&step.thought, &self.results);
        let text = template::fill(&step.text, &self.results);
        let calls = step.calls.iter().zip(self.calls + 1..).map(|(call, number)| {
            let tool = self.tools.iter().find(|tool| tool.name == call.tool);
            let schema = tool.map_or(&Value::Null, |tool| &tool.parameters);
            let arguments = template::typed(&call.arguments.clone().into(), schema, &self.results);
            ToolCall {
                id: format!("replay_{number}"),
                provider_id: None,
                name: call.tool.clone(),
                arguments: arguments.to_string(),
            }
        });
        let calls: Vec<_> = calls.collect();
        let tokens = coddy_store::tokens_in;
        let usage = Usage {
            input_tokens: tokens(self.bytes),
            output_tokens: tokens(thought.len() + size(&text, &calls)),
            ..Usage::default()
        };
        let done = Completion { calls, usage: Some(usage), ..Completion::default() };

        let ends_piece = |c| word_by_word && c == ' ';
        let thoughts = thought.split_inclusive(ends_piece).map(|part| Piece::Thought(part.into()));
        let texts = text.split_inclusive(ends_piece).map(|part| Piece::Text(part.into()));
        thoughts.chain(texts).chain([Piece::Done(done)]).collect()
    }
}

fn size(text: &str, calls: &[ToolCall]) -> usize {
    text.len() + calls.iter().map(|call| call.name.len() + call.arguments.len()).sum::<usize>()
}

/// Each script as it was last read. It is read again when its file changes.
#[derive(Default)]
pub(crate) struct Scripts(Mutex<HashMap<PathBuf, Loaded>>);

struct Loaded {
    stamp: Option<(SystemTime, u64)>,
    script: Arc<[Conversation]>,
}

impl Scripts {
    pub fn answer(&self, config: &Config, provider: &ProviderConfig, cue: &Cue) -> Result<Source> {
        let name = provider.script.as_deref().ok_or_else(|| {
            Failure::fatal("there is no script", "set this provider's script to a YAML file")
        })?;
        let file = config.home.locate(name, config.file.parent().unwrap_or(&config.home.dir));
        cue.answer(&self.current(&file)?, &file)
    }

    fn current(&self, file: &Path) -> Result<Arc<[Conversation]>> {
        let stamp = file.metadata().and_then(|meta| Ok((meta.modified()?, meta.len()))).ok();
        let mut scripts = self.0.lock();
        if let Some(loaded) = scripts.get(file).filter(|loaded| loaded.stamp == stamp) {
            return Ok(loaded.script.clone());
        }
        let script: Arc<[_]> = script::read(file)?.into();
        scripts.insert(file.to_owned(), Loaded { stamp, script: script.clone() });
        Ok(script)
    }
}
