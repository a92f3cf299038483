//! The permission requests that wait anywhere in this process, and their answers.

use std::sync::Arc;

use coddy_admin_api::{Failure, require_operator};
use coddy_config::text::clip;
use coddy_store::{Choice, PermissionRequest, SessionId};
use jiff::Timestamp;

use crate::{Answer, Engine, Result, Session};

pub struct Waiting {
    /// Where it is shown.
    pub chat: Arc<Session>,
    pub prompt: PermissionRequest,
    pub since: Timestamp,
}

impl Waiting {
    /// The session whose call waits.
    pub fn asker(&self) -> &SessionId {
        self.prompt.asker.as_ref().map_or(self.chat.id(), |child| &child.session)
    }
}

/// By chat, and within one the oldest first.
pub fn waiting(engine: &Engine) -> Vec<Waiting> {
    let mut all = Vec::new();
    for chat in engine.open_sessions().into_iter().filter(|chat| chat.is_chat()) {
        for prompt in chat.desk.waiting() {
            if let Some(since) = chat.desk.waiting_since(&prompt.id) {
                all.push(Waiting { chat: chat.clone(), prompt, since });
            }
        }
    }
    all.sort_by(|one, other| one.chat.id().cmp(other.chat.id()));
    all
}

/// Every surface answers through this. The first answer wins, and a later one gets false.
pub fn answer(chat: &Session, id: &str, answer: Answer) -> bool {
    chat.desk.answer(id, answer)
}

/// For a caller that only names the request, and the chat that shows it or the child that asks.
/// A choice that was not offered is refused, and leaves the request waiting.
pub fn find_and_answer(engine: &Engine, session: &str, id: &str, given: Answer) -> Result<Waiting> {
    let mut all = waiting(engine);
    all.retain(|each| each.chat.id().as_str() == session || each.asker().as_str() == session);
    if all.is_empty()
        && let Some(read_only) = engine.read_only(session)
    {
        return Err(read_only);
    }
    if let Some(found) = all.into_iter().find(|each| each.prompt.id == id) {
        if let Answer::Chosen(choice) = &given {
            let offered = Vec::from_iter(found.prompt.choices.iter().map(Choice::id));
            if !offered.contains(&choice.as_str()) {
                let problem = format!("give one optionId of {}", offered.join(", "));
                return Err(Failure::Usage.because(problem).into());
            }
            if choice != Choice::Reject.id() {
                require_operator(engine.config_source().env())?;
            }
        }
        if answer(&found.chat, id, given) {
            return Ok(found);
        }
    }
    let (id, session) = (clip(id, 120), clip(session, 60));
    let problem = format!(
        "no permission request {id} waits in session {session}, so nothing was answered; someone \
         else may have answered it"
    );
    Err(Failure::NotFound.because(problem).into())
}
