//! The `background_*` tools, through which a model follows its own session's tasks.

use std::time::Duration;

use coddy_catalog::Tool;
use coddy_config::text::tail;
use coddy_store::{Bundle, Outcome, StoreError, TaskId, TaskRecord};
use coddy_tools::{Pattern, Room, lenient};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Named, Unasked};
use crate::EngineError;
use crate::session::tasks::{LogReader, Search, Sighting, TaskView, report};
use crate::turn::{Call, Condition, Offer, Toolbox, Turn};

/// Of the steps of a child that has ended.
const STEP_LINES: usize = 100;
/// The room that each of `tail_lines` brings, and how much of the log is read for it.
const SHOWN_BYTES_PER_LINE: usize = 160;
const READ_BYTES_PER_LINE: u64 = 4 << 10;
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

/// Read a task's new output, or its last tail_lines.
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
        show(self.task_id, self.tail_lines, call)
    }
}

/// Wait until a task ends or has printed pattern (a regex), and read its new output.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("unlisted" = ["tail_lines"]))]
pub(super) struct BackgroundWait {
    #[schemars(with = "String", extend("aliases" = ["id"]))]
    task_id: TaskId,
    #[serde(default, deserialize_with = "lenient::text")]
    #[schemars(extend("aliases" = ["regex", "until", "wait_for"]))]
    pattern: Option<String>,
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
        let (id, turn) = (self.task_id, call.turn);
        let Some(written) = &self.pattern else {
            wait(id, self.timeout_seconds, std::future::pending(), turn).await?;
            return show(id, self.tail_lines, call);
        };
        let tasks = TaskView::for_model(&turn.session);
        tasks.record(id)?;
        let pattern = Pattern::new(written, &turn.config.secrets)?;
        let mut search = Search::begin(&turn.session, id, written, &pattern)?;
        wait(id, self.timeout_seconds, search.matched(), turn).await?;
        let since = if search.is_continued { " since your last wait for it" } else { "" };
        let is_running = tasks.record(id)?.status.is_unfinished();
        let verdict = match search.end() {
            Some(Sighting::New(line)) => format!("Matched: {line}"),
            Some(Sighting::Old(line)) => {
                let hint = if is_running { " (wait again for a new match)" } else { "" };
                format!("Matched in output that you have read{hint}: {line}")
            }
            None if is_running => {
                format!("No line has matched{since}, and the task is still running.")
            }
            None => format!("The task ended, and no line has matched{since}."),
        };
        let shown = show(id, self.tail_lines, call)?;
        Ok(Outcome { text: format!("{}\n[{verdict}]", shown.text), ..shown })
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
        show(self.task_id, self.tail_lines, call)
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
async fn wait(
    id: TaskId,
    seconds: Option<u64>,
    matched: impl Future<Output = ()>,
    turn: &Turn,
) -> Result<(), EngineError> {
    let tasks = TaskView::for_model(&turn.session);
    let Some(task) = tasks.running(id) else {
        let is_elsewhere = tasks.record(id)?.status.is_unfinished();
        return if is_elsewhere { Err(EngineError::TaskElsewhere(id)) } else { Ok(()) };
    };
    let seconds = seconds.unwrap_or(WAIT_SECONDS).min(MAX_WAIT_SECONDS);
    tokio::select! {
        () = task.finished() => {}
        () = matched => {}
        () = tokio::time::sleep(Duration::from_secs(seconds)) => {}
        () = turn.session.turns.steered() => {}
        () = turn.cancel.cancelled() => {}
    }
    Ok(())
}

/// Showing a task that has ended collects it, so no news of it follows.
pub(super) fn show(id: TaskId, lines: Option<u64>, call: &Call<'_>) -> Result<Outcome, String> {
    let session = &call.turn.session;
    let lines = lines.map(|lines| lines as usize);
    // The record first: once it says that the task has ended, the log is whole.
    let task = TaskView::for_model(session).record(id)?;
    let (log, read) = (LogReader::open(session, id)?, session.notes.log_read(id));
    let steps = lines.unwrap_or_else(|| unread_steps(&task, read, &session.bundle));
    let output = match (report::collected(&task, &session.bundle, steps), lines) {
        (Some(collected), _) => collected,
        (None, Some(lines)) => last_lines(&log, lines, call)?,
        (None, None) => unread(&log, read, call)?,
    };
    let output = match output.trim_end() {
        "" if log.total == 0 => "[no output]",
        "" => "[no new output; tail_lines gives earlier lines]",
        output => output,
    };
    let error = task.error.as_ref().filter(|_| task.agent.is_none());
    let error = error.map(|error| format!("\nError: {error}")).unwrap_or_default();
    Ok(Outcome {
        reports: Vec::from_iter((!task.status.is_unfinished()).then_some(id)),
        read_to: Some(session.notes.mark_log(id, log.total)),
        ..Outcome::success(format!("{}{error}\n{output}", task.line()))
    })
}

/// A line that was shown in part is shown again whole, unless only its line end has come.
fn unread(log: &LogReader, read: u64, call: &Call<'_>) -> Result<String, StoreError> {
    let stretch = log.since(read)?;
    let adds_to_line = stretch.text.starts_with(|first| !matches!(first, '\n' | '\r'));
    let text = if adds_to_line || stretch.open_line.is_empty() {
        stretch.open_line + &stretch.text
    } else {
        stretch.text.trim_start_matches(['\r', '\n']).to_owned()
    };
    let room = Room::for_log(call.turn.config.tools.output_limits.run_command, &call.context);
    Ok(call.cut(&text, room))
}

/// Whoever asks for many lines gets more room than a command has.
fn last_lines(log: &LogReader, lines: usize, call: &Call<'_>) -> Result<String, StoreError> {
    let tools = &call.turn.config.tools;
    let reach = READ_BYTES_PER_LINE.saturating_mul(lines as u64);
    let reach = reach.max(tools.background.output_buffer_bytes as u64);
    let text = log.since(log.total.saturating_sub(reach))?.text;
    let bytes = SHOWN_BYTES_PER_LINE.saturating_mul(lines).max(tools.output_limits.command_bytes);
    let most = if tools.output_limits.run_command == 0 { 0 } else { lines.min(u32::MAX as usize) };
    let room = Room::for_text(most, &call.context).within(bytes).digested();
    Ok(call.cut(tail(&text, Some(lines), usize::MAX), room))
}

/// How many of an ended child's last steps to show before its report.
fn unread_steps(task: &TaskRecord, read: u64, parent: &Bundle) -> usize {
    let count = || {
        let end = parent.tasks().run(task.id).result()?.steps_bytes;
        let steps = parent.tasks().log_bytes(task.id, read, end.saturating_sub(read) as usize);
        Some(steps.ok()?.iter().filter(|&&byte| byte == b'\n').count())
    };
    let is_partly_read = read > 0 && task.agent.is_some();
    if is_partly_read { count().unwrap_or(STEP_LINES).min(STEP_LINES) } else { STEP_LINES }
}
