//! The one type that the engine emits. Each line of a transcript is one of these.

use std::ops::Range;

use coddy_config::Secrets;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Card, Grant, Outcome, Part, PermissionRequest, Queued, SessionId, TaskId, TaskRecord, ToolCall,
    Usage,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The first line of a transcript.
    Format(u32),
    TurnStarted {
        at: Timestamp,
    },
    Input(Input),
    /// A message has come. It is an `Input` once the model gets it.
    Queued(Queued),
    /// More of the reply that is being streamed.
    Text(String),
    Thought(String),
    /// The streamed reply is complete.
    Replied(Replied),
    /// A request failed and will be made again.
    Retrying(Retry),
    CallStarted {
        id: String,
        card: Card,
        /// It waits for a permission.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        asks: bool,
    },
    CallEnded {
        id: String,
        outcome: Outcome,
    },
    Asked(Box<PermissionRequest>),
    /// The prompt no longer waits: it was answered or withdrawn.
    Settled {
        id: String,
        allowed: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        grant: Option<Grant>,
    },
    /// A child's call, whose prompt was shown in this session, has ended.
    RelayEnded {
        id: String,
        ok: bool,
        /// Of a command that ran: how it ended, and the last of its output.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ran: Option<Box<Outcome>>,
    },
    TaskStarted(TaskId),
    TaskEnded(Box<TaskRecord>),
    /// The todo list, whole.
    Plan(Vec<Todo>),
    Compacted(Box<Compacted>),
    /// What a summary cost that was not kept.
    Discarded(Usage),
    LeftOut(Box<LeftOut>),
    Rewound(Box<Rewound>),
    /// Words of the runtime for the person. The model is not told.
    Notice(String),
    TurnEnded {
        at: Timestamp,
        stop: Stop,
    },

    /// The state of a running task. Only the latest matters, so it is not stored.
    #[serde(skip)]
    TaskProgress(Box<TaskRecord>),
    /// Derived from the stored events, and not stored itself.
    #[serde(skip)]
    Spent(Spending),
    /// The settings are in `session.json`.
    #[serde(skip)]
    SettingsChanged,
    /// An MCP server has brought slash commands, or has gone with its own.
    #[serde(skip)]
    CommandsChanged,
    /// What is stored of a command's output is its result.
    #[serde(skip)]
    Printed(Box<Printed>),
}

impl Event {
    pub fn is_stored(&self) -> bool {
        use Event::{CommandsChanged, Printed, SettingsChanged, Spent, TaskProgress};
        !matches!(self, TaskProgress(_) | Spent(_) | SettingsChanged | CommandsChanged | Printed(_))
    }

    /// What this adds to the bill: a request of the session, or a whole run of a child.
    pub fn usage(&self) -> Option<Usage> {
        match self {
            Self::Replied(replied) => Some(replied.usage),
            Self::Compacted(compacted) => Some(compacted.usage),
            Self::Discarded(usage) => Some(*usage),
            Self::TaskEnded(task) => Some(task.usage()),
            _ => None,
        }
    }
}

/// The end of what a running call's command has printed so far.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Printed {
    pub id: String,
    pub tail: String,
    pub total_bytes: usize,
}

impl Printed {
    pub const GAP: &str = "[output skipped]\n";

    /// What is new to a reader who has had `seen` bytes.
    pub fn after(&self, seen: usize) -> Option<String> {
        let new = self.total_bytes.checked_sub(seen).filter(|&new| new > 0)?;
        let kept = self.tail.len().checked_sub(new).and_then(|start| self.tail.get(start..));
        Some(kept.map_or_else(|| format!("{}{}", Self::GAP, self.tail), str::to_owned))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub from: Sender,
    pub parts: Vec<Part>,
    /// The tasks whose outcome this delivers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reports: Vec<TaskId>,
    /// The pages of guidance that this brings.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guidance: Vec<std::path::PathBuf>,
    /// What its attachments show of files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<crate::Seen>,
    /// Sibling sessions open with it too, so a provider should cache the request up to here.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_shared: bool,
}

impl Input {
    pub fn redact(&mut self, secrets: &Secrets) {
        for part in &mut self.parts {
            if let Part::Text(text) | Part::Attachment { text, .. } = part {
                secrets.redact_in_place(text);
            }
        }
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(Part::as_text)
    }

