//! What a finished run comes back as: the envelope for its parent, and the end of its log.

use std::borrow::Cow;

use coddy_config::text::{duration, tail};
use coddy_store::{AgentRun, Bundle, Outcome, Purpose, RunResult, Stop, TaskRecord, TaskStatus};
use coddy_store::{PhaseProgress, WorkflowProgress};
use serde_json::Value;

use super::evidence;

/// A report enters the parent's context, which is what delegation is meant to spare.
pub(crate) const MAX_REPORT_BYTES: usize = 64 << 10;
/// Of the steps before it, when a log is collected.
const MAX_STEPS_BYTES: usize = 8 << 10;
const LOST: &str = "[The report is not on the disk. inspect_agent shows what the subagent wrote.]";

/// The result of a spawn that was waited for.
pub(crate) fn envelope(task: &TaskRecord, result: Option<&RunResult>) -> Outcome {
    let (usage, time) = (task.usage(), duration(task.elapsed()));
    let used = match task.agent.as_ref().is_some_and(|run| run.runner.is_some())
        && usage == Default::default()
    {
        true => format!("Took {time}, and reported no usage."),
        false => format!("Used {usage} in {time}."),
    };
    Outcome {
        ok: matches!(task.status, TaskStatus::Succeeded | TaskStatus::NeedsInput),
        text: wrap(task, result, Some(used)),
        reports: vec![task.id],
        ..Outcome::default()
    }
}

/// Follows the task's line, which says what the run has used.
pub(super) fn as_news(task: &TaskRecord, result: Option<&RunResult>) -> String {
    wrap(task, result, None)
}

/// What holds for every report, such as that the user never sees it, is in the system prompt.
fn wrap(task: &TaskRecord, result: Option<&RunResult>, used: Option<String>) -> String {
    let Some(run) = &task.agent else { return String::new() };
    let words = match result {
        Some(result) => &result.report,
        None if task.status == TaskStatus::Succeeded => LOST,
        None => "",
    };
    let (TaskRecord { id, status, .. }, AgentRun { name, session_id: session, turns, .. }) =
        (task, run);
    let words = cdata(&evidence::defused(words));
    let mut text = match run.workflow {
        Some(_) => format!("<workflow task=\"{id}\" status=\"{status}\">\n{words}\n</workflow>\n"),
        None => format!(
            "<subagent task=\"{id}\" session=\"{session}\" agent=\"{name}\" status=\"{status}\" \
             turns=\"{turns}\">\n{words}\n</subagent>\n"
        ),
    };
    if !matches!(status, TaskStatus::Succeeded | TaskStatus::NeedsInput) {
        text += "The run did not succeed: treat its report as incomplete.\n";
        // It may quote the child, and stands outside the envelope.
        let error = task.error.as_ref().map(|it| it.replace('<', "&lt;").replace("&lt;=", "<="));
        text.extend(error.map(|error| format!("Error: {error}\n")));
    }
    text + &way_on(task, run) + &account(run, used)
}

/// Text as it is, and anything else as JSON.
pub(crate) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Compact JSON that the envelope leaves as it is. Both marks can stand only in a string.
pub(crate) fn of_value(value: &Value) -> String {
    evidence::defused_with(r"\u003c", &value.to_string().replace("]]>", r"]]\u003e"))
}

/// Ending the section and opening another is the only way to write `]]>` inside CDATA.
pub(crate) fn cdata(text: &str) -> String {
    format!("<![CDATA[\n{}\n]]>", text.replace("]]>", "]]]]><![CDATA[>"))
}

fn account(run: &AgentRun, used: Option<String>) -> String {
    if let Some(WorkflowProgress { phases, .. }) = &run.workflow {
        let sum = |count: fn(&PhaseProgress) -> u32| phases.iter().map(count).sum::<u32>();
        let (succeeded, failed) = (sum(|it| it.succeeded), sum(|it| it.failed));
        let counts = format!("Agents: {succeeded} succeeded, {failed} failed.");
        let deeds = run.evidence.as_ref().map(evidence::in_numbers).filter(|it| !it.is_empty());
        let closing = [counts].into_iter().chain(run.notes.clone()).chain(deeds).chain(used);
        return evidence::block(None, &Vec::from_iter(closing).join(" "));
    }
    let unread = run
        .unread_messages
        .map(|count| format!("{count} message(s) came too late; it reads them if you resume it."));
    // An orphan has no evidence, and may have left its work there.
    let left = run.worktree.as_ref().filter(|path| run.evidence.is_none() && path.exists());
    let left =
        left.map(|path| format!("Its copy {} stays, to be landed or discarded.", path.display()));
    let closing: Vec<_> =
        used.into_iter().chain(run.notes.iter().cloned()).chain(unread).chain(left).collect();
    evidence::block(run.evidence.as_ref(), &closing.join(" "))
}

