//! `/rewind`, and `/diff` without a task: a chat's last turns, taken back or shown.

mod turns;
mod wish;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::Config;
use coddy_config::text::{clip, fenced, fenced_as, printable, some_of};
use coddy_store::{Change, Event, ReviewError, Rewound, TaskId};
use coddy_tools::landing::{self, Proposal, TurnChanges, blocking};
use futures_util::FutureExt;
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use self::turns::Log;
use self::wish::{Rewind, Wish};
use super::command_turn;
use super::commands::Effect;
use super::review_commands::MAX_SHOWN_CHARS;
use crate::session::{Conversation, TurnBody, recovery};
use crate::workflows::landing::Setting;
use crate::{EngineError, Result, Session};

const MAX_NAMED: usize = 50;
const MAX_PROMPT_CHARS: usize = 2_000;
const NEVER_COVERED: &str = "what commands did to ignored files, in submodules or outside the \
                             repository";

/// It takes the place of a turn, so that none runs meanwhile, and so that it can ask.
pub(super) fn run(chat: &Arc<Session>, words: &str) -> Result<Effect> {
    super::files(&chat.engine).require_operator()?;
    let wish = Wish::parse(words).map_err(EngineError::Invalid)?;
    let (config, cancel) = (chat.engine.config()?, chat.closing.child_token());
    let (session, own_config, stop) = (chat.clone(), config.clone(), cancel.clone());
    let run: TurnBody = Box::new(move |_, conversation| {
        async move {
            let (config, over) = (&own_config, &CancellationToken::new());
            let setting =
                Setting { session: &session, config, cancel: &stop, chat_turn_over: over };
            let answer = carry_out(&wish, &setting, conversation).await;
            let answer = answer.unwrap_or_else(|error| explain(error, &wish));
            let notice = Event::Notice(config.secrets.redact(&answer).into_owned());
            command_turn::stop_after(session.record(notice), &stop)
        }
        .boxed()
    });
    command_turn::start(chat, config, cancel, run).map(Effect::Turn)
}

pub(super) async fn diff(chat: Arc<Session>) -> String {
    let shown = async {
        let config =
            chat.engine.config().map_err(|error| ReviewError::Failed(error.to_string()))?;
        let Some(last) = Log::of(&chat)?.turns.pop() else {
            return Ok("This chat has had no turn yet.".into());
        };
        let changes = changes_since(last.at, &chat, &config).await?;
        let (patch, changes) = blocking(move || (changes.patch(), changes)).await?;
        let mut parts = vec![match &*patch {
            "" => "No change to your files is on record for the last turn.".into(),
            patch => fenced_as("diff", &clip(patch, MAX_SHOWN_CHARS)),
        }];
        let unsure = changes.unsure_files();
        parts.extend(listed("These changed while a command ran, perhaps not by it:", &unsure));
        parts.push(gaps("Not shown", &changes));
        Ok(config.secrets.redact(&parts.join("\n\n")).into_owned())
    };
    shown.await.unwrap_or_else(|error: ReviewError| fenced(&error.to_string()))
}

async fn carry_out(
    wish: &Wish,
    setting: &Setting<'_>,
    conversation: &mut Conversation,
) -> Result<String, ReviewError> {
    recovery::mend(setting.session, conversation)?;
    let log = Log::of(setting.session)?;
    match wish {
        Wish::Rewind(wish) => rewind(wish, &log, setting).await,
        Wish::Undo => undo(&log, setting).await,
    }
}

