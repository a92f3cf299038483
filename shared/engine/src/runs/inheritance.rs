//! What a child has from its parent before its prompt: the conversation, or files.

use std::sync::Arc;

use coddy_store::{Purpose, RunSpec, SessionMeta, tokens_in};

use super::Origin;
use super::plan::Plan;
use crate::session::{ForkPoint, Framing};
use crate::turn::attachments::Attached;

/// Of the child's context, for its attached files.
const FILES_SHARE: u64 = 2;

pub(crate) struct Forked {
    pub point: ForkPoint,
    /// What frames the parent's requests, if the parent's turn asks for the run.
    pub framing: Option<Arc<Framing>>,
}

impl Forked {
    /// A resumed child stays what it was, and keeps the conversation that it started from.
    pub fn of(
        spec: &RunSpec,
        resumes: Option<&SessionMeta>,
        origin: &Origin,
    ) -> Result<Option<Self>, String> {
        let turn = origin.turn.filter(|turn| turn.session.id() == origin.parent.id());
        let framing = turn.and_then(|turn| turn.framing.clone());
        let point = match (resumes.map(|meta| meta.forked_from.clone()), spec.fork) {
            (Some(Some(span)), _) => ForkPoint { span, said: String::new() },
            (_, false) => return Ok(None),
            (Some(None), true) => {
                return Err("cannot resume that run as a fork: it has a conversation of its own; \
                            leave fork out, or start a new subagent"
                    .into());
            }
            // A person has started it, so no request of the chat's comes just before.
            (None, true) if framing.is_none() && spec.purpose == Purpose::Workflow => {
                ForkPoint { span: 0..origin.parent.cursor(), said: String::new() }
            }
            (None, true) => {
                turn.ok_or("only its parent's model can start a fork")?.fork_point.clone()
            }
        };
        Ok(Some(Self { point, framing }))
    }
}

/// Reads the spec's files as the parent, which could as well have quoted them.
pub(super) async fn attach(plan: &Plan, origin: &Origin<'_>) -> Result<Vec<Attached>, String> {
    let refusal = |why| format!("no subagent was started: {why}");
    let call = origin.call.filter(|call| call.turn.session.id() == plan.parent.id());
    let call = call.ok_or_else(|| refusal("only its parent's model can attach files".into()))?;
    let attached = call.batch.attachments.read(&plan.spec.files, call).await.map_err(refusal)?;
    let engine = &plan.parent.engine;
    let model = engine.providers.model(&plan.config, &plan.model).map_err(|error| error.message)?;
    let room = engine.provider_state.context_of(&model) / FILES_SHARE;
    let tokens = tokens_in(attached.iter().map(|file| file.read.outcome.text.len()).sum());
    if tokens > room {
        return Err(refusal(format!(
            "its files take about {tokens} tokens, and the limit is {room}, half the context of \
             {}; attach fewer, or ranges of lines",
            plan.model
        )));
    }
    Ok(attached)
}
