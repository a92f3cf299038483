//! Prompts and questions for the person at the terminal. Each gives `None` at Ctrl-C.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use agent_client_protocol_schema::v1::*;
use coddy_config::text::{one_line, printable};
use crossterm::{event, terminal};
use serde_json::{Map, Value, json};

use crate::client::console::rows;
use crate::client::questions::Question;
use crate::login::keyboard;

/// stdout may well be a file.
pub(super) fn is_there() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// The id of the chosen option.
pub(super) async fn decide(request: &RequestPermissionRequest) -> Option<String> {
    let call = &request.tool_call.fields;
    let mut text = one_line(call.title.as_deref().unwrap_or_default());
    for line in rows::content(call.content.as_deref().unwrap_or_default()) {
        text += &format!("\n  | {line}");
    }
    let names: Vec<_> = request.options.iter().map(|option| option.name.as_str()).collect();
    let chosen = choose(&text, &names, false).await?.ok()?;
    Some(request.options.get(chosen)?.option_id.to_string())
}

/// The answer to an elicitation.
pub(super) async fn fill_in(form: &Value) -> Option<Value> {
    let mut content = Map::new();
    for question in Question::all_of(form) {
        let labels = Vec::from_iter(question.options.iter().map(|option| option.label.as_str()));
        content.extend(match choose(&question.text, &labels, question.takes_words).await? {
            Ok(at) => question.fields(&[at], ""),
            Err(words) => question.fields(&[], &words),
        });
    }
    Some(json!({"action": "accept", "content": content}))
}

/// The place of the chosen option, or else the person's own words.
async fn choose(text: &str, options: &[&str], takes_words: bool) -> Option<Result<usize, String>> {
    let mut screen = format!("\n{text}\n");
    for (number, option) in (1..).zip(options) {
        screen += &format!("  {number}. {}\n", one_line(option));
    }
    io::stderr().write_all(printable(&screen).as_bytes()).ok()?;
    forget_typing().ok()?;
    let prompt = match options.len() {
        0 => "Your answer: ".to_owned(),
        last if takes_words => format!("Choose 1 to {last}, or answer in words: "),
        last => format!("Choose 1 to {last}: "),
    };
    loop {
        let line = keyboard::ask(&prompt, |line| printable(line) == line).await.ok()?;
        let line = line.trim();
        // An option may itself be a number, and the list's numbers come first.
        let numbered = line.parse::<usize>().ok().filter(|n| (1..=options.len()).contains(n));
        let named = || options.iter().position(|option| option.eq_ignore_ascii_case(line));
        match numbered.map(|number| number - 1).or_else(named) {
            Some(at) => return Some(Ok(at)),
            None if takes_words && !line.is_empty() => return Some(Err(line.into())),
            None => {}
        }
    }
}

/// What was typed before a prompt was shown is no answer to it.
fn forget_typing() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    while event::poll(Duration::ZERO).unwrap_or(false) && event::read().is_ok() {}
    terminal::disable_raw_mode()
}
