//! The editor's side of the connection: it reads the agent's lines and answers as Zed does.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::view::{Prompt, View};
use crate::kit::matching::text_of;

#[derive(Default)]
pub struct Desk {
    pub view: View,
    /// The option that answers every prompt. With none, a prompt stays open for a step to answer.
    pub standing_answer: Option<String>,
    /// Unsaved text by file. `None` if the editor does not offer `fs/*`.
    pub buffers: Option<HashMap<PathBuf, String>>,
    /// `fs/*` requests get no answer until this many are waiting.
    pub reads_to_gather: usize,
    /// What the user enters in any form. `None` if the editor offers no forms.
    pub form: Option<Value>,
    pub(super) gathered: Vec<(Value, Value)>,
    pub(super) workspace: PathBuf,
    /// Lines for the agent. `None` once its input is closed.
    pub(super) input: Option<mpsc::UnboundedSender<Vec<u8>>>,
}

impl Desk {
    pub fn send_line(&self, mut line: Vec<u8>) {
        line.push(b'\n');
        if let Some(input) = &self.input {
            // An agent that has gone is noticed where its output ends.
            input.send(line).ok();
        }
    }

    pub fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_line(message.to_string().into_bytes());
    }

    /// Sends `response`, which holds a `result` or an `error`, for each open prompt that is picked.
    pub fn answer(&mut self, pick: impl Fn(&Prompt) -> bool, response: &Value) {
        let picked = self.view.prompts.iter_mut().filter(|prompt| prompt.open && pick(prompt));
        let close = |prompt: &mut Prompt| {
            prompt.open = false;
            prompt.id.clone()
        };
        for id in picked.map(close).collect::<Vec<_>>() {
            self.respond(id, response.clone());
        }
    }

    pub fn answer_every_prompt(&mut self) {
        if let Some(option) = &self.standing_answer {
            self.answer(|_| true, &selected(option));
        }
    }

    pub(super) fn receive(&mut self, line: &[u8]) {
        let message: Value = serde_json::from_slice(line).unwrap_or_default();
        if let Err(rule) = self.view.receive(&message).and_then(|()| self.react(&message)) {
            self.view.faults.push(format!("{rule}: {}", String::from_utf8_lossy(line)));
        }
    }

    fn react(&mut self, message: &Value) -> Result<(), String> {
        let params = &message["params"];
        match message["method"].as_str() {
            Some("session/request_permission") => self.answer_every_prompt(),
            Some("session/update")
                if matches!(params["update"]["status"].as_str(), Some("failed" | "completed")) =>
            {
                let id = &params["update"]["toolCallId"];
                self.answer(|prompt| prompt.params["toolCall"]["toolCallId"] == *id, &cancelled());
            }
            Some("elicitation/create") => {
                let content = self.form.as_ref().ok_or("the editor did not offer forms")?;
                let result = json!({"action": "accept", "content": content});
                self.respond(message["id"].clone(), json!({"result": result}));
            }
            Some("fs/read_text_file" | "fs/write_text_file") => {
                let response = self.serve_file(params)?;
                self.gathered.push((message["id"].clone(), response));
                if self.gathered.len() >= self.reads_to_gather {
                    for (id, response) in std::mem::take(&mut self.gathered) {
                        self.respond(id, response);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn serve_file(&mut self, params: &Value) -> Result<Value, String> {
        let buffers = self.buffers.as_mut().ok_or("the editor did not offer fs/*")?;
        let path = PathBuf::from(text_of(&params["path"]));
        let result = match params["content"].as_str() {
            _ if !path.starts_with(&self.workspace) => None,
            Some(content) => {
                buffers.remove(&path);
                std::fs::write(&path, content).ok().map(|()| json!({}))
            }
            None => {
                let text = buffers.get(&path).cloned().or(std::fs::read_to_string(&path).ok());
                text.map(|text| json!({"content": lines_asked_for(&text, params)}))
            }
        };
        let not_found = json!({"error": {"code": -32002, "message": "Resource not found"}});
        Ok(result.map_or(not_found, |result| json!({"result": result})))
    }

    fn respond(&self, id: Value, mut response: Value) {
        response["id"] = id;
        self.send(response);
    }
}

/// A buffer holds neither a byte order mark nor carriage returns.
fn lines_asked_for(text: &str, params: &Value) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let skipped = params["line"].as_u64().map_or(0, |line| line.saturating_sub(1) as usize);
    let limit = params["limit"].as_u64().map_or(usize::MAX, |limit| limit as usize);
    text.split_inclusive('\n').skip(skipped).take(limit).collect()
}

pub fn selected(option: &str) -> Value {
    json!({"result": {"outcome": {"outcome": "selected", "optionId": option}}})
}

pub fn cancelled() -> Value {
    json!({"result": {"outcome": {"outcome": "cancelled"}}})
}