async fn rewind(wish: &Rewind, log: &Log, setting: &Setting<'_>) -> Result<String, ReviewError> {
    let Setting { session: chat, config, .. } = *setting;
    let count = log.turns.len();
    let first =
        count.checked_sub(wish.turns).and_then(|at| log.turns.get(at)).ok_or_else(|| {
            ReviewError::Failed(format!("this chat has {} to take back", turns(count)))
        })?;
    let tasks = log.tasks_since(first.start);
    require_ended(&tasks, chat)?;
    let (mut changes, mut parts) = (TurnChanges::none(chat.workspace().root()), Vec::new());
    if wish.files {
        changes = changes_since(first.at, chat, config).await?;
        let left = choose(wish, &mut changes, setting).await?;
        parts.extend(listed("These keep what may be someone else's changes:", &left));
        parts.push(gaps("Not covered", &changes));
    }
    let span = if wish.conversation { first.start..log.end } else { 0..0 };
    let (bundle, own_config) = (chat.bundle.clone(), config.clone());
    let done = blocking(move || changes.take_back(span, &bundle, &own_config)).await??;
    let what = if wish.turns == 1 {
        "the last turn".into()
    } else {
        format!("the last {} turns", wish.turns)
    };
    let files = written(&done, chat).await;
    let outcome = restored_and_deleted(&done);
    if wish.conversation {
        let rewound = Rewound { turns: done.turns, are_back: false, tasks };
        change_conversation(rewound, log, chat)?;
        let ended = log.older_reports_since(first.start);
        if !ended.is_empty() {
            let ended = some_of(ended.iter().map(TaskId::to_string), MAX_NAMED);
            chat.bundle.leave_note(&format!("{ended} ended; background_output has the result."))?;
        }
    } else if files.is_empty() {
        parts.insert(0, format!("No change to your files is on record for {what}."));
        return Ok(parts.join("\n\n"));
    } else {
        let files = some_of(files.iter().map(|file| format!("{file:?}")), MAX_NAMED);
        chat.bundle.leave_note(&format!("The user took back what {what} did to {files}."))?;
    }
    let mut answer = vec![match (wish.conversation, wish.files) {
        (true, true) if files.is_empty() => format!("Took back {what}. No file had to change."),
        (true, true) => format!("Took back {what}."),
        (true, false) => format!("Took back the conversation of {what}. Your files stay."),
        (false, _) => format!("Took back what {what} did to your files. The conversation stays."),
    }];
    answer.extend(outcome);
    answer.extend(parts);
    if wish.conversation && !first.prompt.is_empty() {
        let prompt = fenced(&clip(&first.prompt, MAX_PROMPT_CHARS));
        answer.push(format!("The chat goes on from before this prompt:\n{prompt}"));
    }
    answer.push("`/rewind undo` brings it all back.".into());
    Ok(answer.join("\n\n"))
}

async fn undo(log: &Log, setting: &Setting<'_>) -> Result<String, ReviewError> {
    let (chat, config) = (setting.session, setting.config.clone());
    chat.look_at_trail().await;
    let bundle = chat.bundle.clone();
    let Some(done) = blocking(move || landing::undo_rewind(&bundle, &config)).await?? else {
        return Ok("There is no rewind to take back.".into());
    };
    written(&done, chat).await;
    let outcome = restored_and_deleted(&done);
    if done.turns.is_empty() {
        chat.bundle.leave_note("The user restored the changes that they had taken back.")?;
    } else {
        let rewound = Rewound { turns: done.turns, are_back: true, tasks: Vec::new() };
        change_conversation(rewound, log, chat)?;
    }
    let parts = ["The rewind was taken back.".into()].into_iter().chain(outcome);
    Ok(Vec::from_iter(parts).join("\n\n"))
}

/// What still runs would go on changing files, and report to a model that does not know of it.
fn require_ended(tasks: &[TaskId], chat: &Session) -> Result<(), ReviewError> {
    let record = |id: &TaskId| chat.bundle.tasks().record(*id).ok().flatten();
    let mut records = tasks.iter().filter_map(record);
    match records.find(|task| task.status.is_unfinished() && !task.is_system()) {
        Some(task) => Err(ReviewError::Failed(format!(
            "{0} is still running; wait for its end, or stop it with /stop {0}",
            task.id
        ))),
        None => Ok(()),
    }
}

async fn changes_since(
    start: Timestamp,
    chat: &Session,
    config: &Arc<Config>,
) -> Result<TurnChanges, ReviewError> {
    // Before the look, which begins a step of its own while a command runs.
    let time = start..Timestamp::now();
    chat.look_at_trail().await;
    let (bundle, workspace, config) = (chat.bundle.clone(), chat.workspace(), config.clone());
    blocking(move || TurnChanges::within(time, &bundle, workspace.root(), &config)).await?
}

