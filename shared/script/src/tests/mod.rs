//! Scripts, played against a caller that answers their steps.

mod errors;
mod format;
mod limits;

use std::collections::VecDeque;

use serde_json::{Value, json};

use crate::{AgentStep, Machine, Request, Settled, Step, WorkflowRef};

/// One line, so that a body starts on line 2.
const META: &str = "export const meta = {name: 'test', description: 'A test'}\n";

#[derive(Debug, Default)]
struct Played {
    end: Option<Result<Value, String>>,
    steps: Vec<Step>,
    log: Vec<String>,
}

impl Played {
    fn value(&self) -> Value {
        self.end.clone().unwrap().unwrap()
    }

    fn error(&self) -> String {
        self.end.clone().unwrap().unwrap_err()
    }

    fn agents(&self) -> Vec<&AgentStep> {
        let agents = self.steps.iter().filter_map(|step| match step {
            Step::Agent(agent) => Some(&**agent),
            _ => None,
        });
        agents.collect()
    }
}

fn start(body: &str) -> Machine {
    Machine::start("t.js", &format!("{META}{body}"), None, None)
}

async fn run(body: &str) -> Played {
    play(start(body)).await
}

/// Settles the steps in order, each for 10 tokens. An agent gives its prompt in capitals, but `die`
/// gives `null` and `refuse` is refused. A workflow's name is its body.
async fn play(mut machine: Machine) -> Played {
    let (mut played, mut waiting, mut settled) = (Played::default(), VecDeque::new(), None);
    for spent in (10..).step_by(10) {
        let advance = machine.advance(settled).await;
        for request in advance.requests {
            match request {
                Request::Phase(title) => played.log.push(format!("# {title}")),
                Request::Log(line) | Request::Error(line) => played.log.push(line),
                Request::Step { id, step, .. } => {
                    waiting.push_back((id, answer(&step)));
                    played.steps.push(step);
                }
            }
        }
        if let Some(end) = advance.end {
            played.end = Some(end.map_err(|error| error.to_string()));
            break;
        }
        let (id, result) = waiting.pop_front().unwrap();
        settled = Some(Settled { id, result, spent });
    }
    played
}

fn answer(step: &Step) -> Result<Value, String> {
    match step {
        Step::Agent(agent) => match agent.prompt.as_str() {
            "die" => Ok(Value::Null),
            "refuse" => Err("it was refused".into()),
            "flood" => Ok(json!("x".repeat(crate::limits::MAX_VALUE_BYTES))),
            prompt => Ok(json!(prompt.to_uppercase())),
        },
        Step::Load(WorkflowRef::Name(body) | WorkflowRef::Path(body)) => {
            Ok(json!({"name": "inner.js", "source": META.replace("test'", "inner'") + body}))
        }
        _ => Ok(json!(true)),
    }
}
