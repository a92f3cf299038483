//! The slash commands that belong to a chat. The session knows the others.

use std::path::Path;
use std::sync::Arc;

use coddy_config::text::{clip, count};
use coddy_engine::{EngineError, Session};
use coddy_store::{Query, Spending};

const LISTED_SESSIONS: usize = 10;
const HELP: &str = "Write what you want done. A call that needs permission has buttons.\n\n\
    /cancel stops the turn\n\
    /deny and a reason rejects a call, and /allow allows its command from now on\n\
    /clear starts a new session\n\
    /resume lists sessions, or goes on with one\n\
    /context shows how full the context is\n\
    /model shows or chooses the model\n\
    /agent, /plan and /ask switch the mode\n\
    /tasks lists background work, and /stop ends it\n\
    /tell sends a running subagent a message, and /agents lists the subagents\n\
    /cost shows what this session has spent\n\
    /land merges the work of isolated subagents, and /undo takes it back\n\
    /compact summarises the older conversation";

pub enum Action {
    /// The message is for the session.
    Prompt,
    Reply(String),
    /// A reply, and the session that the chat goes on in.
    Move(String, Arc<Session>),
}

pub fn is_command(text: &str) -> bool {
    parse(text).0.starts_with('/')
}

/// Whether a command is acted on during a turn. The others wait for its end.
pub fn is_urgent(text: &str) -> bool {
    matches!(
        parse(text).0,
        "/cancel"
            | "/stop"
            | "/tasks"
            | "/tell"
            | "/allow"
            | "/deny"
            | "/cost"
            | "/agents"
            | "/context"
            | "/help"
            | "/start"
    )
}

fn parse(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(name, rest)| (name, rest.trim()))
}

pub fn run(
    text: &str,
    session: &Session,
    cwd: &Path,
    spending: Option<Spending>,
) -> Result<Action, EngineError> {
    let reply = |text: &str| Action::Reply(text.into());
    Ok(match parse(text) {
        ("", _) => reply("I read only text. /help lists the commands."),
        ("/start" | "/help", _) => reply(HELP),
        ("/permissions", _) => reply("The permission mode cannot be changed from a chat."),
        ("/mcp", _) => reply("MCP servers are managed on the host, with coddy-admin mcp."),
        ("/cancel", _) if session.turns.running().is_none() => reply("No turn is running."),
        ("/cancel", _) => {
            session.turns.cancel();
            reply("")
        }
        ("/context", _) => Action::Reply(context(spending)),
        ("/resume", "") => Action::Reply(recent_sessions(session, cwd)?),
        ("/clear" | "/resume", _) if session.is_busy_chat() => {
            reply("This session still has work running. Wait for it, or end it with /stop all.")
        }
        ("/clear", _) => {
            Action::Move("This is a new session.".into(), session.engine.new_session(cwd)?)
        }
        ("/resume", id) => {
            session.engine.read_only(id).map_or(Ok(()), Err)?;
            let other = session.engine.reopen_session(id)?;
            Action::Move(format!("Resumed: {}", other.title()), other)
        }
        _ => Action::Prompt,
    })
}

fn context(spending: Option<Spending>) -> String {
    let Some(Spending { context_tokens, context_limit, .. }) = spending else {
        return "The context has not been measured yet.".into();
    };
    format!("Context: {} of {} tokens.", count(context_tokens), count(context_limit))
}

fn recent_sessions(session: &Session, cwd: &Path) -> Result<String, EngineError> {
    let query = Query { cwd: Some(cwd.into()), limit: Some(LISTED_SESSIONS), ..Query::default() };
    let rows = session.engine.list_sessions(&query)?.sessions.into_iter().map(|meta| {
        let title = meta.shown_title().unwrap_or_default();
        format!("\n\n{}\n/resume {}", clip(title, 80), meta.id)
    });
    Ok(format!("Recent sessions:{}", rows.collect::<String>()))
}
