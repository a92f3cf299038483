//! What a client that polls is told: how one session stands, and which chats are at work.

use coddy_engine::{Engine, EngineError, Session, Silence};

use super::extensions::{BusyChat, BusyChats, ModelSilence, SessionState};
use super::{auth, options};

const MAX_BUSY_CHATS: usize = 64;

pub fn of(engine: &Engine, id: &str) -> Result<SessionState, EngineError> {
    let bundle = engine.find(id)?;
    let meta = bundle.meta()?;
    let open = engine.find_open(bundle.id());
    let chat = open.as_deref().filter(|open| open.is_chat());
    Ok(SessionState {
        cwd: meta.cwd.to_string_lossy().into(),
        title: meta.shown_title().map(Into::into),
        parent_session_id: bundle.parent().cloned(),
        folder_is_gone: !meta.cwd.is_dir(),
        job_id: meta.scheduler_job_id,
        in_turn: open.as_ref().is_some_and(|open| open.turns.at_work_since().is_some()),
        config_options: chat.and_then(|chat| options::of(chat).ok()).map(|it| it.config_options),
        needs_model: chat.and_then(needs_model),
        silence: open.as_deref().and_then(Silence::longest_in).map(in_seconds),
    })
}

/// A model that was picked in place of the default one is taken to work.
fn needs_model(chat: &Session) -> Option<String> {
    let config = chat.engine.config().ok()?;
    let is_default = chat.settings(&config).model.as_ref() == config.default_model().ok();
    let lack = auth::require_default_model(&config).err().filter(|_| is_default)?;
    Some(lack.message)
}

fn in_seconds(Silence { model, run, so_far, left, pause }: Silence) -> ModelSilence {
    ModelSilence {
        model,
        run,
        seconds: so_far.as_secs(),
        seconds_left: left.map(|left| left.as_secs()),
        retry_in_seconds: left.zip(pause).map(|(left, pause)| (left + pause).as_secs()),
    }
}

/// Those that wait for a person come first.
pub fn busy_chats(engine: &Engine) -> BusyChats {
    let chats = engine.open_sessions().into_iter().filter(|chat| chat.is_busy_chat());
    let mut sessions = Vec::from_iter(chats.map(|chat| BusyChat {
        session_id: chat.id().clone(),
        cwd: chat.opened_in().to_string_lossy().into(),
        asks: !chat.desk.waiting().is_empty(),
    }));
    sessions.sort_by(|a, b| (b.asks, a.session_id.as_str()).cmp(&(a.asks, b.session_id.as_str())));
    sessions.truncate(MAX_BUSY_CHATS);
    BusyChats { sessions }
}
