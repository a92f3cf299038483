//! The `background_*` tools, through which a model follows its own session's tasks.

use std::time::Duration;

use coddy_catalog::Tool;
use coddy_config::text::tail;
use coddy_store::{Outcome, TaskId, TaskRecord};
use coddy_tools::{lenient, parse_arguments, result_bytes};
use serde::Deserialize;

use crate::EngineError;
use crate::session::tasks::TaskView;
use crate::session::tasks::report;
use crate::turn::Turn;

const TAIL_LINES: usize = 100;
const WAIT_SECONDS: u64 = 60;
const MAX_WAIT_SECONDS: u64 = 300;
const LISTED_FINISHED_TASKS: usize = 50;

#[derive(Deserialize)]
struct Arguments {
    task_id: TaskId,
    #[serde(default, deserialize_with = "lenient::number")]
    tail_lines: Option<u64>,
    #[serde(default, deserialize_with = "lenient::number")]
    timeout_seconds: Option<u64>,
}

pub(crate) async fn run(tool: Tool, arguments: &str, turn: &Turn) -> Result<Outcome, String> {
    let tasks = TaskView::for_model(&turn.session);
    if tool == Tool::BackgroundList {
        return Ok(Outcome::success(list(tasks.list())));
    }
    let Arguments { task_id, tail_lines, timeout_seconds } =
        parse_arguments(tool.name(), arguments)?;
    let lines = tail_lines.filter(|&lines| lines > 0).map_or(TAIL_LINES, |lines| lines as usize);
    let outcome = async {
        match tool {
            Tool::BackgroundStop => drop(tasks.stop(task_id).await?),
            Tool::BackgroundWait => wait(&tasks, task_id, timeout_seconds, turn).await?,
            _ => {}
        }
        show(&tasks, task_id, lines, turn)
    };
    outcome.await.map_err(|error: EngineError| error.to_string())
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
async fn wait(
    tasks: &TaskView,
    id: TaskId,
    seconds: Option<u64>,
    turn: &Turn,
) -> Result<(), EngineError> {
    let Some(task) = tasks.running(id) else {
        let is_elsewhere = tasks.record(id)?.status.is_unfinished();
        return if is_elsewhere { Err(EngineError::TaskElsewhere(id)) } else { Ok(()) };
    };
    let seconds =
        seconds.filter(|&seconds| seconds > 0).unwrap_or(WAIT_SECONDS).min(MAX_WAIT_SECONDS);
    tokio::select! {
        () = task.finished() => {}
        () = tokio::time::sleep(Duration::from_secs(seconds)) => {}
        () = turn.session.mail_came.notified() => {}
        () = turn.cancel.cancelled() => {}
    }
    Ok(())
}

/// Showing a task that has ended collects it, so no news of it follows.
pub(crate) fn show(
    tasks: &TaskView,
    id: TaskId,
    lines: usize,
    turn: &Turn,
) -> Result<Outcome, EngineError> {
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