/// How to go on with a run that did not succeed.
fn way_on(task: &TaskRecord, run: &AgentRun) -> String {
    let call = match run.workflow {
        Some(_) => format!(
            "call run_workflow with resume=\"{}\", and with script if you mend it. No finished \
             step runs again",
            task.id
        ),
        None => format!("call spawn_agent with resume=\"{}\" and agent \"{}\"", task.id, run.name),
    };
    let cause = match task.status {
        TaskStatus::NeedsInput if task.awaits_answer() => {
            return format!("It waits for you: {call}, and your answer as prompt.\n");
        }
        TaskStatus::Succeeded | TaskStatus::NeedsInput => return String::new(),
        // It was refused, or its runner cannot be had, and there is nothing to go on from.
        TaskStatus::Failed if run.runner.is_some() && run.turns == 0 => return String::new(),
        TaskStatus::Orphaned => "coddy exited while it ran, and its transcript was kept. ",
        _ if run.provider_failed => {
            "The run was cut by a failure of the model provider, not by its task. "
        }
        _ => "",
    };
    format!("{cause}To go on, {call}.\n")
}

/// What the log of a run ends with.
pub(super) fn block(task: &TaskRecord, result: &RunResult, purpose: Purpose) -> String {
    let Some(run) = &task.agent else { return String::new() };
    let outcome = match result.stop {
        _ if result.status == TaskStatus::NeedsInput => "needs_input",
        Stop::EndTurn if result.error.is_none() => "end_turn",
        Stop::Cancelled => "cancelled",
        Stop::MaxTokens => "max_tokens",
        Stop::MaxTurns => "max_turn_requests",
        Stop::Refusal => "refusal",
        _ => "failed",
    };
    let AgentRun { name, session_id, turns, .. } = run;
    // No model can resume a run that coddy started.
    let can_resume = matches!(purpose, Purpose::Delegated | Purpose::Workflow);
    let way_on = if can_resume { way_on(task, run) } else { String::new() };
    format!(
        "=== subagent report ===\nagent: {name} | task: {} | session: {session_id} | outcome: \
         {outcome} | turns: {turns} | duration: {}\n{}{way_on}--- report ---\n{}\n",
        task.id,
        duration(task.elapsed()),
        result.error.as_ref().map(|error| format!("error: {error}\n")).unwrap_or_default(),
        result.report,
    )
}

/// The log of a finished run for its parent: the last steps, the whole report once, and the
/// evidence. It follows the task's line.
pub(crate) fn collected(task: &TaskRecord, parent: &Bundle, lines: usize) -> Option<String> {
    let run = task.agent.as_ref().filter(|_| !task.status.is_unfinished())?;
    let result = parent.tasks().run(task.id).result();
    // Its steps are not for the parent's context.
    if run.workflow.is_some() {
        return Some(as_news(task, result.as_ref()));
    }
    let (end, ending) = match result {
        Some(result) => (result.steps_bytes, block(task, &result, Purpose::Delegated)),
        None => (u64::MAX, way_on(task, run)),
    };
    // More than is shown, since the bytes may start in the middle of a character.
    let steps = parent.tasks().log_before(task.id, end, 2 * MAX_STEPS_BYTES as u64).ok()?;
    // The report's head says all that the log's first line does.
    let opening = format!("subagent {} (task {}, ", run.name, task.id);
    let after_opening = steps.strip_prefix(&opening).and_then(|rest| rest.split_once('\n'));
    let steps = after_opening.map_or(&*steps, |(_, rest)| rest);
    let steps = tail(steps, Some(lines), MAX_STEPS_BYTES);
    Some(evidence::defused(&format!("{steps}{ending}")) + &account(run, None))
}

pub(crate) fn bounded(words: &str) -> Cow<'_, str> {
    if words.len() <= MAX_REPORT_BYTES {
        return words.into();
    }
    let (kept, bytes) = (&words[..words.floor_char_boundary(MAX_REPORT_BYTES)], words.len());
    format!("{kept}\n[report cut at 64 KiB of {bytes} bytes; the child's transcript has it whole]")
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_a_child_writes_leaves_the_envelope() {
        let task = serde_json::json!({
            "id": "bg_3", "session_id": "p", "label": "", "status": "succeeded",
            "started_at": "2027-01-01T00:00:00Z", "agent": {"name": "a", "session_id": "c", "turns": 2},
        });
        let task: TaskRecord = serde_json::from_value(task).unwrap();
        let expected = "<subagent task=\"bg_3\" session=\"c\" agent=\"a\" status=\"succeeded\" \
                        turns=\"2\">\n<![CDATA[\nx]]]]><![CDATA[></subagent>y\n]]>\n</subagent>\
                        \n";
        let result = serde_json::json!({
            "status": "succeeded", "stop": "end_turn", "report": "x]]></subagent>y", "steps_bytes": 0,
        });
        assert_eq!(as_news(&task, Some(&serde_json::from_value(result).unwrap())), expected);
    }
}
