//! `inspect_agent`: what an agent did, at three levels of detail.

use std::collections::BTreeMap;
use std::fmt::Write;

use coddy_config::text::{clip, one_line};
use coddy_store::{Outcome, Stop, TaskId, Trace, TracedCall, TracedTurn};
use coddy_tools::lenient;
use schemars::JsonSchema;
use serde::Deserialize;

use super::messages::{is_descendant, is_no_wider};
use super::{addressee, neighbours};
use crate::session::tasks::TaskView;
use crate::session::tasks::report::bounded;
use crate::tools::Unasked;
use crate::turn::Call;

const PREVIEW_CHARS: usize = 200;

/// See what an agent did: an overview, one turn, or one tool call of that turn.
#[derive(Deserialize, JsonSchema)]
pub struct InspectAgent {
    /// Session or task id
    #[schemars(extend("aliases" = super::ID_ALIASES))]
    id: String,
    #[serde(default, deserialize_with = "lenient::positive")]
    turn: Option<u64>,
    #[serde(default, deserialize_with = "lenient::positive")]
    tool: Option<u64>,
    /// Its whole answer
    #[serde(default, deserialize_with = "lenient::flag")]
    response: Option<bool>,
}

impl Unasked for InspectAgent {
    const SUBJECT: &str = "id";

    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        let (turn, id) = (call.turn, &addressee(&self.id, &call.turn.session)?);
        // A transcript holds whatever its session was allowed to read.
        let known =
            neighbours(&turn.session).into_iter().find_map(|other| match other.id() == id {
                true => Some((other.bundle.clone(), Some(other.capabilities(&turn.config)))),
                false => {
                    Some((other.bundle.child(id.clone()), Some(other.roster.capabilities_of(id)?)))
                }
            });
        let found = known.or_else(|| Some((turn.session.bundle.find(id)?, None)));
        let (bundle, _) = found
            .filter(|(_, theirs)| {
                theirs.as_ref().is_some_and(|theirs| is_no_wider(theirs, &[], turn))
                    || is_descendant(id, turn)
            })
            .ok_or_else(|| {
                format!(
                    "{id} is neither a descendant of this session nor an agent here with no more \
                 powers than it"
                )
            })?;
        // Before the trace: a run that ends in between has not been seen whole.
        let succeeded = || {
            let task: TaskId = bundle.meta().ok()?.subagent_task_id?;
            let record = TaskView::of(&turn.session).record(task).ok()?;
            (record.agent?.session_id == *id && record.exit_code == Some(0)).then_some(task)
        };
        let succeeded = succeeded();
        let trace = Trace::of(&bundle)?;
        let text = bounded(&render(&trace, &self)?).into_owned();
        let is_last_answer = self.response == Some(true)
            && self.tool.is_none()
            && self.turn.is_none_or(|number| number as usize == trace.turns.len());
        Ok(Outcome {
            reports: Vec::from_iter(succeeded.filter(|_| is_last_answer)),
            ..Outcome::success(text)
        })
    }
}

fn render(trace: &Trace, detail: &InspectAgent) -> Result<String, String> {
    let wants_response = detail.response == Some(true);
    if detail.turn.is_none() && detail.tool.is_none() && !wants_response {
        return Ok(overview(trace));
    }
    let turn = nth(&trace.turns, detail.turn.unwrap_or(trace.turns.len() as u64), "turn")?;
    Ok(match detail.tool {
        Some(number) => {
            let call = nth(&turn.calls, number, "tool")?;
            let output = call.outcome.as_ref().map_or("(still running)", |outcome| &outcome.text);
            format!(
                "{} {}\narguments: {}\noutput:\n{output}",
                mark(call),
                call.tool,
                call.arguments
            )
        }
        None if wants_response && turn.response.is_empty() => {
            "That turn has no response yet.".into()
        }
        None if wants_response => turn.response.clone(),
        None => steps(turn),
    })
}

fn nth<'a, T>(items: &'a [T], number: u64, what: &str) -> Result<&'a T, String> {
    let item = (number as usize).checked_sub(1).and_then(|index| items.get(index));
    item.ok_or_else(|| {
        format!("there is no {what} {number}: there are {}, counted from 1", items.len())
    })
}

fn overview(trace: &Trace) -> String {
    let mut by_tool = BTreeMap::<_, usize>::new();
    trace.calls().for_each(|call| *by_tool.entry(&call.tool).or_default() += 1);
    let by_tool: Vec<_> = by_tool.iter().map(|(tool, count)| format!("{tool} {count}")).collect();
    let changed: Vec<_> =
        trace.changed_files().iter().map(|path| path.display().to_string()).collect();
    let or_none =
        |items: Vec<String>| if items.is_empty() { "none".into() } else { items.join(", ") };
    let mut text = format!(
        "turns: {}\ntools: {}\nchanged files: {}",
        trace.turns.len(),
        or_none(by_tool),
        or_none(changed)
    );
    for (number, turn) in (1..).zip(&trace.turns) {
        let (calls, failed) =
            (turn.calls.len(), turn.calls.iter().filter(|call| call.has_failed()).count());
        let errors = if failed > 0 { format!(", ✗ {failed} failed") } else { String::new() };
        let _ = write!(
            text,
            "\nturn {number} ({}): {calls} calls{errors}, {}: {}",
            state(turn),
            turn.usage,
            preview(&turn.prompt)
        );
    }
    text
}

fn steps(turn: &TracedTurn) -> String {
    let mut text = format!("prompt: {}\n", preview(&turn.prompt));
    for (number, call) in (1..).zip(&turn.calls) {
        let _ =
            writeln!(text, "{number}. {} {} {}", mark(call), call.tool, preview(&call.arguments));
        let error = call.outcome.as_ref().filter(|outcome| !outcome.ok);
        text.extend(error.map(|outcome| format!("   error: {}\n", preview(&outcome.text))));
    }
    text + &format!("response ({}): {}", state(turn), preview(&turn.response))
}

fn state(turn: &TracedTurn) -> String {
    match &turn.stop {
        None => "unfinished".into(),
        Some(Stop::EndTurn) => "done".into(),
        Some(Stop::Cancelled | Stop::Interrupted) => "stopped".into(),
        Some(stop) => format!("✗ {}", stop.error().map_or("cut short".into(), preview)),
    }
}

fn mark(call: &TracedCall) -> char {
    call.outcome.as_ref().map_or('→', |outcome| if outcome.ok { '✓' } else { '✗' })
}

fn preview(text: &str) -> String {
    one_line(&clip(text, PREVIEW_CHARS))
}
