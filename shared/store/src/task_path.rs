//! The name of a task as a chat sees it, which for a workflow's agent leads through the workflow.

use std::fmt;
use std::str::FromStr;

use coddy_config::text::clip;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::{Bundle, ReviewError, TaskId, TaskRecord};

/// `bg_3`, or `bg_3/bg_7` for an agent of the workflow `bg_3`.
#[derive(
    SerializeDisplay, DeserializeFromStr, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash,
)]
pub struct TaskPath {
    pub task: TaskId,
    pub agent: Option<TaskId>,
}

impl TaskPath {
    /// The id within the session that started it.
    pub fn own_id(self) -> TaskId {
        self.agent.unwrap_or(self.task)
    }

    /// The session that started it: `session`, or that of a workflow of `session`.
    pub fn owner(self, session: &Bundle) -> Result<Bundle, ReviewError> {
        if self.agent.is_none() {
            return Ok(session.clone());
        }
        let task = session.tasks().record(self.task)?.ok_or(ReviewError::Unknown(self.task))?;
        match task.agent.filter(|run| run.workflow.is_some()) {
            Some(run) => Ok(session.child(run.session_id)),
            None => Err(ReviewError::NoSuchAgent(self)),
        }
    }

    /// Its record, after its [`Self::owner`].
    pub fn find(self, session: &Bundle) -> Result<(Bundle, TaskRecord), ReviewError> {
        let owner = self.owner(session)?;
        let task = owner.tasks().record(self.own_id())?.ok_or_else(|| self.unknown())?;
        Ok((owner, task))
    }

    pub fn unknown(self) -> ReviewError {
        self.agent.map_or(ReviewError::Unknown(self.task), |_| ReviewError::NoSuchAgent(self))
    }
}

impl ToSchema for TaskPath {}

impl PartialSchema for TaskPath {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new()
            .schema_type(Type::String)
            .description(Some("`bg_3`, or `bg_3/bg_7` for an agent of the workflow `bg_3`."))
            .pattern(Some("^bg_[0-9]{1,9}(/bg_[0-9]{1,9})?$"))
            .into()
    }
}

impl From<TaskId> for TaskPath {
    fn from(task: TaskId) -> Self {
        Self { task, agent: None }
    }
}

impl FromStr for TaskPath {
    type Err = String;

    fn from_str(path: &str) -> Result<Self, String> {
        let Some((task, agent)) = path.split_once('/') else {
            return path.parse::<TaskId>().map(Self::from);
        };
        match (task.parse(), agent.parse()) {
            (Ok(task), Ok(agent)) => Ok(Self { task, agent: Some(agent) }),
            _ => Err(format!("{:?} is not a workflow's agent such as bg_3/bg_7", clip(path, 60))),
        }
    }
}

impl fmt::Display for TaskPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.task)?;
        self.agent.iter().try_for_each(|agent| write!(f, "/{agent}"))
    }
}
