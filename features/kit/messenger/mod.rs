//! A stand-in for Telegram or Pachca on loopback: what people did, and what the bot has sent.

mod pachca;
mod telegram;

use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tokio::sync::watch;

use super::loopback::{self, reply};
use super::matching::{items, text_of};

pub const TOKEN: &str = "4711:bot-token-of-the-scenario";
pub const BOT: i64 = 99;
pub const GROUP: i64 = 500;
const NICKNAME: &str = "coddy_bot";

pub struct Messenger {
    pub url: String,
    pub state: Shared,
    _server: loopback::Task,
}

type Shared = watch::Sender<State>;

#[derive(Default)]
pub struct State {
    pub acts: Vec<Act>,
    /// A message's id is its index.
    pub messages: Vec<Message>,
    pub polls: usize,
    /// How many acts the bot has been handed, and how many of them before its latest poll.
    fetched: usize,
    pub filed: usize,
    /// How many Telegram may forget.
    confirmed: usize,
    pub drops_poll: bool,
    pub forgets_confirmations: bool,
    pub limits_next_write: bool,
    pub is_down_for_writes: bool,
    limited_until: Option<Instant>,
    pub faults: Vec<String>,
}

/// A private chat has the id of its user.
pub struct Act {
    pub user: i64,
    pub chat: i64,
    pub deed: Deed,
}

pub enum Deed {
    Write { text: String, reply_to: Option<usize> },
    Tap { message: usize, data: String },
}

#[derive(Debug, Clone)]
pub struct Message {
    pub chat: i64,
    pub text: String,
    /// Label and data.
    pub buttons: Vec<(String, String)>,
    /// It would notify someone, unfold a link or be read as markup.
    pub is_active: bool,
}

struct Request {
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Value,
}

impl Messenger {
    pub fn start(service: &str) -> Self {
        let (state, is_telegram) = (Shared::new(State::default()), service == "telegram");
        let shared = state.clone();
        let handle = move |method, uri, headers, body: Bytes| async move {
            let body = serde_json::from_slice(&body).unwrap_or_default();
            let request = Request { method, uri, headers, body };
            if is_telegram {
                telegram::respond(&shared, request).await
            } else {
                change(&shared, |state| pachca::respond(state, &request))
            }
        };
        let routes = axum::Router::new().fallback(handle);
        let (url, _server) = loopback::serve(routes);
        Self { url, state, _server }
    }
}

fn change<T>(state: &Shared, change: impl FnOnce(&mut State) -> T) -> T {
    let mut result = None;
    state.send_modify(|state| result = Some(change(state)));
    result.unwrap()
}

fn buttons(rows: &Value, data: &str) -> Vec<(String, String)> {
    let all = items(rows).iter().flat_map(items);
    all.map(|button| (text_of(&button["text"]), text_of(&button[data]))).collect()
}

impl State {
    fn begin_poll(&mut self) {
        (self.polls, self.filed) = (self.polls + 1, self.fetched);
    }

    /// Answers a poll, unless its connection is to break.
    fn hand_over(&mut self, body: Value) -> Response {
        if self.fetched < self.acts.len() && std::mem::take(&mut self.drops_poll) {
            let broken = async { Err::<Bytes, _>(std::io::Error::other("dropped")) };
            return Body::from_stream(futures_util::stream::once(broken)).into_response();
        }
        self.fetched = self.acts.len();
        reply(200, body)
    }

    /// The status that a send or an edit fails with. A 429 asks for a pause of one second.
    fn refusal(&mut self) -> Option<u16> {
        if self.limited_until.is_some_and(|until| Instant::now() < until) {
            self.faults.push("the bot did not wait out a 429".into());
        }
        if std::mem::take(&mut self.limits_next_write) {
            self.limited_until = Some(Instant::now() + Duration::from_secs(1));
            return Some(429);
        }
        self.is_down_for_writes.then_some(503)
    }

    fn fault(&mut self, status: u16, fault: String) -> Response {
        self.faults.push(fault);
        reply(status, Value::Null)
    }

    /// Adds a message, or replaces the one with that id.
    fn put(&mut self, id: Option<usize>, message: Message) -> usize {
        match id {
            Some(id) => self.messages[id] = message,
            None => self.messages.push(message),
        }
        id.unwrap_or(self.messages.len() - 1)
    }
}
