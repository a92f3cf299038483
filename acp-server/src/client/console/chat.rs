//! The session on the screen: opening it, and sending it prompts.

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::*;
use coddy_store::Usage;
use ratatui::style::Stylize;
use ratatui::text::Line;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::time::Instant;

use super::input::{Choice, Picker, Prompt};
use super::transcript::{Transcript, Voice};
use super::{Console, Next, Start, settings, views};
use crate::client::flags_as_requests;

const MAX_LISTED_SESSIONS: usize = 1_000;

#[derive(Default)]
pub struct Chat {
    pub id: Option<SessionId>,
    /// There is something to resume.
    pub is_stored: bool,
    pub transcript: Transcript,
    pub settings: Vec<SessionConfigOption>,
    pub commands: Vec<AvailableCommand>,
    pub context_percent: Option<u64>,
    /// With that of its children.
    pub usage: Option<Usage>,
    /// A child's report, which comes just before the news of its end.
    pub report: String,
    /// What was said of the latest end, which each prompt that joined the turn reports.
    ending: String,
}

impl Chat {
    /// Empty until a session is open.
    pub fn name(&self) -> &str {
        self.id.as_ref().map_or("", |id| &id.0)
    }
}

/// What the responses to `session/new`, `session/load` and a change of settings have in common.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Opened {
    session_id: Option<SessionId>,
    config_options: Vec<SessionConfigOption>,
}

pub fn greet(console: &mut Console, start: Start) {
    let offer = json!({
        "subagents": {},
        "elicitation": {"form": {}},
        "_meta": {"terminal_output": true, "coddy": {"every_child": true}},
    });
    let request = json!({"protocolVersion": ProtocolVersion::V1, "clientCapabilities": offer});
    console.agent.call("initialize", request, |console, greeting| match greeting {
        Ok(IgnoredAny) => open(console, start),
        Err(error) => fail_to_open(console, error.message),
    });
}

/// The session that is left stays open, so its work goes on and its prompts still arrive.
pub fn open(console: &mut Console, start: Start) {
    console.is_opening = true;
    let id = match start {
        Start::New => None,
        Start::Session(id) => Some(id),
        Start::Latest => return list(console, true),
        Start::Pick => return list(console, false),
    };
    let method = if id.is_some() { "session/load" } else { "session/new" };
    let request = json!({"sessionId": id, "cwd": console.cwd.to_string_lossy(), "mcpServers": []});
    let flags = console.flags.take().zip(id.as_ref());
    let changes = flags.map(|(flags, id)| flags_as_requests(&flags, id));
    let chat = Chat { is_stored: id.is_some(), id, ..Chat::default() };
    let mut left = std::mem::replace(&mut console.chat, chat);
    left.transcript.end_text();
    console.scrollback.extend(left.transcript.take_finished(usize::MAX));
    let peer = console.agent.peer.clone();
    let opening = async move {
        let mut opened: Opened = peer.request(method, request).await?;
        for change in changes.into_iter().flatten() {
            opened = peer.request("session/set_config_option", change).await?;
        }
        Ok(opened)
    };
    console.agent.after(opening, |console, opened: Result<Opened>| match opened {
        Ok(opened) => begin(console, opened, left.id.is_some()),
        Err(error) => {
            console.chat = left;
            fail_to_open(console, error.message);
        }
    });
}

fn begin(console: &mut Console, opened: Opened, follows_another: bool) {
    let chat = &mut console.chat;
    let heading = match &chat.id {
        Some(id) => format!("── Going on with {id}"),
        None if follows_another => "── A new chat".into(),
        None => format!("coddy {}", env!("CARGO_PKG_VERSION")),
    };
    console.scrollback.extend(follows_another.then(Line::default));
    console.scrollback.push(heading.cyan().bold().into());
    chat.id = opened.session_id.or(chat.id.take());
    (chat.settings, console.is_opening) = (opened.config_options, false);
    if settings::current(chat, "model").is_none() && chat.transcript.is_empty() {
        let place = if console.host.is_some() { "on the host" } else { "in another terminal" };
        let advice = format!("No model is set up yet. Run `coddy login` {place}.");
        chat.transcript.say(Voice::Note, &advice);
    }
    views::recount_landings(console);
    send_queue(console);
}

