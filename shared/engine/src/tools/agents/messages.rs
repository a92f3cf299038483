//! `send_message`. A sender reaches its parent, its descendants, and those in its workspace that
//! can do no more than it can: a message must not borrow another session's powers.

use std::sync::Arc;

use coddy_catalog::Capabilities;
use coddy_config::PermissionMode;
use coddy_store::{Grant, Input, Outcome, Purpose, Queued, RunSpec, Sender, SessionId};
use coddy_tools::lenient;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{addressee, neighbours};
use crate::Session;
use crate::runs::{self, Origin, check_size, plan};
use crate::session::tasks::news::FROM_AGENT;
use crate::session::tasks::report;
use crate::session::{Idle, wake};
use crate::tools::Unasked;
use crate::turn::{Call, Turn};

/// Message an agent, or "parent". An ended subagent is resumed.
#[derive(Deserialize, JsonSchema)]
pub struct SendMessage {
    /// Session or task id
    #[schemars(extend("aliases" = super::ID_ALIASES))]
    id: String,
    message: String,
    /// At its next step, or when it is done
    #[serde(default, deserialize_with = "lenient::text")]
    #[schemars(extend("enum" = ["steer", "followUp"]))]
    behavior: Option<String>,
    /// Ask your parent, and pause until it answers
    #[serde(default, deserialize_with = "lenient::flag")]
    wait: Option<bool>,
}

impl Unasked for SendMessage {
    const SUBJECT: &str = "id";

    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        let id = &addressee(&self.id, &call.turn.session)?;
        check_size("message", &self.message)?;
        let answer = match self.wait {
            Some(true) => ask(id, &self.message, call.turn)?.into(),
            _ => send(id, self, call).await?,
        };
        Ok(Outcome::success(answer))
    }
}

/// The question is no mail: it becomes the report of a run that ends as `needs_input`.
fn ask(id: &SessionId, question: &str, turn: &Turn) -> Result<&'static str, String> {
    let Some(run) = turn.session.run().filter(|run| run.parent.id() == id) else {
        return Err("wait is for a subagent's question to its parent, so nothing was sent; leave \
                    it out, or wait for an ended subagent's reply with spawn_agent and resume"
            .into());
    };
    if run.purpose != Purpose::Delegated {
        return Err("no agent started this run, so nobody can answer; decide for yourself, or \
                    put the question into your report"
            .into());
    }
    let question = turn.config.secrets.redact(question.trim());
    let asked = &mut *turn.session.notes.question.lock();
    *asked = Some(match asked.take() {
        Some(earlier) => format!("{earlier}\n\n{question}"),
        None => question.into_owned(),
    });
    Ok("The answer comes as a message.")
}

pub(super) fn sender(session: &Session) -> Sender {
    let name = session.run().map_or_else(|| session.title(), |run| run.definition.name.clone());
    Sender::Agent { name, session: session.id().clone() }
}

pub(super) fn marked(sender: &Sender, text: &str) -> String {
    match sender {
        Sender::Agent { name, session } => format!("{FROM_AGENT} {name:?} ({session})]\n{text}"),
        _ => text.to_owned(),
    }
}

