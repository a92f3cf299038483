//! A request that the model server received, read the same way for every API.

use std::time::Instant;

use serde_json::{Map, Value};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use super::script::Usage;
use super::tunnel::OPENAI_HOST;
use super::vendor::Vendor;
use crate::kit::matching::{items, text_of};

const ROUTES: [(&str, Api); 3] = [
    ("/chat/completions", Api::Chat),
    ("/messages", Api::Messages),
    ("/responses", Api::Responses),
];
const CACHE_MARKS: [&str; 2] = ["cache_control", "prompt_cache_breakpoint"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Api {
    Chat,
    Messages,
    Responses,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub api: Api,
    pub vendor: Vendor,
    /// Whether it went to the vendor's own API, and not to a server that offers the vendor's model.
    pub is_hosted: bool,
    /// Names are in lower case.
    pub headers: Map<String, Value>,
    pub body: Value,
    /// The body as it was sent.
    pub raw: String,
    /// What the server reported for it.
    pub usage: Usage,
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
        let path = first.strip_prefix("POST ")?.strip_suffix(" HTTP/1.1")?;
        let path = path.trim_end_matches("?beta=true");
        let (base, api) =
            ROUTES.iter().find_map(|(end, api)| Some((path.strip_suffix(end)?, *api)))?;
        let raw = String::from_utf8(body).ok()?;
        let body: Value = serde_json::from_str(&raw).ok()?;
        let host = match base {
            "/v1" => (headers.get("host")? == OPENAI_HOST).then_some(Vendor::OpenAi),
            _ => Some(Vendor::at(base)?),
        };
        let vendor = host.unwrap_or(Vendor::behind(api, body["model"].as_str()?));
        let (is_hosted, usage) = (host.is_some(), Usage::default());
        Some(Self { api, vendor, is_hosted, headers, body, raw, usage, arrived: Instant::now() })
    }

    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    /// `(5, 6)` for `claude-sonnet-5-6` and `gpt-5.6-sol`. A date is no part of it.
    pub fn version(&self) -> (u8, u8) {
        let mut numbers = self.model().split(['-', '.']).map(|word| word.parse().ok());
        (numbers.find_map(|number| number).unwrap_or(0), numbers.next().flatten().unwrap_or(0))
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
        self.system_prompt().contains("Your role as a subagent") || self.is_from_a_fork()
    }

    pub fn is_from_a_fork(&self) -> bool {
        self.user_texts().iter().any(|text| text.contains("a fork of the agent above"))
    }

    /// The name and schema of each tool on offer.
    pub fn tools(&self) -> impl Iterator<Item = (&str, &Value)> {
        items(&self.body["tools"]).iter().map(|tool| {
            let tool = tool.get("function").unwrap_or(tool);
            let schema = tool.get("input_schema").unwrap_or(&tool["parameters"]);
            (tool["name"].as_str().unwrap_or_default(), schema)
        })
    }

    /// The names that `use_tool` gives.
    pub fn tools_on_demand(&self) -> Vec<&str> {
        let mut tools =
            items(&self.body["tools"]).iter().map(|it| it.get("function").unwrap_or(it));
        let finder = tools.find(|tool| tool["name"] == "use_tool");
        let names = finder.and_then(|tool| tool["description"].as_str()?.split_once("Tools: "));
        let entries = names.into_iter().flat_map(|(_, names)| names.split(' '));
        entries.filter_map(|entry| entry.split('{').next()).collect()
    }

    /// The text of every tool result, oldest first.
    pub fn results(&self) -> Vec<String> {
        self.messages().iter().flat_map(results).map(|(_, text)| text).collect()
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
pub fn texts(content: &Value) -> Vec<String> {
    let in_blocks = items(content).iter().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(in_blocks).map(str::to_owned).collect()
}

pub fn blocks<'a>(message: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    items(&message["content"]).iter().filter(move |block| block["type"] == kind)
}

/// The call id and text of each result in a message.
pub fn results(message: &Value) -> Vec<(String, String)> {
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
pub fn without_cache_marks(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_cache_marks).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, _)| !CACHE_MARKS.contains(&key.as_str()));
            kept.map(|(key, value)| (key.clone(), without_cache_marks(value))).collect()
        }
        other => other.clone(),
    }
}
