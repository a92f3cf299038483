//! A command that the person runs in the chat's workspace. The model is told of it afterwards.

use std::sync::Arc;

use coddy_catalog::Tool;
use coddy_config::text::{fenced, tail};
use coddy_config::{Config, Mode};
use coddy_store::{Card, Event, Outcome, Printed, StoreError};
use coddy_tools::shell::Process;
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use super::command_turn;
use crate::session::TurnBody;
use crate::session::tasks::command::STOP_GRACE;
use crate::tools::LiveOutput;
use crate::{EngineError, Result, Session, TurnHandle};

/// Of its output, the end that is stored and that the model gets.
const KEPT_BYTES: usize = 15_000;

/// It takes the place of a turn, so that it can be cancelled. Typing it is the person's consent, so
/// it asks nothing and runs in no sandbox.
pub fn run_shell(chat: &Arc<Session>, line: String) -> Result<TurnHandle> {
    chat.require_chat()?;
    super::files(&chat.engine).require_operator()?;
    let (config, cancel) = (chat.engine.config()?, chat.closing.child_token());
    if line.trim().is_empty() {
        return Err(EngineError::Invalid("name a command, as in !git status".into()));
    }
    if !chat.capabilities_in(Mode::Agent, &config).allows(Tool::RunCommand.name()) {
        let refusal = "this folder's toolset runs no commands; see workspaces in the settings";
        return Err(EngineError::Invalid(refusal.into()));
    }
    let (owner, settings, stop) = (chat.clone(), config.clone(), cancel.clone());
    let run: TurnBody = Box::new(move |_, _| {
        async move {
            let stored = run_on_card(&owner, &line, &settings, &stop).await;
            command_turn::stop_after(stored, &stop)
        }
        .boxed()
    });
    command_turn::start(chat, config, cancel, run)
}

async fn run_on_card(
    chat: &Session,
    line: &str,
    config: &Config,
    cancel: &CancellationToken,
) -> Result<(), StoreError> {
    let (id, shown) = (format!("shell-{}", chat.cursor()), config.secrets.redact(line));
    let card =
        Card { tool: Tool::RunCommand.name().into(), subject: shown.to_string(), location: None };
    chat.record(Event::CallStarted { id: id.clone(), card, asks: false })?;
    let mut live = LiveOutput::new(&chat.feed, &id, &config.secrets);
    let exit = match Process::start(line, chat.workspace().root(), None, config) {
        Ok(mut process) => {
            let exit = cancel.run_until_cancelled(live.follow(&mut process, |_| {})).await;
            process.stop(STOP_GRACE).await;
            exit.unwrap_or_else(|| Err("cancelled".into()))
        }
        Err(error) => Err(error.to_string()),
    };
    let ok = exit.as_ref().is_ok_and(|exit| exit.success());
    let ending = exit.map_or_else(|why| why, |exit| exit.to_string());
    let printed = live.into_printed();
    let kept = tail(&printed.tail, None, KEPT_BYTES);
    let gap = if kept.len() < printed.total_bytes { Printed::GAP } else { "" };
    let output = format!("{gap}{}", kept.trim_end());
    let (command, result) = (fenced(&shown), fenced(&output));
    chat.bundle.leave_note(&format!(
        "The user ran:\n{command}\nIt ended ({ending}), and printed:\n{result}"
    ))?;
    let text = match (ok, output.is_empty()) {
        (true, true) => "[no output]".into(),
        (true, false) => output,
        (false, _) => format!("{output}\n[{ending}]").trim_start().into(),
    };
    chat.record(Event::CallEnded {
        id,
        outcome: Outcome { ok, text, exit: Some(ending), ..Outcome::default() },
    })
}
