//! The `spawn_agent` tool.

use coddy_store::{Card, Outcome, RunSpec, TaskRecord, Trace};
use coddy_tools::{invalid_arguments, lenient};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::agents::detached;
use super::{BuiltIn, Named, Prepared};
use crate::permission::Need;
use crate::runs::{self, Origin, resume};
use crate::turn::{Action, Call, Turn};

/// Delegate a task to a subagent and get its final report.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["agent", "prompt"]))]
// Oppi's spelling, and what is listed only where there are runners.
#[schemars(extend("unlisted" = ["message", "name", "thinking", "wait", "runner"]))]
pub struct SpawnAgent {
    /// A name from the Subagents list
    #[serde(deserialize_with = "lenient::text")]
    #[schemars(extend("aliases" = ["subagent_type", "agent_type"]))]
    agent: Option<String>,
    /// The complete task
    prompt: String,
    /// 3 to 5 words
    #[serde(deserialize_with = "lenient::text")]
    description: Option<String>,
    /// Start from this conversation
    #[serde(deserialize_with = "lenient::flag")]
    #[schemars(extend("aliases" = ["fork_context"]))]
    fork: Option<bool>,
    /// To attach: path or path:10-40
    #[serde(deserialize_with = "lenient::list")]
    files: Vec<String>,
    /// Return at once, with a task id
    #[serde(deserialize_with = "lenient::flag")]
    #[schemars(extend("aliases" = ["run_in_background", "is_background"]))]
    background: Option<bool>,
    #[serde(deserialize_with = "lenient::positive")]
    expected_seconds: Option<u64>,
    #[serde(deserialize_with = "lenient::positive")]
    timeout_seconds: Option<u64>,
    /// false: do not wake me
    #[serde(deserialize_with = "lenient::flag")]
    notify_on_finish: Option<bool>,
    /// Omit unless the user names one
    #[serde(deserialize_with = "lenient::text")]
    model: Option<String>,
    /// Omit unless the user names a level
    #[serde(deserialize_with = "lenient::text")]
    #[schemars(extend("aliases" = ["reasoning_effort"]))]
    reasoning: Option<String>,
    /// worktree: edit a private copy
    #[serde(deserialize_with = "lenient::text")]
    #[schemars(extend("enum" = ["worktree", "none"]))]
    isolation: Option<String>,
    /// A command that must pass when it is done
    #[serde(deserialize_with = "lenient::text")]
    verify: Option<String>,
    /// A JSON Schema that its report must fit
    // Shown as text, since Gemini takes no object whose properties are not declared.
    #[schemars(with = "Option<String>", extend("aliases" = ["schema"]))]
    output_schema: Option<Value>,
    /// Globs; its file tools write only there
    #[serde(deserialize_with = "lenient::list")]
    write_scope: Vec<String>,
    #[serde(deserialize_with = "lenient::positive")]
    token_budget: Option<u64>,
    /// US dollars
    #[serde(deserialize_with = "lenient::amount")]
    cost_budget: Option<f64>,
    /// The task id of an ended run to continue
    #[serde(deserialize_with = "lenient::text")]
    resume: Option<String>,
    /// Only on request: an independent session that does not report back
    #[serde(deserialize_with = "lenient::flag")]
    detached: Option<bool>,
    #[serde(deserialize_with = "lenient::text")]
    message: Option<String>,
    #[serde(deserialize_with = "lenient::text")]
    name: Option<String>,
    #[serde(deserialize_with = "lenient::text")]
    thinking: Option<String>,
    #[serde(deserialize_with = "lenient::flag")]
    wait: Option<bool>,
    #[serde(deserialize_with = "lenient::text")]
    runner: Option<String>,
}

