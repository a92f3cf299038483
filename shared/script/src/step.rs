//! What a script can ask for, read from the arguments of its call.

use std::collections::VecDeque;
use std::sync::Arc;

use coddy_config::text::{clip, one_line};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::limits::MAX_TITLE_CHARS;

/// Counts a run's steps in the order in which they were asked for.
pub type StepId = u64;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Agent(Box<AgentStep>),
    /// Gives `{ok, code, output}`.
    Sh {
        command: String,
        timeout_seconds: Option<u64>,
    },
    /// Gives the sorted paths.
    Glob {
        pattern: String,
    },
    /// Gives `{landed: [label], left: [{label, why}], check: {passed, output} | null}`.
    Land {
        labels: Option<Vec<String>>,
        check: Option<String>,
        discard_others: bool,
    },
    /// Gives the unified diff of an isolated agent.
    Diff {
        label: String,
    },
    /// Gives the answer. Without options it is a yes or no.
    Ask {
        question: String,
        options: Vec<String>,
    },
    /// Gives `{name, source}`, which the machine then runs.
    Load(WorkflowRef),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AgentStep {
    pub prompt: String,
    pub label: Option<String>,
    /// The option, or else the phase at the time of the call.
    pub phase: Option<String>,
    /// Shared, since thousands of waiting agents may have the same.
    pub schema: Option<Arc<Value>>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub isolated: bool,
    pub agent_type: Option<String>,
    pub fork: bool,
    pub files: Vec<String>,
    pub verify: Option<String>,
    pub write_scope: Vec<String>,
    pub runner: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WorkflowRef {
    Name(String),
    Path(String),
}

/// The latest schemas, for the next agents to share.
#[derive(Default)]
pub(crate) struct Schemas(VecDeque<(String, Arc<Value>)>);

impl Schemas {
    const KEPT: usize = 16;

    /// The schema that `json` spells, and whether it is a new one.
    pub fn share(&mut self, json: String) -> Result<(Arc<Value>, bool), String> {
        if let Some((_, schema)) = self.0.iter().find(|(known, _)| *known == json) {
            return Ok((schema.clone(), false));
        }
        let schema = Arc::new(parse("the schema", &json)?);
        if !schema.is_object() {
            return Err("agent(): schema must be a JSON Schema such as {type: 'object', …}".into());
        }
        self.0.truncate(Self::KEPT - 1);
        self.0.push_front((json, schema.clone()));
        Ok((schema, true))
    }
}

pub(crate) fn parse(what: &str, json: &str) -> Result<Value, String> {
    crate::limits::check_size(what, json)?;
    serde_json::from_str(json).map_err(|error| format!("{what} cannot leave the script: {error}"))
}

pub(crate) fn title(text: &str) -> String {
    clip(&one_line(text), MAX_TITLE_CHARS).into_owned()
}

/// The arguments of one call, by name.
pub(crate) struct Arguments<'a> {
    pub function: &'a str,
    pub values: Map<String, Value>,
}

impl Arguments<'_> {
    /// Takes what it knows, and leaves the rest in `values`.
    pub fn take_step(&mut self, schema: Option<Arc<Value>>) -> Result<Step, String> {
        Ok(match self.function {
            "agent" => Step::Agent(self.agent(schema)?.into()),
            "sh" => Step::Sh {
                command: self.required("command")?,
                timeout_seconds: self.take("timeout_seconds", "a whole number")?,
            },
            "glob" => Step::Glob { pattern: self.required("pattern")? },
            "land" => {
                let labels = self.list("labels")?;
                let step = Step::Land {
                    labels: labels.map(|labels| labels.iter().map(|label| title(label)).collect()),
                    check: self.text("check")?,
                    discard_others: self.flag("discard_others")?,
                };
                // No other program has `land`, and a misspelt `check` would land unchecked.
                if let Some(key) = self.values.keys().next() {
                    return Err(format!(
                        "land() has no option {key}. It takes labels, check and discard_others"
                    ));
                }
                step
            }
            "diff" => Step::Diff { label: title(&self.required("label")?) },
            "ask" => Step::Ask {
                question: self.required("question")?,
                options: self.list("options")?.unwrap_or_default(),
            },
            _ => Step::Load(match self.text("scriptPath")? {
                Some(path) => WorkflowRef::Path(path),
                None => WorkflowRef::Name(self.required("name")?),
            }),
        })
    }

    fn agent(&mut self, schema: Option<Arc<Value>>) -> Result<AgentStep, String> {
        let isolated = match self.values.shift_remove("isolation").unwrap_or_default() {
            Value::Null | Value::Bool(false) => false,
            value if value == "none" || value == "" => false,
            value if value == "worktree" => true,
            value => return Err(self.wrong("isolation", "'worktree', or left out", &value)),
        };
        Ok(AgentStep {
            prompt: self.required("prompt")?,
            label: self.text("label")?.map(|label| title(&label)),
            phase: self.text("phase")?.map(|phase| title(&phase)),
            schema,
            model: self.text("model")?,
            effort: self.text("effort")?,
            isolated,
            agent_type: self.text("agentType")?,
            fork: self.flag("fork")?,
            files: self.list("files")?.unwrap_or_default(),
            verify: self.text("verify")?,
            write_scope: self.list("write_scope")?.unwrap_or_default(),
            runner: self.text("runner")?,
        })
    }

    fn take<T: DeserializeOwned>(&mut self, key: &str, kind: &str) -> Result<Option<T>, String> {
        let value = self.values.shift_remove(key).unwrap_or_default();
        serde::Deserialize::deserialize(&value).map_err(|_| self.wrong(key, kind, &value))
    }

    fn text(&mut self, key: &str) -> Result<Option<String>, String> {
        Ok(self.take::<String>(key, "text")?.filter(|text| !text.trim().is_empty()))
    }

    fn required(&mut self, key: &str) -> Result<String, String> {
        self.text(key)?.ok_or_else(|| format!("{}() needs a {key}, and got none", self.function))
    }

    fn flag(&mut self, key: &str) -> Result<bool, String> {
        Ok(self.take(key, "true or false")?.unwrap_or_default())
    }

    /// One text counts as a list of one.
    fn list(&mut self, key: &str) -> Result<Option<Vec<String>>, String> {
        if self.values.get(key).is_some_and(Value::is_string) {
            return Ok(self.text(key)?.map(|text| vec![text]));
        }
        self.take(key, "a list of texts")
    }

    fn wrong(&self, key: &str, kind: &str, value: &Value) -> String {
        format!("{}(): {key} must be {kind}, not {}", self.function, clip(&value.to_string(), 80))
    }
}