/// Leaves out what the person wants to keep. Returns the uncertain files that they did not confirm.
async fn choose(
    wish: &Rewind,
    changes: &mut TurnChanges,
    setting: &Setting<'_>,
) -> Result<Vec<PathBuf>, ReviewError> {
    let workspace = setting.session.workspace();
    for name in &wish.except {
        let from = [workspace.root().join(name), changes.root.join(name)];
        if !from.iter().any(|path| changes.leave(path)) {
            return Err(ReviewError::Failed(format!("those turns did not change {name:?}")));
        }
    }
    let unsure = changes.unsure_files();
    if wish.all || unsure.is_empty() {
        return Ok(Vec::new());
    }
    let names = some_of(unsure.iter().map(|file| name_of(file)), MAX_NAMED);
    let summary = vec![
        format!(
            "These changed while a command ran, so they may be your work or another chat's, or have \
             been moved here: {names}"
        ),
        "Allow takes them back too. Reject leaves those changes, and takes back the rest.".into(),
    ];
    let diff = changes.unsure_preview(summary, &workspace, setting.config);
    let subject = format!("also take back {}", clip(&names, 200));
    let answer =
        setting.ask("rewind", Proposal { subject, reason: None, diff }, None, || false).await;
    if setting.cancel.is_cancelled() {
        return Err(ReviewError::Failed("it was cancelled".into()));
    }
    if answer.is_ok() {
        return Ok(Vec::new());
    }
    changes.leave_unsure();
    Ok(unsure)
}

/// The names of the files. No command that still runs is to be blamed for them.
async fn written(done: &landing::Rewound, chat: &Session) -> Vec<PathBuf> {
    let in_full = |change: &Change| Change { path: done.root.join(&change.path), ..change.clone() };
    if let Some(trail) = chat.trail() {
        trail.pass_over(&Vec::from_iter(done.changes.iter().map(in_full))).await;
    }
    chat.sandboxes.note_write(&done.root).await;
    done.changes.iter().map(|change| change.path.clone()).collect()
}

fn restored_and_deleted(done: &landing::Rewound) -> Vec<String> {
    let list = |(heading, is_gone): (&str, bool)| {
        let changes = done.changes.iter().filter(|change| change.after.is_none() == is_gone);
        listed(heading, &Vec::from_iter(changes.map(|change| change.path.clone())))
    };
    [("Restored:", false), ("Deleted:", true)].into_iter().filter_map(list).collect()
}

fn change_conversation(rewound: Rewound, log: &Log, chat: &Session) -> Result<(), ReviewError> {
    let plan = log.plan_at(if rewound.are_back { rewound.turns.end } else { rewound.turns.start });
    // What only those turns told the model is to be said again.
    if let Some(told) = chat.notes.told_of_sandbox.lock().as_mut() {
        told.last = told.in_frame;
    }
    if log.turns.first().is_some_and(|first| first.start == rewound.turns.start) {
        *chat.notes.opening_context.lock() = None;
    }
    chat.record(Event::Rewound(Box::new(rewound)))?;
    if plan != log.plan_at(log.end) {
        chat.record(Event::Plan(plan))?;
    }
    Ok(())
}

fn explain(error: ReviewError, wish: &Wish) -> String {
    let remedy = match (&error, wish) {
        (ReviewError::Conflicts(_), Wish::Undo) => "\nTake those later changes out, and try again.",
        (ReviewError::Conflicts(_), _) => "\nTo leave such a file as it is, add: except PATH",
        _ => "",
    };
    fenced(&format!("Nothing was taken back: {error}{remedy}"))
}

fn gaps(heading: &str, changes: &TurnChanges) -> String {
    if changes.gaps.is_empty() {
        return format!("{heading}: {NEVER_COVERED}.");
    }
    let gaps = changes.gaps.iter().take(MAX_NAMED).map(String::as_str).chain([NEVER_COVERED]);
    format!("{heading}:\n{}", fenced(&Vec::from_iter(gaps).join("\n")))
}

fn listed(heading: &str, files: &[PathBuf]) -> Option<String> {
    let mut lines = Vec::from_iter(files.iter().take(MAX_NAMED).map(|file| name_of(file)));
    lines
        .extend((files.len() > MAX_NAMED).then(|| format!("and {} more", files.len() - MAX_NAMED)));
    (!lines.is_empty()).then(|| format!("{heading}\n{}", fenced(&lines.join("\n"))))
}

fn name_of(file: &Path) -> String {
    printable(&file.to_string_lossy()).replace('\n', "\\n")
}

fn turns(count: usize) -> String {
    match count {
        0 => "no turn".into(),
        1 => "1 turn".into(),
        count => format!("{count} turns"),
    }
}
