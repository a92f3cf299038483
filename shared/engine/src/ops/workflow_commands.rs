//! `/NAME` and `/workflows`: saved workflows and their runs, without the model.

use std::sync::Arc;

use coddy_admin_api::{WorkflowOrder, workflow_runs_in};
use coddy_catalog::{Scope, Workflow, Workflows, is_valid_name};
use coddy_config::text::fenced;
use coddy_store::Part;

use super::commands::{Effect, first_word};
use super::workflow_order::place;
use crate::turn::guidance;
use crate::{EngineError, Result, Session};

const LISTED_RUNS: usize = 20;

/// The name, description and hint of each that may run. The others are in no menu.
pub(super) fn menu(session: &Session) -> Vec<[String; 3]> {
    let Ok(config) = session.config() else { return Vec::new() };
    if !config.subagents.enable {
        return Vec::new();
    }
    let entry = |workflow: Arc<Workflow>| {
        // The bundled ones say there what their args are.
        let usage = workflow.when_to_use.as_deref().filter(|_| workflow.scope == Scope::Builtin);
        let hint = usage.unwrap_or("args, as JSON or text").to_owned();
        [workflow.name.clone(), workflow.description.clone(), hint]
    };
    Workflows::runnable(&config, session.project().root()).into_iter().map(entry).collect()
}

/// `None` unless `name` is a workflow's. A skill keeps its name, unless it is borrowed.
pub(super) fn by_name(
    session: &Arc<Session>,
    name: &str,
    words: &str,
    attached: &[Part],
) -> Result<Option<Effect>> {
    if !is_valid_name(name) {
        return Ok(None);
    }
    let config = session.engine.config()?;
    let is_skill = || {
        let skills = guidance::load(session, &config).skills;
        skills.iter().any(|skill| !skill.is_borrowed && skill.name.eq_ignore_ascii_case(name))
    };
    if Workflows::load(&config, session.project().root()).get(name).is_none() || is_skill() {
        return Ok(None);
    }
    let more = attached.iter().map(as_word).collect::<Result<Vec<_>>>()?;
    let words = [words].into_iter().chain(more).filter(|it| !it.is_empty());
    let words = Vec::from_iter(words).join(" ");
    start(session, WorkflowOrder { name: Some(name.into()), ..with_args(&words) }).map(Some)
}

/// An editor cuts a line into parts at each file that it mentions. A script gets that file's path.
fn as_word(part: &Part) -> Result<&str> {
    match part {
        Part::Text(text) => Ok(text.trim()),
        Part::Attachment { uri, .. } if uri.starts_with("file://") => Ok(&uri["file://".len()..]),
        Part::Attachment { .. } | Part::Image(_) => Err(EngineError::Invalid(
            "a workflow takes only text or JSON; save the attachment, and give its path".into(),
        )),
    }
}

pub(super) fn workflows(session: &Arc<Session>, words: &str) -> Result<Effect> {
    let (verb, rest) = first_word(words);
    let (which, args) = first_word(rest);
    let order = match (verb.to_ascii_lowercase().as_str(), which) {
        ("" | "list", "") => return Ok(Effect::answer(list(session)?)),
        ("run", name) if !name.is_empty() => {
            WorkflowOrder { name: Some(name.into()), ..with_args(args) }
        }
        ("resume", "") => {
            let latest = workflow_runs_in(&session.bundle).into_iter().next();
            let none = "this chat has run no workflow; `coddy run --resume` goes on with another's";
            let latest = latest.ok_or_else(|| EngineError::Invalid(none.into()))?;
            WorkflowOrder { resume: Some(latest.id), ..WorkflowOrder::default() }
        }
        ("resume", id) => WorkflowOrder { resume: Some(id.into()), ..with_args(args) },
        _ => {
            let usage = "write /workflows, /workflows run NAME [ARGS] or /workflows resume [bg_N]";
            return Err(EngineError::Invalid(usage.into()));
        }
    };
    start(session, order)
}

fn start(session: &Arc<Session>, order: WorkflowOrder) -> Result<Effect> {
    Ok(Effect::Turn(place(session, order, None)?))
}

fn with_args(words: &str) -> WorkflowOrder {
    WorkflowOrder { args: (!words.is_empty()).then(|| words.into()), ..WorkflowOrder::default() }
}

fn list(session: &Session) -> Result<String> {
    let all = Workflows::load(&*session.engine.config()?, session.project().root());
    let lines = all.with_trust().map(|(workflow, is_trusted)| {
        let about = if is_trusted { workflow.description.as_str() } else { "(needs approval)" };
        format!("/{}  {about}", workflow.name)
    });
    let mut text = format!("Saved workflows:\n{}", fenced(&Vec::from_iter(lines).join("\n")));
    let runs = workflow_runs_in(&session.bundle);
    if !runs.is_empty() {
        let lines = Vec::from_iter(runs.iter().take(LISTED_RUNS).map(|run| run.task.line()));
        text += &format!(
            "\nThe latest runs of this chat, which `/workflows resume bg_N` goes on with:\n{}",
            fenced(&lines.join("\n"))
        );
    }
    Ok(text)
}
