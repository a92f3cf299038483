//! The `spawn_agent` tool: its arguments, and what a call comes to.

use coddy_catalog::Tool;
use coddy_config::text::{clip, one_line};
use coddy_store::{Sender, SessionId, TaskStatus};
use coddy_tools::{invalid_arguments, lenient, parse_arguments};
use schemars::JsonSchema;
use serde::Deserialize;

use super::isolation::Checkout;
use super::plan::Plan;
use super::run::{self, Origin};
use crate::session::tasks::{self, MAX_LABEL_CHARS};

/// Delegate a task to a subagent and get its final report.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["agent", "prompt"]))]
// Oppi's spelling.
#[schemars(extend("unlisted" = ["message", "name", "thinking", "wait"]))]
pub(crate) struct Spawn {
    /// A name from the Subagents list
    #[serde(deserialize_with = "lenient::text")]
    #[schemars(extend("aliases" = ["subagent_type", "agent_type"]))]
    pub(crate) agent: Option<String>,
    /// The complete task
    pub(crate) prompt: String,
    /// 3 to 5 words
    #[serde(deserialize_with = "lenient::text")]
    pub(crate) description: Option<String>,
    /// Return at once, with a task id
    #[serde(deserialize_with = "lenient::flag")]
    #[schemars(extend("aliases" = ["run_in_background", "is_background"]))]
    pub(crate) background: Option<bool>,
    #[serde(deserialize_with = "lenient::positive")]
    pub(crate) expected_seconds: Option<u64>,
    #[serde(deserialize_with = "lenient::positive")]
    pub(crate) timeout_seconds: Option<u64>,
    /// false: do not wake me
    #[serde(deserialize_with = "lenient::flag")]
    pub(crate) notify_on_finish: Option<bool>,
    /// Omit unless the user names one
    #[serde(deserialize_with = "lenient::text")]
    pub(crate) model: Option<String>,
    /// Omit unless the user names a level
    #[serde(deserialize_with = "lenient::text")]
    #[schemars(extend("aliases" = ["reasoning_effort"]))]
    pub(crate) reasoning: Option<String>,
    /// worktree: edit a git worktree of its own
    #[serde(deserialize_with = "lenient::text")]
    #[schemars(extend("enum" = ["worktree", "none"]))]
    pub(crate) isolation: Option<String>,
    /// Globs; its file tools write only there
    #[serde(deserialize_with = "lenient::list")]
    pub(crate) write_scope: Vec<String>,
    #[serde(deserialize_with = "lenient::positive")]
    pub(crate) token_budget: Option<u64>,
    /// US dollars
    #[serde(deserialize_with = "lenient::amount")]
    pub(crate) cost_budget: Option<f64>,
    /// The task id of an ended run to continue
    #[serde(deserialize_with = "lenient::text")]
    pub(crate) resume: Option<String>,
    /// Only on request: an independent session that does not report back
    #[serde(deserialize_with = "lenient::flag")]
    pub(crate) detached: Option<bool>,
    #[serde(deserialize_with = "lenient::text")]
    message: Option<String>,
    #[serde(deserialize_with = "lenient::text")]
    name: Option<String>,
    #[serde(deserialize_with = "lenient::text")]
    thinking: Option<String>,
    #[serde(deserialize_with = "lenient::flag")]
    pub(crate) wait: Option<bool>,
    /// Set when the prompt is another agent's message.
    #[serde(skip)]
    pub(crate) sender: Option<Sender>,
}

impl Spawn {
    pub(crate) fn parse(arguments: &str) -> Result<Self, String> {
        parse_arguments::<Self>(Tool::SpawnAgent.name(), arguments)?.in_our_spelling()
    }

    pub(crate) fn in_our_spelling(self) -> Result<Self, String> {
        let (tool, mut call) = (Tool::SpawnAgent.name(), self);
        if !call.prompt.is_empty() && call.message.as_ref().is_some_and(|it| *it != call.prompt) {
            return Err(invalid_arguments(
                tool,
                "`message` is another name for `prompt`; give one",
            ));
        }
        call.description = call.description.or(call.name.take());
        call.reasoning = call.reasoning.or(call.thinking.take());
        call.background = call.background.or(call.wait.map(|wait| !wait));
        if let Some(message) = call.message.take().filter(|_| call.prompt.is_empty()) {
            call.prompt = message;
            if call.agent.is_none() {
                call.agent = call.resume.is_none().then(|| "general".into());
                call.background = call.background.or(Some(true));
            }
        }
        call.agent = call.agent.map(|name| name.trim().to_lowercase());
        Ok(call)
    }

    /// The call that continues a child with a message, in the background.
    pub(crate) fn resuming(child: &SessionId, sender: Sender, prompt: String) -> Self {
        let (resume, sender) = (Some(child.to_string()), Some(sender));
        Self { resume, sender, prompt, background: Some(true), ..Self::default() }
    }

    /// One call that does the work of `first`, which never ran, and then this one's.
    pub(crate) fn following(self, first: Self) -> Result<Self, String> {
        let agrees = (self.agent.is_none() || self.agent == first.agent)
            && (self.write_scope.is_empty() || self.write_scope == first.write_scope);
        if !agrees {
            return Err("it was spawned with another agent or write_scope; leave those out".into());
        }
        Ok(Self {
            prompt: format!("{}\n\n{}", first.prompt, self.prompt),
            agent: first.agent,
            isolation: first.isolation.or(self.isolation),
            write_scope: first.write_scope,
            description: self.description.or(first.description),
            model: self.model.or(first.model),
            reasoning: self.reasoning.or(first.reasoning),
            token_budget: self.token_budget.or(first.token_budget),
            cost_budget: self.cost_budget.or(first.cost_budget),
            ..self
        })
    }

    pub(crate) fn title(&self) -> &str {
        self.description.as_deref().or(self.prompt.trim().lines().next()).unwrap_or_default()
    }

    pub(crate) fn label(&self, agent: &str) -> String {
        clip(&one_line(&format!("agent {agent}: {}", self.title())), MAX_LABEL_CHARS).into_owned()
    }
}

pub(crate) fn start_in_background(plan: Plan, origin: Origin) -> Result<String, String> {
    let claimed =
        origin.parent.engine.slots.claim(plan.claim(&origin.parent, None)).unless_refused()?;
    let (name, is_resumed) = (plan.definition.name.clone(), plan.resumes.is_some());
    let checkout = plan.checkout.as_ref().map(Checkout::announcement).unwrap_or_default();
    let task = run::start(plan, claimed, origin)?.record();
    let verb = match task.status {
        TaskStatus::Queued => "Queued",
        _ if is_resumed => "Resumed",
        _ => "Started",
    };
    let session = task.agent.as_ref().map_or("", |run| run.session_id.as_str());
    let next = tasks::what_happens_next(&task);
    Ok(format!(
        "{verb} subagent {name} as background task {} (child session {session}).\n{checkout}{next}",
        task.id
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn oppis_spelling_runs_general_in_the_background_unless_it_waits() {
        for (arguments, agent, background) in [
            (r#"{"message":"m"}"#, "general", Some(true)),
            (r#"{"message":"m","wait":true,"agent":""}"#, "general", Some(false)),
            (r#"{"message":"m","agent":"Explore"}"#, "explore", None),
            (r#"{"prompt":"m","agent":"a","wait":false}"#, "a", Some(true)),
        ] {
            let call = Spawn::parse(arguments).unwrap();
            assert_eq!(
                (call.agent.as_deref(), &*call.prompt, call.background),
                (Some(agent), "m", background)
            );
        }
    }
}
