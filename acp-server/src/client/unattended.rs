//! What a command says when nobody is there: what it refused, and what became of the tasks.

use std::collections::HashMap;

use agent_client_protocol_schema::v1::*;
use coddy_catalog::Tool;
use coddy_config::text::{one_line, some_of};
use coddy_store::{Choice, Grant, LandingState, PermissionRequest, TaskRecord, TaskStatus};

use crate::acp::Extras;

/// Of one workflow.
const MAX_NAMED_AGENTS: usize = 5;

/// Names a call that nobody could approve, and what would allow it.
pub fn refusal(request: &RequestPermissionRequest) -> String {
    let call = &request.tool_call;
    let Extras { tool, reason, subagent, .. } = Extras::of(&call.meta);
    let tool = tool.unwrap_or_default();
    let standing = Choice::Always(Grant::SandboxedCopies).label();
    let is_sandboxed = request.options.iter().any(|option| option.name == standing);
    let flag = match call.fields.kind {
        _ if is_sandboxed => "--permission-mode sandbox",
        _ if tool == "runner" => "--permission-mode bypass, or ask: false in the runner's entry,",
        _ if tool == "rewind" => "`/rewind undo`, and then the same `/rewind` with `all`,",
        _ if tool == "webfetch" || tool == Tool::RunWorkflow.name() || tool.contains("__") => {
            &format!("--permission-mode bypass, or {tool} in tools.allow,")
        }
        Some(ToolKind::Edit | ToolKind::Move | ToolKind::Delete) if reason.is_none() => {
            "--permission-mode accept_edits"
        }
        _ if tool == Tool::Land.name() && reason.is_none() => "--permission-mode accept_edits",
        Some(ToolKind::Execute) if reason.is_none() && cfg!(target_os = "linux") => {
            "--permission-mode sandbox or bypass, or an entry in tools.command_allowlist,"
        }
        Some(ToolKind::Execute) => {
            "--permission-mode bypass, or an entry in tools.command_allowlist,"
        }
        Some(ToolKind::SwitchMode) => "going on with -c --mode agent",
        _ => "--permission-mode bypass",
    };
    let unless = subagent.map_or("", |_| ", unless the subagent's definition has a stricter permission_mode, which must go first");
    let remedy = match reason {
        Some(reason) if reason.starts_with("decisions.enable") => {
            format!("{reason}; switch it off")
        }
        Some(reason) if reason == PermissionRequest::CUT_OFF => {
            format!("{reason}; `coddy run --resume --rerun-commands` runs it again")
        }
        Some(reason) if reason.contains("plan mode") => format!("{reason}; use --mode agent"),
        _ => format!("{flag} allows it{unless}"),
    };
    let title = call.fields.title.as_deref().unwrap_or_default();
    format!("refused, as nobody can approve it: {title}\n  {remedy}")
}

/// An answer may leave out a child that failed, and work that the command's end cuts off.
/// `goes_on` says that a host keeps unfinished tasks running.
pub fn fate(task: &TaskRecord, goes_on: bool) -> Option<String> {
    let fate = match task.status {
        TaskStatus::Running | TaskStatus::Queued if goes_on => {
            "is not finished, and goes on at the host".to_owned()
        }
        TaskStatus::Running | TaskStatus::Queued => {
            "is cut off, since the turn ended before it did".to_owned()
        }
        TaskStatus::Failed | TaskStatus::TimedOut if task.agent.is_some() => {
            format!("failed: {}", one_line(task.error.as_deref().unwrap_or_default()))
        }
        _ if task.awaits_answer() => "asked a question that was not answered".to_owned(),
        _ => return None,
    };
    Some(format!("{} {fate}", name(task)))
}

pub fn name(task: &TaskRecord) -> String {
    format!("{} ({})", task.id, one_line(&task.label))
}

/// The isolated children whose work is neither in the user's files nor discarded.
pub fn unlanded(tasks: &[TaskRecord], is_remote: bool) -> Vec<&TaskRecord> {
    let runs = || tasks.iter().filter_map(|task| Some((task, task.agent.as_ref()?)));
    let mut latest = HashMap::new();
    for (task, run) in runs() {
        let id = latest.entry(run.session_id.as_str()).or_insert(task.id);
        *id = task.id.max(*id);
    }
    let left = runs().filter(|(task, run)| {
        let has_work = match task.status {
            TaskStatus::Running => !is_remote,
            _ => !run.changed_files.is_empty(),
        };
        let is_settled = run.landing.as_ref().is_some_and(|it| it.state != LandingState::NotLanded);
        let is_latest = latest.get(run.session_id.as_str()) == Some(&task.id);
        run.worktree.is_some() && has_work && !is_settled && is_latest
    });
    left.map(|(task, _)| task).collect()
}

/// A script that reads only the answer would take that work to be in its files.
pub fn about_unlanded(tasks: &[TaskRecord], chat: &SessionId, is_remote: bool) -> Vec<String> {
    let (mut remarks, mut ids) = (Vec::new(), Vec::new());
    let mut left = unlanded(tasks, is_remote);
    // A workflow's agents are named by their workflow, as it last ran.
    for workflow in tasks.iter().rev().filter(|task| task.is_workflow()) {
        let agents = left.extract_if(.., |agent| workflow.is_run_of(&agent.session_id));
        let labels = Vec::from_iter(agents.map(|agent| one_line(&agent.label)));
        if !labels.is_empty() {
            let labels = some_of(labels.into_iter(), MAX_NAMED_AGENTS);
            remarks.push(format!("{} has work that has not landed: {labels}", name(workflow)));
            ids.push(workflow.id.to_string());
        }
    }
    for task in left {
        let Some(run) = &task.agent else { continue };
        let mut line = format!("{} has not landed", name(task));
        if let Some(why) = run.landing.as_ref().and_then(|it| it.why.as_deref()) {
            line += &format!(": {}", one_line(why));
        }
        if task.session_id.as_str() == &*chat.0 {
            ids.push(task.id.to_string());
        } else if let Some(branch) = &run.branch {
            line += &format!("; a subagent started it, and its work is on the branch {branch}");
        }
        remarks.push(line);
    }
    if !ids.is_empty() {
        let host = if is_remote { ", with the same --remote" } else { "" };
        remarks.push(format!(
            "to bring that work into your files, run `coddy tasks land {chat} {}`{host}\n  \
             add --check COMMAND to test it first; `coddy tasks discard` deletes it instead",
            ids.join(" ")
        ));
    }
    remarks
}
