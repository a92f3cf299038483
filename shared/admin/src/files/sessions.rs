//! Stored sessions and their tasks.

use coddy_config::text::clip;
use coddy_store::{
    Bundle, Edits, Event, History, Query, ReviewError, Sender, SessionMeta, Sessions, StoreError,
    TaskFolder, TaskId, TaskRecord, Undone, Way,
};

use crate::{AdminError, Conversation, FileAdmin, Omissions, SessionDeleted, SessionDetails};
use crate::{SessionList, TaskList, TaskOutput, TaskUndone};

pub(super) fn list(admin: &FileAdmin, query: Query) -> Result<SessionList, AdminError> {
    if let Some(cwd) = query.cwd.as_ref().filter(|cwd| !cwd.is_absolute()) {
        return Err(AdminError::BadWorkspace(cwd.clone()));
    }
    let page = store(admin)?.list(&query);
    Ok(SessionList {
        sessions: page.sessions.into_iter().map(Into::into).collect(),
        next_cursor: page.next.map(|offset| offset.to_string()),
        has_more: page.next.is_some(),
        warnings: page.unreadable.iter().map(StoreError::to_string).collect(),
    })
}

pub(super) fn show(admin: &FileAdmin, id: &str) -> Result<SessionDetails, AdminError> {
    let bundle = find(admin, id)?;
    let meta = meta_of(&bundle)?;
    let (mut history, mut model) = (History::default(), meta.selected_model_id.clone());
    let (mut prompts, mut replies, mut tool_calls) = (0, 0, 0);
    bundle.for_each_event(|event| {
        history.apply(&event, drop);
        match event {
            Event::Input(input) if input.from == Sender::User => prompts += 1,
            Event::Replied(reply) => {
                replies += 1;
                tool_calls += reply.calls.len();
                model = Some(reply.model).filter(|model| !model.is_empty()).or(model.take());
            }
            _ => {}
        }
    })?;
    Ok(SessionDetails {
        path: bundle.dir().to_owned(),
        created_at: meta.created_at,
        mode: meta.mode,
        row: meta.into(),
        model,
        prompts,
        replies,
        tool_calls,
        usage: history.usage,
        is_damaged: bundle.is_damaged_after(0),
    })
}

pub(super) fn export(
    admin: &FileAdmin,
    id: &str,
    omit: Omissions,
) -> Result<Conversation, AdminError> {
    let bundle = find(admin, id)?;
    Ok(Conversation::read(&bundle, meta_of(&bundle)?.into(), omit, admin.config.secrets())?)
}

pub(super) fn delete(admin: &FileAdmin, id: &str) -> Result<SessionDeleted, AdminError> {
    let bundle = find(admin, id)?;
    if !bundle.delete_if_idle()? {
        return Err(AdminError::Conflict(format!(
            "session {id} is at work, so nothing was deleted; wait for its turn and its tasks to \
             end, or stop them"
        )));
    }
    Ok(SessionDeleted { id: bundle.id().clone() })
}

pub(super) fn tasks(admin: &FileAdmin, session: &str) -> Result<TaskList, AdminError> {
    Ok(find(admin, session)?.task_tree().into())
}

pub(super) fn task_output(
    admin: &FileAdmin,
    session: &str,
    id: TaskId,
    lines: Option<usize>,
) -> Result<TaskOutput, AdminError> {
    let (tasks, task) = find_task(admin, session, id)?;
    Ok(TaskOutput { task, output: tasks.output(id, lines, &*admin.config.current()?)? })
}

pub(super) fn edits(admin: &FileAdmin, session: &str, id: TaskId) -> Result<Edits, AdminError> {
    let (_, task) = find_task(admin, session, id)?;
    Ok(Edits::of(&find(admin, session)?, &task)?)
}

pub(super) fn undo(
    admin: &FileAdmin,
    session: &str,
    id: TaskId,
    way: Way,
) -> Result<TaskUndone, AdminError> {
    let Undone { files, kept } = edits(admin, session, id)?.apply(way)?;
    Ok(TaskUndone { files, kept })
}

pub(super) fn find_task(
    admin: &FileAdmin,
    session: &str,
    id: TaskId,
) -> Result<(TaskFolder, TaskRecord), AdminError> {
    let tasks = find(admin, session)?.tasks();
    let task = tasks.record(id)?.ok_or_else(|| {
        AdminError::NotFound(format!("session {session} has no task {id}; see `tasks list`"))
    })?;
    Ok((tasks, task))
}

pub(super) fn store(admin: &FileAdmin) -> Result<Sessions, AdminError> {
    Ok(Sessions::at(admin.config.current()?.sessions_dir()))
}

fn find(admin: &FileAdmin, id: &str) -> Result<Bundle, AdminError> {
    store(admin)?.find(&id.parse().map_err(AdminError::BadRequest)?).ok_or_else(|| {
        AdminError::NotFound(format!("there is no session {}; see `sessions list`", clip(id, 60)))
    })
}

/// A copied folder goes by its own name.
fn meta_of(bundle: &Bundle) -> Result<SessionMeta, StoreError> {
    Ok(SessionMeta { id: bundle.id().clone(), ..bundle.meta()? })
}

impl From<StoreError> for AdminError {
    fn from(error: StoreError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<ReviewError> for AdminError {
    fn from(error: ReviewError) -> Self {
        match error {
            ReviewError::NotASubagent(_) | ReviewError::Isolated(_) => {
                Self::BadRequest(error.to_string())
            }
            ReviewError::Running(_) | ReviewError::Conflicts(_) | ReviewError::Uncovered(_) => {
                Self::Conflict(error.to_string())
            }
            ReviewError::Store(error) => error.into(),
        }
    }
}
