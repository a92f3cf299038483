//! What print mode shows while the turn runs.

use std::collections::HashSet;
use std::io::{self, Write};

use agent_client_protocol_schema::v1::*;
use coddy_catalog::Tool;
use coddy_config::text::{one_line, printable};

use super::stream::Stream;
use crate::acp::Extras;
use crate::client::{Decision, Screen, content_text, text_of, unattended};

#[derive(Default)]
pub struct Printer {
    prints_words: bool,
    pub stream: Option<Stream>,
    /// The calls of `spawn_agent` that have started no task so far.
    spawns: HashSet<ToolCallId>,
    is_mid_line: bool,
    has_printed: bool,
    /// The next text opens with a blank line, to set it off from a notice that stdout never got.
    follows_notice: bool,
}

impl Printer {
    pub fn new(prints_words: bool, stream: Option<Stream>) -> Self {
        Self { prints_words, stream, ..Self::default() }
    }

    pub fn end_line(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.is_mid_line) { writeln!(io::stdout()) } else { Ok(()) }
    }

    /// The report of a subagent that the prompt named comes in no message of the chat.
    pub fn print_unless_said(&self, answer: &str) -> io::Result<()> {
        if !self.prints_words || self.has_printed || answer.is_empty() {
            return Ok(());
        }
        writeln!(io::stdout(), "{}", printable(answer))
    }

    pub fn remark(&mut self, text: &str) -> io::Result<()> {
        self.end_line()?;
        writeln!(io::stderr(), "coddy: {}", printable(text.trim()))
    }

    fn follow_spawn(&mut self, update: &ToolCallUpdate) -> io::Result<()> {
        if Extras::of(&update.meta).task.is_some() {
            self.spawns.remove(&update.tool_call_id);
        }
        let has_failed = update.fields.status == Some(ToolCallStatus::Failed);
        if has_failed && self.spawns.remove(&update.tool_call_id) {
            let why = update.fields.content.iter().flatten().find_map(content_text);
            let why = one_line(why.unwrap_or_default().trim_matches(['`', '\n']));
            return self.remark(&format!("a spawn was refused: {why}"));
        }
        Ok(())
    }
}

impl Screen for Printer {
    fn show(&mut self, update: SessionUpdate) -> io::Result<()> {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) | SessionUpdate::AgentThoughtChunk(chunk)
                if Extras::of(&chunk.meta).notice.is_some() =>
            {
                self.follows_notice = true;
                // On a terminal it would go on where the answer's line stands.
                let gap = if self.is_mid_line { "\n" } else { "" };
                writeln!(io::stderr(), "{gap}coddy: {}", printable(text_of(&chunk).trim()))
            }
            SessionUpdate::AgentMessageChunk(chunk) if self.prints_words => {
                let mut text = text_of(&chunk);
                if std::mem::take(&mut self.follows_notice) && !self.is_mid_line {
                    text = text.strip_prefix("\n\n").unwrap_or(text);
                }
                (self.is_mid_line, self.has_printed) = (!text.ends_with('\n'), true);
                let mut stdout = io::stdout().lock();
                stdout.write_all(printable(text).as_bytes()).and_then(|()| stdout.flush())
            }
            SessionUpdate::ToolCall(call) => {
                if Extras::of(&call.meta).tool.is_some_and(|it| it == Tool::SpawnAgent.name()) {
                    self.spawns.insert(call.tool_call_id);
                }
                self.end_line()
            }
            SessionUpdate::ToolCallUpdate(update) => self.follow_spawn(&update),
            _ => Ok(()),
        }
    }

    fn follows_children(&self) -> bool {
        self.stream.is_some()
    }

    fn show_of(&mut self, session: &SessionId, update: SessionUpdate) -> io::Result<()> {
        let Some(stream) = &mut self.stream else { return self.show(update) };
        stream.take(session, &update)?;
        if stream.is_chat(session) { self.show(update) } else { Ok(()) }
    }

    async fn decide(&mut self, request: RequestPermissionRequest) -> Decision {
        let _ = self.remark(&unattended::refusal(&request));
        Err("nobody can approve it, since coddy is running unattended (print mode)".into())
    }
}
