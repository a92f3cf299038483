//! From what someone asks for to a script that compiles, with its arguments and its budget.

use std::sync::Arc;

use coddy_catalog::{NotApproved, Workflows};
use coddy_config::Config;
use coddy_config::text::clip;
use coddy_script::Meta;
use coddy_store::{PlannedPhase, SessionId, WorkflowProposal, WorkflowSpec};
use serde_json::Value;

use super::redact;
use crate::Session;
use crate::runs::resume::session_named;
use crate::session::tasks::TaskView;

const MAX_NAME_CHARS: usize = 50;

pub(crate) enum Script {
    Source(String),
    /// A saved or bundled one.
    Named(String),
    /// As a client has read it.
    File {
        path: String,
        source: String,
    },
}

/// What is left out of a resume stays as it was, but a saved script is read again.
#[derive(Default)]
pub(crate) struct Wish {
    pub script: Option<Script>,
    pub args: Option<Value>,
    pub budget: Option<u64>,
    pub background: bool,
    /// The run's session, or a task of it.
    pub resume: Option<String>,
    /// A refusal is worded for someone who can approve.
    pub is_persons: bool,
}

pub(crate) struct Launch {
    pub spec: WorkflowSpec,
    pub meta: Meta,
    pub background: bool,
    pub resumes: Option<SessionId>,
    /// The run that it resumes was allowed with this very script, arguments and budget.
    pub is_unchanged: bool,
    /// What a person should know of the choice of script.
    pub remarks: Vec<String>,
}

impl Launch {
    /// Nothing runs yet but the script's `meta`.
    pub async fn prepare(wish: Wish, chat: &Arc<Session>) -> Result<Self, String> {
        let config = chat.config()?;
        let earlier = wish.resume.map(|name| {
            last_run(chat, &name).map_err(|why| format!("cannot resume {}: {why}", clip(&name, 60)))
        });
        let (resumes, earlier) = earlier.transpose()?.unzip();
        let mut remarks = Vec::new();
        let mut spec = match (wish.script, &earlier) {
            (Some(Script::Source(source)), _) => WorkflowSpec { source, ..Default::default() },
            (Some(Script::File { path, source }), _) => {
                let name = plain_name(path.rsplit(['/', '\\']).next().unwrap_or_default());
                WorkflowSpec { name, source, file: Some(path), ..Default::default() }
            }
            (Some(Script::Named(name)), _) => {
                let all = Workflows::load(&config, chat.project().root());
                remarks.extend(about_passed_over(&name, &all));
                saved_among(&all, &name, wish.is_persons)?
            }
            (None, Some(earlier)) => {
                let all = earlier.is_saved.then(|| Workflows::load(&config, chat.project().root()));
                match all.filter(|all| all.get(&earlier.name).is_some()) {
                    Some(all) => saved_among(&all, &earlier.name, wish.is_persons)?,
                    None => earlier.clone(),
                }
            }
            (None, None) => return Err("give script, name or resume".into()),
        };
        config.secrets.redact_in_place(&mut spec.source);
        let meta =
            check(if spec.name.is_empty() { "script" } else { &spec.name }, &spec.source).await?;
        if spec.name.is_empty() || spec.file.is_some() {
            spec.name = plain_name(&meta.name);
        }
        spec.args = wish.args.or_else(|| earlier.as_ref()?.args.clone());
        spec.args.iter_mut().for_each(|args| redact(args, &config.secrets));
        spec.budget = wish.budget.or_else(|| earlier.as_ref()?.budget);
        if earlier.as_ref().is_some_and(|earlier| earlier.source != spec.source) {
            remarks.push("The script has changed. Steps that it still asks for are kept.".into());
        }
        let is_unchanged = earlier.is_some_and(|earlier| {
            (&earlier.source, &earlier.args, earlier.budget)
                == (&spec.source, &spec.args, spec.budget)
        });
        Ok(Self { spec, meta, background: wish.background, resumes, is_unchanged, remarks })
    }

    /// What a person is shown before it runs.
    pub fn proposal(&self, config: &Config) -> WorkflowProposal {
        let is_resumed = self.resumes.is_some();
        WorkflowProposal { is_resumed, ..proposal(&self.spec, &self.meta, config) }
    }
}

pub(super) fn proposal(spec: &WorkflowSpec, meta: &Meta, config: &Config) -> WorkflowProposal {
    let phases = meta.phases.iter();
    WorkflowProposal {
        name: spec.name.clone(),
        description: meta.description.clone(),
        phases: phases
            .map(|it| PlannedPhase { title: it.title.clone(), detail: it.detail.clone() })
            .collect(),
        source: spec.source.clone(),
        args: spec.args.as_ref().map(Value::to_string),
        budget: spec.budget,
        max_agents: config.workflows.max_agents,
        is_resumed: false,
    }
}

/// The name and the source of a saved or bundled workflow that may run.
pub(super) fn saved(
    name: &str,
    session: &Session,
    config: &Config,
) -> Result<(String, String), String> {
    let spec = saved_among(&Workflows::load(config, session.project().root()), name, false)?;
    Ok((spec.name, spec.source))
}

fn saved_among(all: &Workflows, name: &str, is_persons: bool) -> Result<WorkflowSpec, String> {
    let found = all.get(bare(name)).ok_or_else(|| all.unknown(name))?;
    let worded = if is_persons { NotApproved::to_person } else { NotApproved::to_string };
    let approved = all.approve(found).map_err(|refusal| worded(&refusal))?;
    let (name, source) = (approved.name.clone(), approved.source.clone());
    Ok(WorkflowSpec { name, source, is_saved: true, ..Default::default() })
}

fn about_passed_over(name: &str, all: &Workflows) -> Option<String> {
    let name = &all.waiting_to_replace(all.get(name)?)?.name;
    let command = all.approvals.command(name);
    Some(format!("The project's own {name} is not used until you approve it: `{command}`"))
}

pub(super) fn is_saved(name: &str, session: &Session, config: &Config) -> bool {
    Workflows::load(config, session.project().root()).get(bare(name)).is_some()
}

fn bare(name: &str) -> &str {
    name.trim().trim_start_matches('/')
}

pub(super) async fn check(name: &str, source: &str) -> Result<Meta, String> {
    let (name, source) = (name.to_owned(), source.to_owned());
    let checking = tokio::task::spawn_blocking(move || coddy_script::check(&name, &source));
    checking.await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
}

/// It stands in labels and titles.
pub(super) fn plain_name(name: &str) -> String {
    let plain = |c: char| if c.is_alphanumeric() || "_.".contains(c) { c } else { '-' };
    name.trim().chars().take(MAX_NAME_CHARS).map(plain).collect()
}

fn last_run(chat: &Arc<Session>, name: &str) -> Result<(SessionId, WorkflowSpec), String> {
    let id = session_named(chat, name)?;
    let mut runs = TaskView::of(chat).list();
    runs.retain(|task| task.is_run_of(&id));
    if let Some(task) = runs.iter().find(|task| task.status.is_unfinished()) {
        return Err(format!("it is still running as {}; wait for it, or stop it first", task.id));
    }
    let tasks = chat.bundle.tasks();
    let spec = runs.iter().rev().find_map(|task| tasks.run(task.id).spec()?.workflow);
    Ok((id, spec.ok_or("it is not a workflow of this session")?))
}
