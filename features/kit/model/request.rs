//! A request that the model server received, read the same way for every API.

use std::time::Instant;

use serde_json::{Map, Value};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use crate::kit::matching::{items, text_of};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Api {
    Chat,
    Messages,
    Responses,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub api: Api,
    /// Names are in lower case.
    pub headers: Map<String, Value>,
    pub body: Value,
    /// The body as it was sent.
    pub raw: String,
    pub arrived: Instant,
}

impl Request {
    /// `None` for anything but a whole request to one of the APIs.
    pub async fn read(stream: &mut (impl AsyncBufRead + Unpin)) -> Option<Self> {
        let mut lines = stream.lines();
        let first = lines.next_line().await.ok()??;
        let mut headers = Map::new();
        while let Some((name, value)) = lines.next_line().await.ok()??.split_once(':') {
            headers.insert(name.to_lowercase(), value.trim().into());
        }
        let mut body = vec![0; headers.get("content-length")?.as_str()?.parse().ok()?];
        stream.read_exact(&mut body).await.ok()?;
        let api = match first.as_str() {
            "POST /v1/chat/completions HTTP/1.1" => Api::Chat,
            "POST /v1/messages HTTP/1.1" => Api::Messages,
            "POST /v1/responses HTTP/1.1" => Api::Responses,
            _ => return None,
        };
        let raw = String::from_utf8(body).ok()?;
        let body = serde_json::from_str(&raw).ok()?;
        Some(Self { api, headers, body, raw, arrived: Instant::now() })
    }

    pub fn messages(&self) -> &[Value] {
        history(&self.body)
    }

    pub fn system_prompt(&self) -> String {
        let inline = self.texts_of(&["system", "developer"]);
        [texts(&self.body["system"]), texts(&self.body["instructions"]), inline].concat().join("\n")
    }

    /// What the user, or a child's parent, has said, oldest first.
    pub fn user_texts(&self) -> Vec<String> {
        self.texts_of(&["user"])
    }

    pub fn is_from_a_child(&self) -> bool {
        self.system_prompt().contains("Your role as a subagent")
    }

    /// The names of the tools on offer, sorted.
    pub fn tools(&self) -> Vec<String> {
        let name = |tool: &Value| text_of(&tool.get("function").unwrap_or(tool)["name"]);
        let mut names: Vec<_> = items(&self.body["tools"]).iter().map(name).collect();
        names.sort();
        names
    }

    /// The text of every tool result, oldest first.
    pub fn results(&self) -> Vec<String> {
        self.messages().iter().flat_map(results).map(|(_, text)| text).collect()
    }

    /// Why a real provider would answer 400.
    pub fn defect(&self) -> Option<String> {
        let mut unanswered = Vec::new();
        for message in self.messages() {
            for (id, _) in results(message) {
                let Some(index) = unanswered.iter().position(|call| *call == id) else {
                    return Some(format!("the result {id} answers no call"));
                };
                unanswered.remove(index);
            }
            if message["type"] == "function_call" {
                unanswered.push(text_of(&message["call_id"]));
            }
            if message["role"] != "tool" && message["call_id"].is_null() && !unanswered.is_empty() {
                break;
            }
            let calls = items(&message["tool_calls"]).iter().chain(blocks(message, "tool_use"));
            unanswered.extend(calls.map(|call| text_of(&call["id"])));
        }
        if let Some(id) = unanswered.first() {
            return Some(format!("the call {id} has no result"));
        }
        let is_empty = |message: &Value| {
            let no_blocks = message["content"].as_array().is_some_and(Vec::is_empty);
            no_blocks || texts(&message["content"]).iter().any(|text| text.trim().is_empty())
        };
        match self.api {
            Api::Messages if !self.body["max_tokens"].is_u64() => Some("no max_tokens".into()),
            Api::Messages if self.messages().iter().any(is_empty) => Some("empty content".into()),
            _ => None,
        }
    }

    /// Whether a provider could serve all of `earlier` from its cache.
    pub fn extends(&self, earlier: &Self) -> bool {
        let [now, before] = [self, earlier].map(|request| without_cache_marks(&request.body));
        let bytes = |body: &Value| history(body).iter().map(Value::to_string).collect();
        let (messages, prefix): (Vec<_>, Vec<_>) = (bytes(&now), bytes(&before));
        let same = |key| text_of(&now[key]) == text_of(&before[key]);
        same("tools") && same("system") && same("instructions") && messages.starts_with(&prefix)
    }

    fn texts_of(&self, roles: &[&str]) -> Vec<String> {
        let has_role = |message: &&Value| roles.iter().any(|role| message["role"] == *role);
        let messages = self.messages().iter().filter(has_role);
        messages.flat_map(|message| texts(&message["content"])).collect()
    }
}

fn history(body: &Value) -> &[Value] {
    items(body.get("input").unwrap_or(&body["messages"]))
}

/// Content is a string or a list of blocks.
fn texts(content: &Value) -> Vec<String> {
    let in_blocks = items(content).iter().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(in_blocks).map(str::to_owned).collect()
}

fn blocks<'a>(message: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    items(&message["content"]).iter().filter(move |block| block["type"] == kind)
}

/// The call id and text of each result in a message.
fn results(message: &Value) -> Vec<(String, String)> {
    let read = |holder: &Value, id| (text_of(&holder[id]), texts(&holder["content"]).concat());
    if message["type"] == "function_call_output" {
        return vec![(text_of(&message["call_id"]), texts(&message["output"]).concat())];
    }
    if message["role"] == "tool" {
        return vec![read(message, "tool_call_id")];
    }
    blocks(message, "tool_result").map(|block| read(block, "tool_use_id")).collect()
}

/// Cache breakpoints move from request to request, and are no part of what is cached.
fn without_cache_marks(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_cache_marks).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, _)| *key != "cache_control");
            kept.map(|(key, value)| (key.clone(), without_cache_marks(value))).collect()
        }
        other => other.clone(),
    }
}
