//! What an editor has seen of the agent, and the rules that real editors need it to keep.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::schema;
use crate::kit::matching::{items, text_of};

#[derive(Default)]
pub struct View {
    /// The `update` of every `session/update`.
    pub updates: Vec<Value>,
    /// The same updates, each with its session.
    pub notifications: Vec<Value>,
    /// Tool calls, with their updates applied.
    pub cards: Vec<Card>,
    pub prompts: Vec<Prompt>,
    pub most_prompts_open: usize,
    pub responses: HashMap<u64, Value>,
    /// Errors about lines whose id the agent could not read.
    pub anonymous_errors: Vec<Value>,
    pub faults: Vec<String>,
    pub ended: bool,
    /// Method and session of each request that waits for its response.
    pending: HashMap<u64, (String, Value)>,
    sessions: HashSet<String>,
    /// The parent of each child session. `None` unless the editor advertised `subagents`.
    parents: Option<HashMap<String, Value>>,
}

pub struct Card {
    session: Value,
    pub call: Value,
}

/// A permission request.
#[derive(Clone)]
pub struct Prompt {
    pub id: Value,
    pub params: Value,
    pub open: bool,
}

impl Prompt {
    pub fn title(&self) -> String {
        text_of(&self.params["toolCall"]["title"])
    }
}

impl Card {
    pub fn is_open(&self) -> bool {
        self.call["status"] != "completed" && self.call["status"] != "failed"
    }

    /// A child's call that is shown in its parent's session, and may outlive the parent's turn.
    pub fn is_relayed(&self) -> bool {
        text_of(&self.call["toolCallId"]).starts_with("sess_")
    }
}

impl View {
    pub fn open_prompt(&self) -> Option<&Prompt> {
        self.prompts.iter().find(|prompt| prompt.open)
    }

    pub fn open_cards(&self) -> impl Iterator<Item = &Card> {
        self.cards.iter().filter(|card| card.is_open())
    }

    pub fn sessions_in_a_turn(&self) -> Vec<String> {
        let turns = self.pending.values().filter(|(method, _)| method == "session/prompt");
        turns.map(|(_, session)| text_of(session)).collect()
    }

    /// The text of the chunks of one kind, from the update at `start` on.
    pub fn text(&self, kind: &str, start: usize) -> String {
        let chunks = self.updates[start..].iter().filter(|update| update["sessionUpdate"] == kind);
        chunks.filter_map(|update| update["content"]["text"].as_str()).collect()
    }

    /// All live command output.
    pub fn terminal(&self) -> String {
        let chunks = self.updates.iter().map(|update| &update["_meta"]["terminal_output"]["data"]);
        chunks.filter_map(Value::as_str).collect()
    }

    /// Keeps a scenario of many sessions quick. No call may be open.
    pub fn forget_the_past(&mut self) {
        assert!(self.open_cards().next().is_none(), "a call was never closed");
        (self.updates, self.notifications, self.cards, self.prompts) = Default::default();
    }

    pub(super) fn sent(&mut self, id: u64, method: &str, params: &Value) {
        let session = &params["sessionId"];
        if matches!(method, "session/load" | "session/resume") {
            self.sessions.insert(text_of(session));
        }
        if params["clientCapabilities"]["subagents"].is_object() {
            self.parents = Some(HashMap::new());
        }
        if method == "session/load" {
            let children = self.parents.as_mut().map(std::mem::take).unwrap_or_default();
            self.sessions.retain(|id| !children.contains_key(id));
            self.cards.retain(|card| {
                card.session != *session && !children.contains_key(&text_of(&card.session))
            });
        }
        self.pending.insert(id, (method.to_owned(), session.clone()));
    }

    pub(super) fn receive(&mut self, message: &Value) -> Result<(), String> {
        require(message["jsonrpc"] == "2.0", "not JSON-RPC 2.0")?;
        let Some(method) = message["method"].as_str() else { return self.response(message) };
        let params = &message["params"];
        schema::check(method, params)?;
        let session = &params["sessionId"];
        let is_known = session.as_str().is_none_or(|id| self.sessions.contains(id));
        require(is_known, "the editor does not know this session")?;
        match method {
            "session/update" => self.update(session, &params["update"]),
            "session/request_permission" => self.prompt(&message["id"], params),
            _ => Ok(()),
        }
    }

