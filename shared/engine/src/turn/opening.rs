//! What a child is told before its prompt, and the wait for a sibling that is told the same.

use std::hash::{DefaultHasher, Hash, Hasher};

use coddy_store::{Event, Input, Message, Part, Sender, Stop};
use coddy_tools::wait_in_line;

use super::attachments::{Attached, FileRead};
use super::{Turn, fork, framing, guidance};
use crate::session::Conversation;
use crate::session::tasks::news::FROM_CODDY;
use crate::session::warming::Warmer;

/// No provider caches less, and less is not worth a wait.
const MIN_COLD_TOKENS: u64 = 1_024;

const ATTACHED: &str = "Files for your task, as read gives them.";
/// A child that goes on in its copy may have changed them there.
const ATTACHED_FROM_OUTSIDE: &str = "Files from your parent's folder. Your copy may differ.";

/// The first message of a new session, which its siblings may open with too.
#[derive(Default)]
pub(super) struct Shared {
    digest: u64,
    tokens: u64,
}

/// Records a fork's role and the attached files, with what siblings share in a message of its own.
pub(super) async fn record(
    turn: &mut Turn,
    conversation: &mut Conversation,
) -> Result<Option<Shared>, Stop> {
    let is_new = conversation.history().turns == 0;
    let mut introduction = Vec::new();
    if is_new && turn.profile.fork.is_some() {
        // It is told what it may call.
        framing::gather_mcp_tools(turn).await?;
        framing::equip(turn);
        introduction = fork::introduction(turn).await;
    }
    if !turn.profile.attached.is_empty() {
        // So that the files bring no instructions that it has already.
        turn.session.notes.restore(conversation.history());
    }
    let is_back_in_copy = !is_new && turn.session.copy().is_some();
    let heading = if is_back_in_copy { ATTACHED_FROM_OUTSIDE } else { ATTACHED };
    let (shared, own): (Vec<_>, Vec<_>) =
        turn.profile.attached.iter().partition(|file| file.is_shared && is_new);
    let mut first = Shared::default();
    if let Some(input) = message(turn, introduction, heading, &shared)? {
        let mut hasher = DefaultHasher::new();
        input.parts.hash(&mut hasher);
        first =
            Shared { digest: hasher.finish(), tokens: Message::User(input.parts.clone()).tokens() };
        turn.session.record(Event::Input(Input { is_shared: true, ..input }))?;
    }
    if let Some(input) = message(turn, Vec::new(), heading, &own)? {
        turn.session.record(Event::Input(input))?;
    }
    Ok(is_new.then_some(first))
}

fn message(
    turn: &Turn,
    mut texts: Vec<String>,
    heading: &str,
    files: &[&Attached],
) -> Result<Option<Input>, Stop> {
    if !files.is_empty() {
        texts.push(heading.into());
    }
    if texts.is_empty() {
        return Ok(None);
    }
    let parts = texts.iter().map(|text| Part::Text(format!("{FROM_CODDY} {text}")));
    let mut input = Input::new(Sender::Runtime, parts.collect());
    for FileRead { name, path, outcome } in files.iter().map(|file| &*file.read) {
        let mut outcome = outcome.clone();
        if let Some(path) = path {
            guidance::add_to_result(turn, path, &mut outcome)?;
        }
        input.parts.push(Part::Attachment { uri: name.clone(), text: outcome.text });
        input.parts.extend(outcome.image.map(Part::Image));
        input.seen.extend(outcome.seen.map(|seen| *seen));
        input.guidance.extend(outcome.guidance);
    }
    input.redact(&turn.config.secrets);
    Ok(Some(input))
}

/// Before a child's first request: lets a sibling that is sending the same start have it cached
/// first. What no sibling is sending, this turn warms for them.
pub(super) async fn wait_for_cache(
    turn: &Turn,
    first: Shared,
    conversation: &Conversation,
) -> Result<Option<Warmer>, Stop> {
    let Some(watcher) = turn.profile.watcher.as_ref() else { return Ok(None) };
    if !turn.model.prices_cache_reads() {
        return Ok(None);
    }
    let (framing, inherited) = (conversation.framing()?, turn.session.feed.inherited());
    let mut hasher = DefaultHasher::new();
    (&framing.model.model, &framing.reasoning, &framing.system).hash(&mut hasher);
    framing.tools.iter().for_each(|tool| tool.name.hash(&mut hasher));
    let (mut prefixes, frame) = (Vec::new(), hasher.finish());
    let mut cold_tokens = if fork::is_cached(turn) { 0 } else { conversation.opening_tokens() };
    if cold_tokens >= MIN_COLD_TOKENS {
        prefixes.push(frame);
        cold_tokens = 0;
    }
    let has_cold_history = !inherited.is_empty() && !fork::is_cached(turn);
    if has_cold_history || (first.tokens > 0 && cold_tokens + first.tokens >= MIN_COLD_TOKENS) {
        (inherited, first.digest).hash(&mut hasher);
        prefixes.push(hasher.finish());
    }
    watcher.requested(0);
    let _paused = turn.session.pause_clocks();
    let warming = turn.session.engine.provider_state.warming.enter(&prefixes);
    wait_in_line(&turn.cancel, warming).await.map(Some).ok_or(Stop::Cancelled)
}
