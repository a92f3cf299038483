//! The `background_*` tools, through which a model follows its own session's tasks.

use std::time::Duration;

use coddy_catalog::Tool;
use coddy_config::text::tail;
use coddy_store::{Outcome, TaskId, TaskRecord};
use coddy_tools::{lenient, result_bytes};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Named, Unasked};
use crate::EngineError;
use crate::session::tasks::{TaskView, report};
use crate::turn::{Call, Condition, Offer, Toolbox, Turn};

const TAIL_LINES: usize = 100;
const WAIT_SECONDS: u64 = 60;
const MAX_WAIT_SECONDS: u64 = 300;
const LISTED_FINISHED_TASKS: usize = 50;

/// List this session's tasks.
#[derive(Deserialize, JsonSchema)]
pub(super) struct BackgroundList {}

impl Unasked for BackgroundList {
    const OFFER: Condition = offer::<Self>;

    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        Ok(Outcome::success(list(TaskView::for_model(&call.turn.session).list())))
    }
}

/// Read the end of a task's log.
#[derive(Deserialize, JsonSchema)]
pub(super) struct BackgroundOutput {
    #[schemars(with = "String", extend("aliases" = ["id"]))]
    task_id: TaskId,
    #[serde(default, deserialize_with = "lenient::positive")]
    tail_lines: Option<u64>,
}

impl Unasked for BackgroundOutput {
    const OFFER: Condition = offer::<Self>;
    const SUBJECT: &str = "task_id";

    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        show(self.task_id, self.tail_lines, call.turn)
    }
}

/// Wait for a task to end and read its log.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("unlisted" = ["tail_lines"]))]
pub(super) struct BackgroundWait {
    #[schemars(with = "String", extend("aliases" = ["id"]))]
    task_id: TaskId,
    /// Default 60, at most 300
    #[serde(default, deserialize_with = "lenient::positive")]
    timeout_seconds: Option<u64>,
    #[serde(default, deserialize_with = "lenient::positive")]
    tail_lines: Option<u64>,
}

impl Unasked for BackgroundWait {
    const OFFER: Condition = offer::<Self>;
    const SUBJECT: &str = "task_id";

    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        wait(self.task_id, self.timeout_seconds, call.turn).await?;
        show(self.task_id, self.tail_lines, call.turn)
    }
}

/// Stop a task.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("unlisted" = ["tail_lines"]))]
pub(super) struct BackgroundStop {
    #[schemars(with = "String", extend("aliases" = ["id"]))]
    task_id: TaskId,
    #[serde(default, deserialize_with = "lenient::positive")]
    tail_lines: Option<u64>,
}

impl Unasked for BackgroundStop {
    const OFFER: Condition = offer::<Self>;
    const SUBJECT: &str = "task_id";

    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        TaskView::for_model(&call.turn.session).stop(self.task_id).await?;
        show(self.task_id, self.tail_lines, call.turn)
    }
}

/// To a session that can start tasks, or whose list of tools asks for this one.
fn offer<T: Named>(toolbox: &Toolbox) -> Offer {
    if !toolbox.config.tools.background.enable {
        return Offer::Off("tools.background.enable");
    }
    let starts_tasks = toolbox.offers(Tool::RunCommand) || toolbox.offers(Tool::SpawnAgent);
    Offer::when(starts_tasks || toolbox.capabilities.lists(T::TOOL))
}

fn list(tasks: Vec<TaskRecord>) -> String {
    let old = tasks.len().saturating_sub(LISTED_FINISHED_TASKS);
    let shown =
        tasks.iter().enumerate().filter(|(n, task)| *n >= old || task.status.is_unfinished());
    let lines: Vec<_> = shown.map(|(_, task)| task.line()).collect();
    match tasks.len() - lines.len() {
        _ if lines.is_empty() => "This session has no tasks.".into(),
        0 => lines.join("\n"),
        left_out => format!("({left_out} older tasks are left out)\n{}", lines.join("\n")),
    }
}

/// Also ends when a message comes, so that nobody is kept waiting behind it.
async fn wait(id: TaskId, seconds: Option<u64>, turn: &Turn) -> Result<(), EngineError> {
    let tasks = TaskView::for_model(&turn.session);
    let Some(task) = tasks.running(id) else {
        let is_elsewhere = tasks.record(id)?.status.is_unfinished();
        return if is_elsewhere { Err(EngineError::TaskElsewhere(id)) } else { Ok(()) };
    };
    let seconds = seconds.unwrap_or(WAIT_SECONDS).min(MAX_WAIT_SECONDS);
    tokio::select! {
        () = task.finished() => {}
        () = tokio::time::sleep(Duration::from_secs(seconds)) => {}
        () = turn.session.turns.mail_came.notified() => {}
        () = turn.cancel.cancelled() => {}
    }
    Ok(())
}

/// Showing a task that has ended collects it, so no news of it follows.
pub(super) fn show(id: TaskId, lines: Option<u64>, turn: &Turn) -> Result<Outcome, String> {
    let tasks = TaskView::for_model(&turn.session);
    let lines = lines.map_or(TAIL_LINES, |lines| lines as usize);
    let task = tasks.record(id)?;
    let output = match report::collected(&task, &turn.session.bundle, lines) {
        Some(log) => log,
        None => {
            let bytes = result_bytes(turn.context_tokens());
            tail(&tasks.output(id, Some(lines), &turn.config)?, None, bytes).to_owned()
        }
    };
    let output = if output.is_empty() { "[no output]" } else { output.trim_end() };
    let error = task.error.as_ref().filter(|_| task.agent.is_none());
    let error = error.map(|error| format!("\nError: {error}")).unwrap_or_default();
    Ok(Outcome {
        reports: Vec::from_iter((!task.status.is_unfinished()).then_some(id)),
        ..Outcome::success(format!("{}{error}\n{output}", task.line()))
    })
}
