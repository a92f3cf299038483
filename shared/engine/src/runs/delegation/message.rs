//! What two coddys say to each other about one child. Both are of the same version.

use std::path::PathBuf;

use coddy_catalog::{HandedCapabilities, HandedRole, HandedRules, Page};
use coddy_config::PermissionMode;
use coddy_store::{
    Card, Cursor, Diff, Event, Grant, Outcome, Part, Queued, RunSpec, Stop, Verification,
};
use coddy_tools::parcel::{Label, Piece, Revision};
use serde::{Deserialize, Serialize};

use crate::session::Leeway;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Message {
    // Either way.
    Ping,
    /// The contents with these digests, which come as pieces in that order.
    Want(Vec<String>),
    Pieces(Vec<Piece>),

    // From the parent.
    Start(Box<Assignment>),
    Consent(Consent),
    Answer {
        id: String,
        refusal: Option<String>,
    },
    Mail(Queued),
    Stop,

    // From its deputy.
    /// What the child waits for before it begins.
    Waiting(String),
    /// The child will not begin. With `may_pass`, a later one might.
    Refused {
        why: String,
        may_pass: bool,
    },
    Begun {
        machine: Option<String>,
        model: String,
    },
    /// Each with where it ends in the transcript there.
    Events(Vec<(Event, Cursor)>),
    Ask(Box<Ask>),
    /// The call no longer waits for an answer.
    Settled(String),
    CallEnded {
        id: String,
        outcome: Box<Outcome>,
    },
    /// For the user.
    Notice(String),
    /// The contents of its work stay on offer until the parent has asked for them.
    Ended(Box<Ended>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Assignment {
    /// The user's checkout, and the parent's folder in it.
    pub project: PathBuf,
    pub subfolder: PathBuf,
    pub files: Label,
    /// Of a resumed child: its transcript's digest, and its work that has not landed.
    pub transcript: Option<String>,
    pub carried: Vec<Revision>,
    pub spec: RunSpec,
    pub attachments: Vec<Part>,
    pub role: HandedRole,
    /// It is used where the role names no model, if that machine knows it.
    pub parents_model: String,
    pub instructions: Vec<Page>,
    pub capabilities: HandedCapabilities,
    pub rules: HandedRules,
    pub leeway: Leeway,
    pub consent: Consent,
    /// The leave for its `verify` was given for a sandbox.
    pub verify_needs_sandbox: bool,
}

/// What the user allows now.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Consent {
    pub mode: PermissionMode,
    pub grants: Vec<Grant>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Ask {
    pub id: String,
    pub card: Card,
    pub reason: Option<String>,
    pub preview: Option<Diff>,
    /// The standing choice for sandboxed copies would cover it.
    pub is_sandboxed: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Ended {
    pub stop: Stop,
    pub verification: Option<Verification>,
    /// For the evidence, and for the report.
    pub facts: Vec<String>,
    pub notes: Vec<String>,
    pub model: String,
    pub work: Result<Vec<Revision>, String>,
}
