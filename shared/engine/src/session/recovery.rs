//! Taking over a session from the disk, and closing what a dead process left open in it.

use std::sync::Arc;

use coddy_store::{Event, StoreError};

use super::{Conversation, Session};

/// Reads a stored session in, and mends it unless a turn is running elsewhere.
pub(super) fn restore(session: &Session) -> Result<(), StoreError> {
    let Some(mut conversation) = session.turns.unless_running(std::mem::take) else {
        return Ok(());
    };
    conversation.read_stored(&session.feed)?;
    let is_cut =
        conversation.history().is_unfinished() || session.bundle.goes_on_after(session.cursor());
    if is_cut
        && !is_running_as_child(session)
        && let Some(_lock) = session.bundle.lock_turn()?
    {
        mend(session, &mut conversation)?;
    }
    session.turns.unless_running(|kept| {
        session.desk.set_grants(&conversation.history().grants);
        *kept = conversation;
    });
    Ok(())
}

/// Catches up with other processes and closes what a dead one left open. The caller holds
/// the turn lock.
pub(crate) fn mend(session: &Session, conversation: &mut Conversation) -> Result<(), StoreError> {
    let notice = session.feed.take_over(conversation.cursor())?.map(|original| {
        Event::Notice(format!(
            "The last turn was damaged, as by a power cut, and is loaded up to the damage. \
             The original is kept as {}.",
            original.display()
        ))
    });
    // Nobody reads a child's notices, so its parent is told in the report.
    if let (Some(Event::Notice(notice)), Some(run)) = (&notice, session.run()) {
        run.watcher.attest(notice.clone());
    }
    conversation.catch_up(&session.feed)?;
    let history = conversation.history();
    let not_ours = history.mail.unended.iter().filter(|&&id| session.tasks.get(id).is_none());
    let (elsewhere, ended): (Vec<_>, Vec<_>) = not_ours
        .filter_map(|&id| session.bundle.tasks().record(id).ok()?)
        .partition(|task| task.status.is_unfinished());
    let is_dead = |asker| elsewhere.is_empty() && !session.engine.is_in_turn(asker);
    let relays = history.open_relays.iter().filter(|(_, asker)| asker.as_ref().is_none_or(is_dead));
    let relays = relays.map(|(id, _)| Event::RelayEnded { id: id.clone(), ok: false, ran: None });
    let tasks = ended.into_iter().map(|task| Event::TaskEnded(Box::new(task)));
    relays
        .chain(tasks)
        .chain(history.close_turn())
        .chain(notice)
        .try_for_each(|event| session.feed.append(&Arc::new(event)))
}

/// A child holds no turn lock: its parent's task says whether it runs.
fn is_running_as_child(session: &Session) -> bool {
    let task = session.choices.read(|meta| meta.subagent_task_id);
    let record = || session.bundle.parent_tasks()?.record(task?).ok().flatten();
    record().is_some_and(|record| record.status.is_unfinished())
}

/// Finishes or takes back a landing that a killed process left half done, in whichever session.
pub(super) fn settle_landing(session: &super::Session) -> crate::Result<()> {
    let outcome = coddy_tools::landing::recover(&session.engine.config()?.sessions_dir());
    Ok(outcome.iter().try_for_each(|notice| session.tell_once(notice))?)
}
