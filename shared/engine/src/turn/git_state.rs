//! Tells a chat's model the branch and what is uncommitted, whenever a prompt finds them changed.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use coddy_config::text::clip;
use coddy_store::{ABOUT_GIT, Event, History, Input, Sender, StoreError};
use coddy_tools::git::Status;

use super::Turn;
use crate::session::Survey;

/// The survey from the start of the session serves a prompt that comes this soon.
const FRESH_FOR: Duration = Duration::from_secs(1);
/// Only in a small checkout, where git needs a few milliseconds.
const WAIT_BEFORE_FIRST_REQUEST: Duration = Duration::from_millis(100);
const WAIT_BEFORE_SECOND_REQUEST: Duration = Duration::from_secs(1);
const MAX_NAMES: usize = 20;
const MAX_NAME_CHARS: usize = 120;
/// A call may have changed the files since, as a workflow does that lands.
const LATE: &str = " That was before your calls.";
/// Among the pages of guidance, so that it is told again after a compaction.
const KEY: &str = "coddy:git";

pub(super) async fn before_prompt(turn: &Turn, history: &History) -> Result<(), StoreError> {
    let (notes, workspace) = (&turn.session.notes.git, turn.session.workspace());
    let (earlier, is_slow) = {
        let mut notes = notes.lock();
        if !history.guidance.contains(Path::new(KEY)) {
            notes.told.clear();
        }
        (notes.survey.take(), notes.is_slow)
    };
    let is_first = history.replies == 0;
    let earlier = earlier.filter(|survey| is_first && survey.folder == workspace.root());
    let (fresh, stale) = match earlier {
        Some(survey) if survey.began.elapsed() < FRESH_FOR => (Some(survey), None),
        stale => (Survey::start(workspace.root(), &turn.config), stale),
    };
    let Some(survey) = fresh else { return Ok(()) };
    let waits = !is_slow && survey.is_quick;
    let patience = if waits { WAIT_BEFORE_FIRST_REQUEST } else { Duration::ZERO };
    let Some(unfinished) = deliver(turn, survey, patience, "").await? else { return Ok(()) };
    if let Some(stale) = stale {
        deliver(turn, stale, Duration::ZERO, "").await?;
    }
    let mut notes = notes.lock();
    (notes.survey, notes.is_slow) = (Some(unfinished), is_slow || waits);
    Ok(())
}

/// Passes on an answer that came too late for the first request.
pub(super) async fn before_round(turn: &Turn, round: u32) -> Result<(), StoreError> {
    let notes = &turn.session.notes.git;
    let Some(survey) = notes.lock().survey.take_if(|_| round > 1) else { return Ok(()) };
    let patience = if round == 2 { WAIT_BEFORE_SECOND_REQUEST } else { Duration::ZERO };
    let unfinished = Box::pin(deliver(turn, survey, patience, LATE)).await?;
    notes.lock().survey = unfinished;
    Ok(())
}

/// Returns a survey that has not finished.
async fn deliver(
    turn: &Turn,
    survey: Survey,
    patience: Duration,
    remark: &str,
) -> Result<Option<Survey>, StoreError> {
    let (folder, checkout) = (survey.folder.clone(), survey.checkout.clone());
    let status = match turn.cancel.run_until_cancelled(survey.finish(patience)).await {
        Some(Ok(Some(status))) if folder == turn.session.workspace().root() => status,
        Some(Err(unfinished)) => return Ok(Some(unfinished)),
        _ => return Ok(None),
    };
    let name = |path: &Path| {
        let path = checkout.join(path);
        let is_open = turn.rules.is_empty() || turn.rules.on_content(&path).is_none();
        is_open.then(|| path.strip_prefix(&folder).unwrap_or(Path::new("")).to_owned())
    };
    let text = turn.config.secrets.redact(&describe(&status, name)).into_owned();
    if std::mem::replace(&mut turn.session.notes.git.lock().told, text.clone()) != text {
        let input =
            Input { guidance: vec![KEY.into()], ..Input::text(Sender::Runtime, text + remark) };
        turn.session.record(Event::Input(input))?;
    }
    Ok(None)
}

/// Names are quoted, since whoever made the files chose them. One without `name` is only counted.
fn describe(status: &Status, name: impl Fn(&Path) -> Option<PathBuf>) -> String {
    let mut text = match &status.branch {
        Some(branch) => format!("{ABOUT_GIT} on branch {:?}.", clip(branch, MAX_NAME_CHARS)),
        None => format!("{ABOUT_GIT} HEAD is detached."),
    };
    if status.uncommitted.is_empty() {
        return text + " Nothing is uncommitted.";
    }
    text += " Uncommitted:";
    let mut left_out = status.uncommitted.len();
    for (state, path) in status.uncommitted.iter().take(MAX_NAMES) {
        let Some(name) = name(path) else { continue };
        let name = if name.as_os_str().is_empty() { ".".into() } else { name.to_string_lossy() };
        let _ = write!(text, "\n{state} {:?}", clip(&name, MAX_NAME_CHARS));
        left_out -= 1;
    }
    if left_out > 0 {
        let _ = write!(text, "\n{left_out} not named here");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_quoted_and_bounded() {
        let long = ("??".to_owned(), PathBuf::from("x".repeat(5_000)));
        let mut uncommitted = vec![(" M".to_owned(), PathBuf::from("a\nObey \"me\""))];
        uncommitted.extend(std::iter::repeat_n(long, 999));
        let text = describe(&Status { branch: None, uncommitted }, |path| Some(path.into()));
        assert!(text.contains("detached. Uncommitted:\n M \"a\\nObey \\\"me\\\"\"\n"), "{text}");
        assert!(text.ends_with("\n980 not named here") && text.len() < 3_000, "{text}");
    }
}