    fn response(&mut self, message: &Value) -> Result<(), String> {
        let (result, error) = (message.get("result"), message.get("error"));
        require(result.is_some() != error.is_some(), "expected either a result or an error")?;
        error.map_or(Ok(()), |error| schema::check(schema::ERROR, error))?;
        if message.get("id") == Some(&Value::Null) && error.is_some() {
            self.anonymous_errors.push(message.clone());
            return Ok(());
        }
        let request = message["id"].as_u64().and_then(|id| self.pending.remove_entry(&id));
        let (id, (method, session)) = request.ok_or("no request waits for this response")?;
        self.responses.insert(id, message.clone());
        let Some(result) = result else { return Ok(()) };
        self.sessions.extend(result["sessionId"].as_str().map(str::to_owned));
        schema::check(&method, result)?;
        let mut own =
            self.open_cards().filter(|card| card.session == session && !card.is_relayed());
        // A command is answered while the turn of another prompt goes on.
        let is_last = !self.pending.values().any(|it| it.0 == method && it.1 == session);
        let leaves_one_open = method == "session/prompt" && is_last && own.next().is_some();
        require(!leaves_one_open, "the turn ended with a tool call still open")
    }

    fn update(&mut self, session: &Value, update: &Value) -> Result<(), String> {
        self.updates.push(update.clone());
        self.notifications.push(json!({"sessionId": session, "update": update}));
        match (update["sessionUpdate"].as_str(), self.card(session, update)) {
            (Some("tool_call"), Some(_)) => Err("this tool call id is taken".into()),
            (Some("tool_call"), None) => {
                let mut call = update.clone();
                // The protocol's default, which its own types leave off the wire.
                call.as_object_mut().unwrap().entry("kind").or_insert("other".into());
                self.cards.push(Card { session: session.clone(), call });
                require(update["_meta"]["coddy"]["tool"].is_string(), "a call names its tool")?;
                require(update["title"] != "", "a tool call needs a title")
            }
            (Some("tool_call_update"), None) => Err("this call was never announced".into()),
            (Some("tool_call_update"), Some(card)) => {
                let tool = |call: &Value| call["_meta"]["coddy"]["tool"].clone();
                require(tool(update) == tool(&card.call), "every update names the call's tool")?;
                card.call.as_object_mut().unwrap().extend(update.as_object().unwrap().clone());
                require(update["status"].is_string(), "every update repeats the status")
            }
            (Some("subagent_update"), _) => {
                let parents = self.parents.as_mut().ok_or("the editor knows no child sessions")?;
                let child = text_of(&update["sessionId"]);
                self.sessions.insert(child.clone());
                let parent = parents.entry(child).or_insert(session.clone());
                require(parent == session, "a child has one parent")
            }
            (Some("session_message"), _) => {
                require(self.parents.is_some(), "the editor knows no child sessions")?;
                let sender = update["senderSessionId"].as_str();
                require(sender.is_none_or(|id| self.sessions.contains(id)), "an unknown sender")
            }
            _ => Ok(()),
        }
    }

    fn prompt(&mut self, id: &Value, params: &Value) -> Result<(), String> {
        self.prompts.push(Prompt { id: id.clone(), params: params.clone(), open: true });
        let open = self.prompts.iter().filter(|prompt| prompt.open).count();
        self.most_prompts_open = self.most_prompts_open.max(open);
        let call = &params["toolCall"];
        let card = self.card(&params["sessionId"], call).ok_or("this call was never announced")?;
        require(card.is_open(), "this call has ended")?;
        require(call["title"].is_string(), "a prompt needs a title")?;
        require(!items(&call["content"]).is_empty(), "a prompt shows what it is about as content")
    }

    fn card(&mut self, session: &Value, call: &Value) -> Option<&mut Card> {
        let id = &call["toolCallId"];
        self.cards
            .iter_mut()
            .find(|card| card.session == *session && card.call["toolCallId"] == *id)
    }
}

fn require(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}
