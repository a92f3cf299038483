//! What coddy keeps on disk: session bundles, their transcripts and their task records.
//!
//! A transcript is a log of [`Event`]s. What a person sees and what a model is sent are both
//! read from it; [`History`] is the fold that gives the model's [`Message`]s.

mod bundle;
mod card;
mod changes;
mod damage;
mod error;
mod event;
mod evidence;
mod history;
mod ids;
mod journal;
mod json_file;
mod legacy;
pub mod lines;
mod mailbox;
mod meant;
mod message;
mod meta;
mod order;
mod permission;
mod run;
mod run_file;
mod seen;
mod sessions;
mod task;
mod task_folder;
mod task_path;
mod task_tree;
mod trace;
mod transcript;
mod workflow;

pub use bundle::{Bundle, LockFile, TurnLock};
pub use card::{Card, CombinedDiff, Diff, Location, LogMark, Outcome};
pub use changes::{
    Applied, Change, ChangeSet, Content, FileKind, Landing, LandingState, RightsChange, Step,
    StoredPath, Version,
};
pub use error::StoreError;
pub use event::{
    Compacted, Event, Input, LeftOut, Printed, Refused, Replied, Retry, Rewound, Sender, Spending,
    Stop, Todo, TodoStatus,
};
pub use evidence::{ChangedFile, Evidence, Sample, Verification};
pub use history::{History, NO_RECORDED_RESULT};
pub use ids::{SessionId, TaskId};
pub use journal::{Edits, FileChange, Form, Journal, ReviewError, Undone, Way};
pub use mailbox::{Mailbox, Queued};
pub use meant::FINDER;
pub use message::{
    ABOUT_GIT, BYTES_PER_TOKEN, Image, Message, Part, Reply, ToolCall, ToolResult, ToolSpec, Usage,
    tokens_in,
};
pub use meta::{CallLimits, OnRunner, SessionMeta, WorktreePlace};
pub use order::{AGENT_CARD, Breach, Order, RefusedCall, Summary, Term};
pub use permission::{Asker, Choice, Grant, PermissionRequest};
pub use run::{Purpose, RunResult, RunSpec, Trigger};
pub use run_file::{RunFile, RunLine};
pub use seen::{Seen, Sight, digest};
pub use sessions::{Page, Query, Sessions};
pub use task::{AgentRun, TaskKind, TaskRecord, TaskStatus, Wait};
pub use task_folder::{OpenTask, TaskFolder, plain_tail};
pub use task_path::TaskPath;
pub use task_tree::{Extent, TaskTree};
pub use trace::{Trace, TracedCall, TracedTurn};
pub use transcript::{Cursor, Entry, Transcript};
pub use workflow::{
    AgentEnd, Earlier, ResultPlace, StepKey, StepKeys, StepResult, WorkflowJournal,
};
pub use workflow::{PhaseProgress, PlannedPhase, WorkflowProgress, WorkflowProposal, WorkflowSpec};

/// The time for a record, to the millisecond.
pub fn now() -> jiff::Timestamp {
    let now = jiff::Timestamp::now();
    now.round(jiff::Unit::Millisecond).unwrap_or(now)
}
