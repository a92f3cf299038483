//! The `run_workflow` tool.

use coddy_catalog::Tool;
use coddy_store::{Card, Outcome, WorkflowProposal};
use coddy_tools::{invalid_arguments, lenient};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{BuiltIn, Named, Prepared};
use crate::permission::Need;
use crate::runs::Origin;
use crate::turn::{Action, Call, Condition, Offer, workflow_list};
use crate::workflows::script::{self, Launch, Script, Wish};

/// Run a JavaScript workflow that drives many subagents, and get only its result. For one task over a list, or work in phases.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct RunWorkflow {
    /// export const meta = {name, description}, then a body that may await and return. It has args, agent(prompt, {schema, files, isolation: 'worktree', verify}), pipeline(items, ...stages), parallel(thunks), glob(pattern), sh(command) and land({check}). The skill use-workflow has the rest
    #[serde(deserialize_with = "lenient::text")]
    script: Option<String>,
    /// A saved workflow, in place of script
    #[serde(deserialize_with = "lenient::text")]
    name: Option<String>,
    /// JSON, for the script's args
    // Shown as text, since Gemini takes no object whose properties are not declared.
    #[schemars(with = "Option<String>")]
    args: Option<Value>,
    /// Output tokens for all agents. Omit unless the user names a limit
    #[serde(deserialize_with = "lenient::positive")]
    budget: Option<u64>,
    /// Return at once, with a task id
    #[serde(deserialize_with = "lenient::flag")]
    #[schemars(extend("aliases" = ["run_in_background"]))]
    background: Option<bool>,
    /// The task id of a run to go on with, alone or with an edited script. Finished steps are kept
    #[serde(deserialize_with = "lenient::text")]
    resume: Option<String>,
}

enum Workflow {
    Wished(Wish),
    Ready(Box<Launch>, WorkflowProposal),
    Refused(String),
}

impl BuiltIn for RunWorkflow {
    const OFFER: Condition = |toolbox| Offer::when(toolbox.offers(Tool::SpawnAgent));
    const REDACTS: bool = true;

    fn prepare(self, call: &Call<'_>) -> Prepared {
        let invalid = |problem| invalid_arguments(Self::TOOL.name(), problem);
        let script = match (self.script, self.name) {
            (Some(_), Some(_)) => return Err(invalid("give `script` or `name`, and not both")),
            (Some(source), None) => Some(Script::Source(source)),
            (None, Some(name)) => Some(Script::Named(name)),
            (None, None) if self.resume.is_some() => None,
            (None, None) => {
                let problem = invalid("give `script`, `name` or `resume`");
                return Err(format!("{problem}\n{}", workflow_list(call.turn).trim_end()));
            }
        };
        Ok(Box::new(Workflow::Wished(Wish {
            script,
            args: args_in(self.args)?,
            budget: self.budget,
            background: self.background == Some(true),
            resume: self.resume,
            is_persons: false,
        })))
    }
}

/// Text that is no JSON is given as it is, unless it was plainly meant to be JSON.
fn args_in(given: Option<Value>) -> Result<Option<Value>, String> {
    let Some(Value::String(text)) = given else { return Ok(given) };
    match serde_json::from_str(&text) {
        _ if text.trim().is_empty() => Ok(None),
        Ok(args) => Ok(args),
        Err(error) if text.trim_start().starts_with(['{', '[']) => {
            Err(format!("args is not JSON: {error}"))
        }
        Err(_) => Ok(Some(text.into())),
    }
}

#[async_trait::async_trait]
impl Action for Workflow {
    fn card(&self) -> Card {
        RunWorkflow::card_about(match self {
            Self::Ready(launch, _) => launch.spec.name.as_str(),
            _ => "",
        })
    }

    /// So that nobody is asked about a script that cannot run.
    async fn arrange(&mut self, call: &Call<'_>) {
        let Self::Wished(wish) = self else { return };
        *self = match Launch::prepare(std::mem::take(wish), &call.turn.session).await {
            Ok(launch) => {
                let proposal = launch.proposal(&call.turn.config);
                Self::Ready(Box::new(launch), proposal)
            }
            Err(why) => Self::Refused(why),
        };
    }

    fn need(&self) -> Need<'_> {
        match self {
            Self::Ready(launch, proposal) if !launch.is_unchanged => Need::Workflow(proposal),
            _ => Need::Nothing,
        }
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        match *self {
            Self::Ready(launch, _) => {
                Ok(script::start(*launch, Origin::of_call(call)).await?.answer(call.batch).await)
            }
            Self::Refused(why) => Err(format!("No workflow was started: {why}")),
            Self::Wished(_) => Err("No workflow was started.".into()),
        }
    }
}
