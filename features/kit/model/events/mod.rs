//! A reply as the server-sent events of Chat Completions, Messages or Responses.

mod chat;
mod messages;
mod responses;

use serde_json::Value;

use super::request::{Api, Request};
use super::rules::phase;
use super::script::Reply;

pub trait Events: Send {
    fn start(&self) -> String;
    fn text(&mut self, text: &str) -> String;
    fn thought(&mut self, text: &str) -> String;
    fn call(&mut self, id: &str, tool: &str, arguments: &str) -> String;
    fn end(&self, ending: Ending) -> String;

    fn keep_alive(&self) -> String {
        ": keep-alive\n\n".to_owned()
    }
}

#[derive(Clone, Copy)]
pub enum Ending<'a> {
    Whole,
    OutOfTokens,
    /// In the server's own word.
    Because(&'a str),
}

/// `serial` is new for each reply.
pub fn answering(request: &Request, reply: &Reply, serial: usize) -> Box<dyn Events> {
    let usage = request.usage;
    match request.api {
        Api::Chat => Box::new(chat::Chat::new(request)),
        Api::Messages => Box::new(messages::Messages { usage, blocks: 0, has_calls: false }),
        Api::Responses => {
            let phase = phase(reply, request);
            Box::new(responses::Responses { usage, phase, serial, output: Vec::new() })
        }
    }
}

/// Arguments arrive in pieces, as they do from a real model.
fn halves(arguments: &str) -> [&str; 2] {
    arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2)).into()
}

fn named(event: Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
}