impl SpawnAgent {
    fn into_spec(self) -> Result<RunSpec, String> {
        let (mut agent, mut prompt) = (self.agent, self.prompt);
        let mut background = self.background.or(self.wait.map(|wait| !wait));
        match self.message {
            Some(message) if prompt.is_empty() => {
                prompt = message;
                if agent.is_none() {
                    agent = self.resume.is_none().then(|| "general".into());
                    background = background.or(Some(true));
                }
            }
            Some(message) if message != prompt => {
                let problem = "`message` is another name for `prompt`; give one";
                return Err(invalid_arguments(Self::TOOL.name(), problem));
            }
            _ => {}
        }
        let fork = self.fork == Some(true);
        if fork && self.resume.is_none() {
            agent.get_or_insert_with(|| "general".into());
        }
        let isolated = match self.isolation.map(|word| word.to_lowercase()).as_deref() {
            None | Some("none") => false,
            Some("worktree") => true,
            _ => return Err("isolation is either worktree or none".into()),
        };
        Ok(RunSpec {
            agent: agent.map(|name| name.trim().to_lowercase()),
            prompt,
            description: self.description.or(self.name),
            resume: self.resume,
            model: self.model,
            reasoning: self.reasoning.or(self.thinking),
            isolated,
            runner: self.runner,
            fork,
            files: self.files,
            background: background == Some(true),
            notify_on_finish: self.notify_on_finish,
            expected_seconds: self.expected_seconds,
            timeout_seconds: self.timeout_seconds,
            write_scope: self.write_scope,
            token_budget: self.token_budget,
            cost_budget: self.cost_budget,
            verify: self.verify.filter(|line| !line.trim().is_empty()),
            output_schema: schema_in(self.output_schema)?,
            ..RunSpec::default()
        })
    }
}

/// Some models fill in every argument, with an empty value for those that they do not mean.
fn schema_in(given: Option<Value>) -> Result<Option<Value>, String> {
    let schema = match given {
        Some(Value::String(text)) if text.trim().is_empty() => None,
        Some(Value::String(text)) => serde_json::from_str(&text)
            .map_err(|error| format!("output_schema is not JSON: {error}"))?,
        other => other,
    };
    Ok(schema.filter(|it| !it.as_object().is_some_and(|keywords| keywords.is_empty())))
}

struct Spawn {
    spec: RunSpec,
    is_detached: bool,
}

impl BuiltIn for SpawnAgent {
    const REDACTS: bool = true;

    fn prepare(self, call: &Call<'_>) -> Prepared {
        let (is_detached, waits) = (self.detached == Some(true), self.wait == Some(true));
        let spec = self.into_spec()?;
        if is_detached {
            detached::check(&spec, waits, call.turn)?;
        }
        Ok(Box::new(Spawn { spec, is_detached }))
    }
}

#[async_trait::async_trait]
impl Action for Spawn {
    fn card(&self) -> Card {
        let subject = match self.is_detached {
            true => format!("a detached session: {}", self.spec.prompt),
            false => runs::plan::label(&self.spec),
        };
        SpawnAgent::card_about(subject)
    }

    /// Starting a child changes nothing, and each of its calls meets the gate itself.
    fn need(&self) -> Need<'_> {
        match self.is_detached {
            true => Need::Consent(
                "a detached session outlives this chat and can spawn subagents of its own",
            ),
            false => Need::Nothing,
        }
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        if self.is_detached {
            return detached::start(self.spec, call.turn).await.map(Outcome::success);
        }
        Ok(runs::start(self.spec, Origin::of_call(call)).await?.answer(call.batch).await)
    }
}

/// Version 0.1.0 kept the task of a child that never started only in its parent's transcript.
pub(super) fn spec_of_calls(runs: &[TaskRecord], turn: &Turn) -> Option<RunSpec> {
    let trace = Trace::of(&turn.session.bundle).ok()?;
    let specs = runs.iter().map(|run| {
        let (tool, id) = (SpawnAgent::TOOL.name(), run.tool_call_id.as_ref()?);
        let call = trace.calls().find(|call| call.tool == tool && call.id == *id)?;
        // The transcript has the call as the model wrote it.
        let call = Some(call).filter(|_| !turn.site().may_rewrite(tool, &call.arguments))?;
        serde_json::from_str::<SpawnAgent>(&call.arguments).ok()?.into_spec().ok()
    });
    specs.reduce(|first, next| resume::joined(first?, next?).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn oppis_spelling_runs_general_in_the_background_unless_it_waits() {
        for (arguments, agent, background) in [
            (r#"{"message":"m"}"#, "general", true),
            (r#"{"message":"m","wait":true,"agent":""}"#, "general", false),
            (r#"{"message":"m","agent":"Explore"}"#, "explore", false),
            (r#"{"prompt":"m","agent":"a","wait":false}"#, "a", true),
        ] {
            let call = serde_json::from_str::<SpawnAgent>(arguments).unwrap().into_spec().unwrap();
            assert_eq!(
                (call.agent.as_deref(), &*call.prompt, call.background),
                (Some(agent), "m", background)
            );
        }
    }
}
