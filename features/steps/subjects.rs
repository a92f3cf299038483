//! The things that a check can look at, by the names that features give them.

use serde_json::{Value, json};

use crate::kit::editor::Editor;
use crate::kit::matching::items;
use crate::kit::model::request::Request;
use crate::kit::sandbox::{files_under, read};
use crate::kit::world::World;

/// Waits for the end of the turn, unless the subject is there before it.
pub async fn look_at(world: &World, subject: &str) -> Value {
    let exit = || world.exit.as_ref().expect("a process that has ended");
    let editor = || world.editors.last().expect("an editor");
    let prompt = || editor().view(|view| view.prompts.last().expect("a prompt").params.clone());
    let part = |name| {
        let part = world.response.get(name).cloned();
        part.unwrap_or_else(|| panic!("the response is {}", world.response))
    };
    match subject {
        "stdout" => return json!(exit().stdout),
        "stderr" => return json!(exit().stderr),
        "the response" => return part("result"),
        "the error" => return part("error"),
        "the config options" => return column(&part("result")["configOptions"], "id"),
        "the listed sessions" => return column(&part("result")["sessions"], "sessionId"),
        "the prompt" => return prompt(),
        "the choices" => return column(&prompt()["options"], "optionId"),
        _ => world.end_of_turn().await,
    };
    if let Some(path) = subject.strip_prefix("the file ") {
        json!(read(&world.path(path)))
    } else if let Some(path) = subject.strip_prefix("everything under ") {
        json!(files_under(&world.path(path)).iter().map(|file| read(file)).collect::<String>())
    } else if subject == "every request" {
        let requests = &world.model.state.borrow().requests;
        json!(requests.iter().map(|each| each.body.to_string()).collect::<String>())
    } else {
        let shown = world.editors.last().and_then(|editor| in_editor(editor, subject));
        shown.unwrap_or_else(|| sent_to_model(world, subject))
    }
}

fn column(rows: &Value, key: &str) -> Value {
    items(rows).iter().map(|row| row[key].clone()).collect()
}

/// Text and updates are those of the latest turn or load. Cards and prompts are all there were.
fn in_editor(editor: &Editor, subject: &str) -> Option<Value> {
    let start = editor.seen_before;
    editor.view(|view| {
        Some(match subject {
            "the answer" => json!(view.text("agent_message_chunk", start)),
            "the thinking" => json!(view.text("agent_thought_chunk", start)),
            "the user's text" => json!(view.text("user_message_chunk", start)),
            "the updates" => json!(view.updates[start..]),
            "the notifications" => json!(view.notifications[start..]),
            "the terminal" => json!(view.terminal()),
            "the cards" => view.cards.iter().map(|card| card.call.clone()).collect(),
            "the card" => view.cards.last().expect("a tool call").call.clone(),
            "the prompts" => view.prompts.iter().map(|prompt| prompt.params.clone()).collect(),
            _ => return None,
        })
    })
}

/// A part of the latest request of the chat (`the result`), of a child (`the child's result`), or
/// of whichever session was given a prompt (`the result for "prompt"`).
fn sent_to_model(world: &World, subject: &str) -> Value {
    let (part, cue) = match subject.split_once(" for ") {
        Some((part, cue)) => (part, Some(world.phrase(cue))),
        None => (subject, None),
    };
    let is_meant = |request: &&Request| match &cue {
        Some(cue) => request.user_texts().concat().contains(cue),
        None => request.is_from_a_child() == part.starts_with("the child's "),
    };
    let state = world.model.state.borrow();
    let request = state.requests.iter().rfind(is_meant).expect("such a request to the model");
    match part.trim_start_matches("the ").trim_start_matches("child's ") {
        "request" => request.body.clone(),
        "headers" => json!(request.headers),
        "system prompt" => json!(request.system_prompt()),
        // All that the model is told it can call, outright or on demand.
        "tools" => {
            let listed = request.tools().map(|(name, _)| name).filter(|name| *name != "use_tool");
            let mut names: Vec<_> = listed.chain(request.tools_on_demand()).collect();
            names.sort();
            json!(names)
        }
        "listed tools" => {
            let mut names: Vec<_> = request.tools().map(|(name, _)| name).collect();
            names.sort();
            json!(names)
        }
        "result" => json!(request.results().last().expect("a tool result")),
        "results" => json!(request.results().join("\n")),
        _ => panic!("no check knows {subject:?}"),
    }
}