async fn send(id: &SessionId, message: SendMessage, call: &Call<'_>) -> Result<String, String> {
    let turn = call.turn;
    let is_follow_up =
        match message.behavior.map(|word| word.to_lowercase().replace('_', "")).as_deref() {
            None | Some("steer") => false,
            Some("followup") => true,
            _ => return Err("behavior is either steer or followUp".into()),
        };
    let (caller, from) = (&turn.session, sender(&turn.session));
    let words = turn.config.secrets.redact(&message.message);
    // Going up, a message meets wider powers, so like a report it cannot pose as anything else.
    let goes_up = caller.run().is_some_and(|run| run.parent.id() == id);
    let text = marked(&from, &if goes_up { report::cdata(&words).into() } else { words });
    if let Some(target) = neighbours(caller).into_iter().find(|other| other.id() == id) {
        let queued = Queued { input: Input::text(from.clone(), &text), is_follow_up };
        if let Some(delivered) = deliver(&target, queued, turn).await? {
            return Ok(delivered);
        }
    }
    let idle =
        neighbours(caller).into_iter().find_map(|parent| Some((parent.roster.idle(id)?, parent)));
    let idle = idle.filter(|(Idle { terms, .. }, parent)| {
        let grants = parent.grants_of_child(terms);
        let capabilities = terms.capabilities.following(parent.root().permission_mode());
        is_no_wider(&capabilities, &grants, turn) && plan::still_hold(terms, parent)
    });
    let own = Origin::of_call(call);
    let (spec, origin) = match idle {
        Some((Idle { terms, next }, parent)) => {
            let call_id = own.call_id.filter(|_| parent.id() == caller.id());
            (next, Origin { parent, call_id, terms: Some(terms), ..own })
        }
        None if caller.bundle.child(id.clone()).exists() => (RunSpec::default(), own),
        None => {
            return Err(format!(
                "{id} is not active in this workspace, and only its parent can resume a stopped \
                 agent; check_agents lists those that can be reached"
            ));
        }
    };
    let (resume, sender) = (Some(id.to_string()), Some(from));
    let spec = RunSpec { resume, sender, prompt: text, background: true, ..spec };
    Ok(runs::start(spec, origin).await?.answer(call.batch).await.text)
}

/// `None` when the target is a child whose run ended before it could take the message.
async fn deliver(
    target: &Arc<Session>,
    message: Queued,
    turn: &Turn,
) -> Result<Option<String>, String> {
    let (caller, id) = (&turn.session, target.id());
    let own_run = caller.run().filter(|run| run.parent.id() == id);
    if id == caller.id() {
        return Err("a session cannot message itself".into());
    }
    let is_narrow = is_no_wider(&target.capabilities(&turn.config), &target.grants(), turn);
    if own_run.is_none() && !is_narrow && !is_descendant(id, turn) {
        return Err(format!(
            "{id} can do more than this session can, so it takes no messages from it"
        ));
    }
    let when = if message.is_follow_up {
        "when it has finished what it is doing"
    } else {
        "at its next step"
    };
    if target.turns.post(target, message, target.run().is_none())? {
        return Ok(Some(format!("Sent. {id} reads it {when}.")));
    }
    match target.run() {
        Some(run) if run.watcher.has_requested() && own_run.is_none() => {
            turn.cancel.run_until_cancelled(run.task.finished()).await.ok_or("cancelled")?;
            Ok(None)
        }
        Some(_) => Err(format!("{id} is queued or ending, so it takes no messages now")),
        None if target.can_wake()
            && own_run.is_none_or(|run| run.task.record().notify_on_finish) =>
        {
            wake(target);
            Ok(Some(format!("Sent. It starts a turn in {id}.")))
        }
        None => Ok(Some(format!("Sent. {id} is idle, and reads it in its next turn."))),
    }
}

pub(super) fn is_descendant(id: &SessionId, turn: &Turn) -> bool {
    turn.session.tasks.find_child(id).is_some() || turn.session.bundle.find(id).is_some()
}

/// Whether a session with those capabilities and grants can do no more than the caller.
pub(super) fn is_no_wider(capabilities: &Capabilities, grants: &[Grant], turn: &Turn) -> bool {
    let (own, own_grants) = (turn.capabilities(&turn.config), turn.session.grants());
    let is_ours = |grant: &Grant| {
        let is_for_copies = *grant == Grant::SandboxedCopies;
        let needless = if is_for_copies { PermissionMode::Sandbox } else { PermissionMode::Bypass };
        // It is the chat's, whichever of its sessions spawns.
        matches!(grant, Grant::Runner { .. })
            || own.permission_mode() >= needless
            || own_grants.contains(grant)
    };
    capabilities.is_within(&own) && grants.iter().all(is_ours)
}