    pub fn text(from: Sender, text: impl Into<String>) -> Self {
        Self::new(from, vec![Part::Text(text.into())])
    }

    pub fn new(from: Sender, parts: Vec<Part>) -> Self {
        let (reports, guidance, seen) = Default::default();
        Self { from, parts, reports, guidance, seen, is_shared: false }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sender {
    /// The person, or for a child the parent that set its task.
    User,
    /// coddy itself. It is not shown as the person's words.
    Runtime,
    Agent {
        name: String,
        session: SessionId,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Replied {
    pub model: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sealed: Vec<serde_json::Value>,
    pub usage: Usage,
    /// It stopped at a limit, and the next reply goes on with it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_cut: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Retry {
    pub error: String,
    pub pause_ms: u64,
    pub attempt: u32,
    pub attempts: u32,
    /// A request that was turned away is made again. Such retries have a count of their own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_same_request: bool,
}

impl std::fmt::Display for Retry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { error, attempt, attempts, .. } = self;
        let pause = coddy_config::text::duration(std::time::Duration::from_millis(self.pause_ms));
        let count = format!("{attempt} of {attempts}");
        match self.is_same_request {
            true => write!(f, "↻ request not accepted ({error}); retry {count} in {pause}"),
            false => {
                write!(f, "↻ provider failed ({error}); reconnecting in {pause} (attempt {count})")
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Todo {
    pub content: String,
    pub status: TodoStatus,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    #[default]
    Pending,
    InProgress,
    #[serde(alias = "done")]
    Completed,
}

/// From here on the model is sent `briefing`, and then the messages from `keep_from`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Compacted {
    pub keep_from: crate::Cursor,
    pub briefing: String,
    /// The parts of the briefing that the next compaction starts from.
    pub summary: String,
    pub task: Option<String>,
    pub kept: Vec<String>,
    /// What writing the summary cost.
    pub usage: Usage,
}

/// From here on the model is not sent these whole turns, or is sent them again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rewound {
    pub turns: Range<crate::Cursor>,
    pub are_back: bool,
    /// Those that the turns started. The model is owed no report of them.
    pub tasks: Vec<TaskId>,
}

/// From here on, requests to `model` go without something that its server refused.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub model: String,
    pub what: Refused,
    /// It holds for the messages that start in this stretch of the transcript.
    pub messages: Range<crate::Cursor>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refused {
    Images,
    Thinking,
    /// All that the messages hold. Calls keep their names and ids.
    Content,
}

/// Why a turn ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    EndTurn,
    MaxTokens,
    MaxTurns,
    /// The model refused the prompt outright. The turn is left out of later requests.
    Refusal,
    Cancelled,
    /// The provider rejected the prompt itself. It too is left out of later requests.
    Rejected(String),
    /// The process died in the middle of it.
    Interrupted,
    ProviderFailed(String),
    /// The provider has no key, or does not accept the one that it was given.
    NeedsKey(String),
    Failed(String),
}

impl Stop {
    pub fn error(&self) -> Option<&str> {
        match self {
            Self::Rejected(error)
            | Self::ProviderFailed(error)
            | Self::NeedsKey(error)
            | Self::Failed(error) => Some(error),
            _ => None,
        }
    }
}

impl From<crate::StoreError> for Stop {
    fn from(error: crate::StoreError) -> Self {
        Self::Failed(error.to_string())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spending {
    pub context_tokens: u64,
    pub context_limit: u64,
    /// Of the session and all its descendants.
    pub total: Usage,
}
