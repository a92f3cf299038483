//! `workflow()`: finds the script that another names, if it may run.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use coddy_catalog::{Tool, Workflow, Workflows};
use coddy_config::ProjectTrust;
use coddy_script::WorkflowRef;
use coddy_store::{Card, Event, Outcome, StepKeys, StepResult, WorkflowSpec};
use serde_json::{Value, json};

use super::driver::Shared;
use super::launch;
use super::steps::StepError;
use crate::permission::Need;
use crate::turn::{Call, scripted};

const MAX_SCRIPTS: usize = 100;

/// Each is looked up, and asked about, once in a run. Its steps are stored, and it is not, so a
/// resume runs it as it is then.
#[derive(Default)]
pub(super) struct Nested(tokio::sync::Mutex<HashMap<String, Result<Value, String>>>);

impl Nested {
    pub async fn load(
        &self,
        wanted: WorkflowRef,
        call: &Call<'_>,
        shared: &Shared<'_>,
    ) -> Result<Value, StepError> {
        let (mut known, key) = (self.0.lock().await, format!("{wanted:?}"));
        let turn = call.turn;
        // A script may try a name and do without. Any other failure needs the user, and `pipeline`
        // would turn an exception into as many nulls as it has items.
        let failure = |why| match &wanted {
            WorkflowRef::Name(name) if !launch::is_saved(name, &turn.session, &turn.config) => {
                StepError::Throw(why)
            }
            _ => StepError::Halt(why),
        };
        if let Some(found) = known.get(&key) {
            return found.clone().map_err(failure);
        }
        if known.len() == MAX_SCRIPTS {
            let why = format!("a workflow may call {MAX_SCRIPTS} different others, and no more");
            return Err(StepError::Halt(why));
        }
        let found = with_card(&wanted, call, shared).await.map(
            |(name, source)| json!({"name": name, "source": turn.config.secrets.redact(&source)}),
        );
        known.insert(key, found.clone());
        found.map_err(failure)
    }
}

async fn with_card(
    wanted: &WorkflowRef,
    call: &Call<'_>,
    shared: &Shared<'_>,
) -> Result<(String, String), String> {
    let (session, id) = (&call.turn.session, call.id.to_owned());
    let (WorkflowRef::Name(written) | WorkflowRef::Path(written)) = wanted;
    let subject = call.turn.config.secrets.redact(written).into_owned();
    let card = Card { tool: Tool::RunWorkflow.name().into(), subject, location: None };
    session.record(Event::CallStarted { id: id.clone(), card: card.clone(), asks: false })?;
    let found = match wanted {
        WorkflowRef::Name(name) => by_name(name, &card, call).await,
        WorkflowRef::Path(path) => at_path(path, &card, call, shared).await,
    };
    let outcome = found.as_ref().map_or_else(Outcome::failure, |_| Outcome::success("Loaded."));
    session.record(Event::CallEnded { id, outcome })?;
    found.map_err(|why| format!("cannot run {}: {why}", card.subject))
}

async fn by_name(name: &str, card: &Card, call: &Call<'_>) -> Result<(String, String), String> {
    let (name, source) = launch::saved(name, &call.turn.session, &call.turn.config)?;
    permit_saved(&name, card, call).await?;
    Ok((name, source))
}

/// It needs no yes of its own, but a rule or a hook on it holds as for a model's call.
async fn permit_saved(name: &str, card: &Card, call: &Call<'_>) -> Result<(), String> {
    let (card, arguments) = (Card { subject: name.into(), ..card.clone() }, json!({"name": name}));
    scripted::permit(call, Tool::RunWorkflow, &card, Need::Nothing, arguments.to_string()).await?;
    Ok(())
}

async fn at_path(
    written: &str,
    card: &Card,
    call: &Call<'_>,
    shared: &Shared<'_>,
) -> Result<(String, String), String> {
    let (config, project) = (&call.turn.config, call.turn.session.project());
    let path = scripted::permit_read(call, written).await?;
    let source = read(&path)?;
    let saved = Workflows::load(config, project.root());
    if let Some(found) = saved.with_source(&source) {
        let approved = saved.approve(found).map_err(|refusal| refusal.to_string())?;
        permit_saved(&approved.name, card, call).await?;
        return Ok((approved.name.clone(), source));
    }
    let folders = [".coddy/workflows", ".claude/workflows"].map(|it| project.root().join(it));
    if config.subagents.project_trust == ProjectTrust::Deny
        && folders.iter().any(|folder| path.starts_with(folder))
    {
        return Err("it is a project's workflow, and subagents.project_trust is deny".into());
    }
    let name = launch::plain_name(&path.file_name().unwrap_or_default().to_string_lossy());
    let source = config.secrets.redact(&source).into_owned();
    // A yes to these very bytes is stored as a step, so that a resume does not ask again.
    let key = StepKeys::default().next(json!({"allowed": source}));
    if shared.journal.lock().take_earlier(&key).is_none() {
        let meta = launch::check(&name, &source).await?;
        let spec =
            WorkflowSpec { name: name.clone(), source: source.clone(), ..Default::default() };
        let proposal = launch::proposal(&spec, &meta, config);
        let arguments = json!({"script": source}).to_string();
        let need = Need::Workflow(&proposal);
        scripted::permit(call, Tool::RunWorkflow, card, need, arguments).await?;
        shared.journal.lock().end(&key, StepResult { value: true.into(), agent: None })?;
    }
    Ok((name, source))
}

fn read(path: &Path) -> Result<String, String> {
    let (mut source, limit) = (String::new(), Workflow::MAX_FILE_BYTES);
    let file = std::fs::File::open(path);
    let length = file.and_then(|file| file.take(limit + 1).read_to_string(&mut source));
    if length.map_err(|error| error.to_string())? as u64 > limit {
        return Err(format!("it is larger than {} KiB, the limit for a script", limit >> 10));
    }
    Ok(source)
}
