//! A prompt that is sent during a turn. It joins that turn at its next step, or else runs after it.

use std::sync::Arc;

use coddy_catalog::{HookEvent, Hooks};
use coddy_config::Config;
use coddy_store::{Event, Input, Sender, Stop};
use serde_json::json;

use crate::hooks::{Site, Subject};
use crate::session::{Cause, PlaceInLine, in_place_of_turn, start_turn};
use crate::turn::{guidance, mcp_input};
use crate::{EngineError, Result, Session, Settings, TurnEnd, TurnHandle};

const KEPT: &str =
    "The turn ended before the model read your message. It gets that with your next one.";

/// `None` if no turn is at work. The handle ends with the turn that reads the prompt.
pub(super) fn join(chat: &Arc<Session>, input: &Input) -> Result<Option<TurnHandle>> {
    // A script's limits and schema are for its own prompt alone.
    if chat.meter().is_some() {
        return Ok(None);
    }
    let config = chat.config()?;
    let is_screened = Hooks::load(&config, chat.opened_in()).has(HookEvent::UserPromptSubmit);
    let needs_own_turn = mcp_input::needs_server(input, chat, &config);
    let settings = chat.settings(&config);
    let Some(found) = chat.turns.turn_to_join(&settings, is_screened || needs_own_turn) else {
        return Ok(None);
    };
    let place = chat.turns.line_up()?;
    let prompt = Prompt {
        chat: chat.clone(),
        input: input.clone(),
        config,
        settings,
        needs_own_turn,
        place,
    };
    let owner = chat.clone();
    Ok(Some(in_place_of_turn(chat, async move {
        let stop = Box::pin(prompt.see_through(found)).await.unwrap_or_else(|stop| stop);
        TurnEnd { stop, cursor: owner.cursor() }
    })))
}

struct Prompt {
    chat: Arc<Session>,
    input: Input,
    config: Arc<Config>,
    /// As they were when it was sent.
    settings: Settings,
    /// Only the start of a turn fetches what it names from an MCP server.
    needs_own_turn: bool,
    place: PlaceInLine,
}

impl Prompt {
    /// It stays out of a turn that is not alike, or `/plan …` would run with that turn's powers.
    async fn see_through(self, (mut turn, mut is_alike): (TurnHandle, bool)) -> Result<Stop, Stop> {
        self.place.reach_front().await;
        while self.needs_own_turn || !(is_alike && turn.comes_to_listen().await) {
            if is_cut_off(&turn.clone().ended().await.stop) {
                break;
            }
            if let Some(next) = self.chat.turns.turn_to_join(&self.settings, false) {
                (turn, is_alike) = next;
                continue;
            }
            match start_turn(&self.chat, Cause::Input(self.input.clone())) {
                Ok(own) => {
                    drop(self.place);
                    return Ok(own.ended().await.stop);
                }
                Err(EngineError::Busy(_)) => {}
                // In the mail it is safe, and the next attempt gives the error.
                Err(_) => break,
            }
        }
        let Self { chat, mut input, config, place, .. } = self;
        admit(&chat, &mut input, &config).map_err(failure)?;
        let words = Vec::from_iter(input.texts()).join("\n");
        let context = screen(&chat, &words, &config).await.map_err(Stop::Rejected)?;
        let posted = chat.turns.post_prompt(&chat, context.into_iter().chain([input]), place);
        let posted = posted.map_err(failure)?;
        let stop = await_reading(&chat, turn, posted).await.unwrap_or_else(failure);
        if is_cut_off(&stop) && !chat.turns.has_read_since(posted) {
            chat.record(Event::Notice(KEPT.into()))?;
        }
        Ok(stop)
    }
}

/// A turn can end with a prompt unread, as at its last allowed request. Then another reads it.
async fn await_reading(chat: &Arc<Session>, mut turn: TurnHandle, posted: u64) -> Result<Stop> {
    loop {
        let stop = turn.clone().ended().await.stop;
        if is_cut_off(&stop) || chat.turns.has_read_since(posted) {
            return Ok(stop);
        }
        match start_turn(chat, Cause::Mail) {
            Ok(own) => {
                chat.turns.attend();
                return Ok(own.ended().await.stop);
            }
            Err(EngineError::Busy(_)) => turn = chat.turns.attend().unwrap_or(turn),
            Err(error) => return Err(error),
        }
    }
}

/// After such an end nothing starts by itself.
fn is_cut_off(stop: &Stop) -> bool {
    matches!(stop, Stop::Cancelled | Stop::Interrupted) || stop.error().is_some()
}

fn failure(error: EngineError) -> Stop {
    Stop::Failed(error.to_string())
}

/// What a turn does to its own prompt, for words of the person that start none.
pub(super) fn admit(chat: &Session, input: &mut Input, config: &Config) -> Result<()> {
    let (rules, mentions) = (guidance::load_rules(chat, config), guidance::load(chat, config));
    for notice in guidance::admit_input(input, chat, &rules, Some(&mentions), config) {
        chat.tell_once(&notice)?;
    }
    Ok(())
}

/// Such words are a prompt like any other to a hook. Returns the context that hooks add.
pub(super) async fn screen(
    chat: &Arc<Session>,
    words: &str,
    config: &Arc<Config>,
) -> Result<Option<Input>, String> {
    let (hooks, cancel) = (Hooks::load(config, chat.opened_in()), chat.closing.child_token());
    let site = Site { session: chat, config, hooks: &hooks, cancel: &cancel };
    let fields = || json!({"prompt": words});
    let ruling = site.fire(HookEvent::UserPromptSubmit, Subject::Any, fields).await;
    if let Some(reason) = ruling.veto() {
        return Err(format!("prompt blocked by hook: {reason}"));
    }
    let context = ruling.context;
    Ok((!context.is_empty()).then(|| Input::text(Sender::Runtime, context.join("\n\n"))))
}