fn list(console: &mut Console, takes_latest: bool) {
    let (peer, cwd) = (console.agent.peer.clone(), console.cwd.clone());
    let listing = async move {
        let (mut sessions, mut cursor) = (Vec::new(), None);
        loop {
            let request = ListSessionsRequest::new().cwd(cwd.clone()).cursor(cursor);
            let page: ListSessionsResponse = peer.request("session/list", request).await?;
            sessions.extend(page.sessions);
            cursor = page.next_cursor;
            if takes_latest || cursor.is_none() || sessions.len() >= MAX_LISTED_SESSIONS {
                return Ok(sessions);
            }
        }
    };
    let none = "this folder has no earlier session to go on with";
    console.agent.after(listing, move |console, listed: Result<Vec<_>>| match listed.as_deref() {
        Ok([]) => fail_to_open(console, none.into()),
        Ok([latest, ..]) if takes_latest => {
            open(console, Start::Session(latest.session_id.clone()))
        }
        Ok(sessions) => console.picker = Some(picker(sessions)),
        Err(error) => fail_to_open(console, error.message.clone()),
    });
}

fn picker(sessions: &[SessionInfo]) -> Picker {
    let choice = |session: &SessionInfo| Choice {
        value: session.session_id.to_string(),
        label: session.title.clone().unwrap_or_else(|| session.session_id.to_string()),
        detail: format!("{:.10}", session.updated_at.as_deref().unwrap_or_default()),
    };
    Picker::new("Resume a session", sessions.iter().map(choice).collect(), |console, id| match id {
        Some(id) => open(console, Start::Session(id.into())),
        None if console.chat.id.is_none() => open(console, Start::New),
        None => {
            console.is_opening = false;
            take_back_queue(console);
        }
    })
}

/// With no session to fall back on, the console ends.
fn fail_to_open(console: &mut Console, why: String) {
    if console.chat.id.is_none() {
        return console.next = Next::Fail(why);
    }
    console.is_opening = false;
    console.chat.transcript.say(Voice::Problem, &why);
    take_back_queue(console);
}

/// During a turn, the agent has it join that.
pub fn send(console: &mut Console, prompt: Prompt) {
    console.queue.push_back(prompt);
    send_queue(console);
}

fn send_queue(console: &mut Console) {
    while !console.is_opening
        && let Some(id) = console.chat.id.clone()
        && let Some(prompt) = console.queue.pop_front()
    {
        pause_text(console);
        let chat = &mut console.chat;
        chat.transcript.say(Voice::User, &prompt.shown());
        chat.ending.clear();
        chat.is_stored |= !prompt.text.starts_with(['/', '!']);
        console.turns.push((id.clone(), Instant::now()));
        let (method, request) = match prompt.command() {
            Some(line) => ("_coddy/session/shell", json!({"sessionId": id, "command": line})),
            None => ("session/prompt", json!(PromptRequest::new(id.clone(), prompt.blocks()))),
        };
        console.agent.call(method, request, move |console, end: Result<PromptResponse>| {
            if let Some(at) = console.turns.iter().rposition(|(open, _)| *open == id) {
                console.turns.remove(at);
            }
            if console.chat.id == Some(id) {
                show_end(console, prompt, end.map(|end| end.stop_reason));
                views::recount_landings(console);
            }
        });
    }
}

/// Before something is added. A paragraph that is still being written is not cut in two for it.
pub fn pause_text(console: &mut Console) {
    if console.turn_began().is_none() {
        console.chat.transcript.end_text();
    }
}

fn show_end(console: &mut Console, prompt: Prompt, end: Result<StopReason>) {
    pause_text(console);
    let problem = match end {
        Ok(StopReason::Cancelled) => "Stopped.".into(),
        Ok(StopReason::Refusal) => "The model refused.".into(),
        // The agent has said if it was a limit.
        Ok(_) => return,
        Err(error) => {
            // Such as a command that needs a turn of its own.
            if error.code == ErrorCode::InvalidRequest {
                console.draft.put_back(prompt);
            }
            error.message
        }
    };
    if problem != console.chat.ending {
        console.chat.transcript.end_text();
        console.chat.transcript.say(Voice::Problem, &problem);
        console.chat.ending = problem;
    }
}

pub fn cancel(console: &mut Console) {
    take_back_queue(console);
    if let Some(id) = console.chat.id.clone() {
        console.agent.peer.notify("session/cancel", CancelNotification::new(id));
    }
}

/// What cannot be sent goes back into the draft.
fn take_back_queue(console: &mut Console) {
    while let Some(prompt) = console.queue.pop_back() {
        console.draft.put_back(prompt);
    }
}
