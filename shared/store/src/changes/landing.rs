//! What became of an isolated child's work: `landing.json` in the folder of its run.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Result;
use crate::{TaskFolder, TaskId, json_file};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Landing {
    pub state: LandingState,
    /// In one line: why it did not land, or what keeps the copy of a child that did.
    pub why: Option<String>,
    /// Leads the prompt of the child's next run.
    pub note: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum LandingState {
    Landed,
    NotLanded,
    /// It landed, and was taken back.
    Undone,
    Discarded,
}

impl Landing {
    pub fn new(state: LandingState) -> Self {
        Self { state, why: None, note: None }
    }

    /// `None` until someone has tried to land the run, or has discarded it.
    pub fn of(tasks: &TaskFolder, task: TaskId) -> Option<Self> {
        json_file::read(&Self::path(tasks, task)).ok()
    }

    pub fn save(&self, tasks: &TaskFolder, task: TaskId) -> Result<()> {
        json_file::write(&Self::path(tasks, task), self)
    }

    pub fn path(tasks: &TaskFolder, task: TaskId) -> PathBuf {
        tasks.dir_of(task).join("landing.json")
    }
}

impl std::fmt::Display for Landing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self.state {
            LandingState::Landed => "landed",
            LandingState::NotLanded => "not landed",
            LandingState::Undone => "landed and undone",
            LandingState::Discarded => "discarded",
        })?;
        self.why.iter().try_for_each(|why| write!(f, ": {why}"))
    }
}
