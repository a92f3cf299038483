//! Taking back what a landing, or a turn's sandboxed commands, did to the user's files.

use std::path::Path;

use coddy_config::Config;
use coddy_store::{
    Applied, Bundle, ChangeSet, Landing, LandingState, ReviewError, TaskPath, Undone, Way,
};
use jiff::Timestamp;

use super::transaction::{Record, Transaction};
use super::{Conflict, Merge, rights};
use crate::snapshot::shown;

/// Undoes or redoes the landing of one child of `session`, or all those of a workflow, or with no `task` the session's latest
/// change as a whole: three ways, and all of it or none. `None` if there is no such change.
/// It blocks.
pub fn undo(
    session: &Bundle,
    task: Option<TaskPath>,
    way: Way,
    config: &Config,
) -> Result<Option<Undone>, ReviewError> {
    if chosen(session, task, way).is_empty()
        && !super::transaction::is_pending(&config.sessions_dir())
    {
        return Ok(None);
    }
    let transaction = Transaction::begin(&config.sessions_dir()).map_err(ReviewError::Busy)?;
    let parts = chosen(session, task, way);
    let Some(root) = parts.first().map(|(_, applied)| applied.root.clone()) else {
        return Ok(None);
    };
    if !root.is_dir() {
        return Err(ReviewError::Failed(format!("{} is gone", root.display())));
    }
    let rights = Vec::from_iter(parts.iter().flat_map(|(_, it)| it.rights.clone()));
    let mut tasks = Vec::from_iter(parts.iter().filter_map(|(_, it)| Some(it.task?.task)));
    let (changes, others) = rights::around(&root, &rights, way, || {
        let (mut merge, mut records, now) = (Merge::onto(&root), Vec::new(), Timestamp::now());
        for (owner, mut applied) in parts {
            let changes = applied.changes()?;
            let changes = if way == Way::Undo { changes.reversed() } else { changes };
            merge.add(&changes).map_err(refused)?;
            applied.warn_once()?;
            records.extend(marked(&owner, applied, (way == Way::Undo).then_some(now))?);
        }
        let changes = merge.changes();
        write(&transaction, session, (&root, &changes), records).map(|()| changes)
    })?;
    tasks.sort();
    tasks.dedup();
    let others = others.iter().filter(|path| changes.get(path).is_none());
    let paths = changes.iter().map(|it| &it.path).chain(others);
    let files = paths.map(|path| shown(path).into()).collect();
    Ok(Some(Undone { files, landings: tasks, ..Undone::default() }))
}

/// Whether a landing of `task` was taken back, and has not been made again.
pub fn is_undone(session: &Bundle, task: TaskPath) -> bool {
    !chosen(session, Some(task), Way::Redo).is_empty()
}

pub(super) fn refused(conflicts: Vec<Conflict>) -> ReviewError {
    ReviewError::Conflicts(conflicts.iter().map(Conflict::to_string).collect())
}

/// What says that `applied` was undone at that time, or with none that it is in force.
pub(super) fn marked(
    owner: &Bundle,
    mut applied: Applied,
    undone_at: Option<Timestamp>,
) -> Result<Vec<Record>, ReviewError> {
    applied.undone_at = undone_at;
    let mut records = vec![Record::new(applied.path(), &applied)];
    if let Some(task) = applied.task {
        let state = if undone_at.is_some() { LandingState::Undone } else { LandingState::Landed };
        let landing = Landing::path(&task.owner(owner)?.tasks(), task.own_id());
        records.push(Record::new(landing, &Landing::new(state)));
    }
    Ok(records)
}

pub(super) fn write(
    transaction: &Transaction,
    session: &Bundle,
    (root, changes): (&Path, &ChangeSet),
    records: Vec<Record>,
) -> Result<(), ReviewError> {
    let folder = session.meta().map(|meta| coddy_config::canonical(&meta.cwd)).unwrap_or_default();
    let committed = transaction.commit((root, &folder), changes, records);
    committed.map_err(|why| ReviewError::Failed(format!("nothing was changed: {why}")))?;
    super::unsaved::note_replaced(root, changes);
    Ok(())
}

/// With the session that made each, in the order in which they are to be merged.
fn chosen(session: &Bundle, task: Option<TaskPath>, way: Way) -> Vec<(Bundle, Applied)> {
    let child_of = |task: TaskPath| Some(task.find(session).ok()?.1.agent?.session_id);
    let named = task.and_then(|task| task.find(session).ok());
    let mut parts = applied_in(session, task.is_none());
    if let Some(task) = task {
        // A resumed child or workflow goes by the id of any of its runs.
        let wanted = child_of(task);
        let as_named = |own: TaskPath| TaskPath { agent: task.agent.and(own.agent), ..own };
        parts.retain(|(_, it)| it.task.is_some_and(|own| child_of(as_named(own)) == wanted));
    }
    if way == Way::Redo {
        // What has landed again since is there already.
        let landed = parts.iter().filter(|(_, it)| it.undone_at.is_none() && it.task.is_some());
        let landed = Vec::from_iter(landed.map(|(owner, it)| (owner.id().clone(), it.task)));
        parts.retain(|(owner, it)| !landed.contains(&(owner.id().clone(), it.task)));
    }
    let time = |applied: &Applied| match way {
        Way::Undo => applied.undone_at.is_none().then_some(applied.at),
        Way::Redo => applied.undone_at,
    };
    let latest = parts.iter().filter_map(|(_, applied)| time(applied)).max();
    let root = parts.iter().rfind(|(_, it)| time(it) == latest).map(|(_, it)| it.root.clone());
    let takes_all = way == Way::Undo && named.is_some_and(|(_, task)| task.is_workflow());
    parts.retain(|(_, it)| {
        time(it).is_some() && (takes_all || time(it) == latest) && root.as_ref() == Some(&it.root)
    });
    if way == Way::Undo {
        parts.reverse();
    }
    parts
}

pub(super) fn applied_in(session: &Bundle, with_descendants: bool) -> Vec<(Bundle, Applied)> {
    let mut all = Vec::from_iter(Applied::all(session).into_iter().map(|it| (session.clone(), it)));
    if with_descendants {
        all.extend(session.children().iter().flat_map(|child| applied_in(child, true)));
    }
    all
}
