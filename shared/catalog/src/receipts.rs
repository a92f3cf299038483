//! The operator's approvals: which content of which name may run in which workspace.
//!
//! Each kind of thing has a file of its own, so one approval never reads as another. Fields that
//! this program does not know are kept.

mod copies;

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use coddy_config::Home;
use coddy_config::atomic::{self, Durability};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_with::{As, DefaultOnNull};

use crate::{Project, file};

const VERSION: u64 = 1;
const MAX_FILE_BYTES: u64 = 64 << 20;

type Record = Map<String, Value>;
type Workspaces = BTreeMap<String, Vec<Record>>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum ReceiptError {
    #[error(
        "the receipt file {} cannot be read ({cause}), so it approves nothing and is left as it \
         is; repair it, or move it away and approve again",
        file.display()
    )]
    Damaged { file: PathBuf, cause: String },
    #[error("cannot write the receipt file {}: {cause}", file.display())]
    Unwritable { file: PathBuf, cause: String },
}

#[derive(
    Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumIter,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReceiptKind {
    Subagent,
    Mcp,
    Hooks,
    Job,
    Workflow,
    Settings,
}

#[derive(Debug, Clone)]
pub struct ReceiptStore {
    file: PathBuf,
    /// The field of a record that names what was approved.
    name_field: &'static str,
}

/// One approval.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Receipt {
    pub workspace: String,
    /// The linked worktree in which it was given.
    pub checkout: Option<String>,
    pub name: String,
    pub digest: String,
    pub path: Option<String>,
    pub approved_at: Option<String>,
}

/// The receipts of one workspace, as they were at one moment.
#[derive(Debug)]
pub struct Receipts(Vec<Receipt>);

#[derive(Default, Serialize, Deserialize)]
struct Content {
    version: u64,
    #[serde(default, with = "As::<DefaultOnNull>")]
    workspaces: Workspaces,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

impl Receipts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Approval in any checkout of the workspace counts.
    pub fn approve(&self, name: &str, digest: &str) -> bool {
        self.0.iter().any(|receipt| receipt.name == name && receipt.digest == digest)
    }

    /// The approval of this very content if there is one, else the latest of the name.
    pub fn last(&self, name: &str, digest: &str) -> Option<&Receipt> {
        let named = self.0.iter().filter(|receipt| receipt.name == name);
        named.max_by_key(|receipt| (receipt.digest == digest, &receipt.approved_at))
    }
}

impl ReceiptStore {
    pub fn of(kind: ReceiptKind, home: &Home) -> Self {
        let (file, name_field) = match kind {
            ReceiptKind::Subagent => ("subagents-trust.json", "name"),
            ReceiptKind::Mcp => ("mcp-trust.json", "server"),
            ReceiptKind::Hooks => ("hooks-trust.json", "file"),
            ReceiptKind::Job => ("scheduler-trust.json", "job_id"),
            ReceiptKind::Workflow => ("workflows-trust.json", "name"),
            ReceiptKind::Settings => ("settings-trust.json", "file"),
        };
        Self { file: home.dir.join(file), name_field }
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    pub fn read(&self, workspace: &Project) -> Result<Receipts, ReceiptError> {
        let key = workspace.key.to_string_lossy();
        let records = self.content()?.workspaces.remove(&*key).unwrap_or_default();
        Ok(Receipts(records.iter().filter_map(|record| self.receipt(&key, record)).collect()))
    }

    /// The receipts of every workspace, in the order of the workspaces.
    pub fn all(&self) -> Result<Vec<Receipt>, ReceiptError> {
        let workspaces = self.content()?.workspaces;
        let receipts = workspaces.iter().flat_map(|(key, records)| {
            records.iter().filter_map(|record| self.receipt(key, record))
        });
        Ok(receipts.collect())
    }

    /// Replaces the receipt that this checkout gave `name`. `details` are kept for people to read.
    pub fn grant(
        &self,
        workspace: &Project,
        name: &str,
        digest: &str,
        details: impl IntoIterator<Item = (&'static str, Value)>,
    ) -> Result<(), ReceiptError> {
        let (key, checkout) =
            (workspace.key.to_string_lossy(), workspace.checkout.to_string_lossy());
        let fields = [(self.name_field, name.into()), ("digest", digest.into())]
            .into_iter()
            .chain(details)
            .chain([("approved_at", format!("{:.0}", jiff::Timestamp::now()).into())])
            .chain(workspace.is_linked_worktree().then(|| ("checkout", Value::from(&*checkout))))
            .map(|(field, value)| (field.to_owned(), value));
        self.update(|workspaces| {
            let records = workspaces.entry(key.to_string()).or_default();
            let earlier = records.iter_mut().find(|record| {
                field(record, self.name_field) == Some(name)
                    && field(record, "checkout").unwrap_or(&key) == checkout
            });
            match earlier {
                Some(record) => record.extend(fields),
                None => records.push(fields.collect()),
            }
        })
        .map(drop)
    }

    /// Withdraws `name` for every checkout, and tells whether there was a receipt.
    pub fn revoke(&self, workspace: &Project, name: &str) -> Result<bool, ReceiptError> {
        self.update(|workspaces| {
            if let Some(records) = workspaces.get_mut(&*workspace.key.to_string_lossy()) {
                records.retain(|record| field(record, self.name_field) != Some(name));
            }
        })
    }

    pub fn remove(&self, receipts: &HashSet<&Receipt>) -> Result<(), ReceiptError> {
        self.update(|workspaces| {
            for (key, records) in workspaces {
                records.retain(|record| {
                    self.receipt(key, record).is_none_or(|each| !receipts.contains(&each))
                });
            }
        })
        .map(drop)
    }

    /// A record without a name or a digest approves nothing, and is left alone.
    fn receipt(&self, workspace: &str, record: &Record) -> Option<Receipt> {
        let text = |name| field(record, name).map(str::to_owned);
        Some(Receipt {
            workspace: workspace.to_owned(),
            checkout: text("checkout"),
            name: text(self.name_field)?,
            digest: text("digest")?,
            path: text("path"),
            approved_at: text("approved_at"),
        })
    }

    /// Edits the records while no other process can, and tells whether they changed.
    fn update(&self, edit: impl FnOnce(&mut Workspaces)) -> Result<bool, ReceiptError> {
        let unwritable = |error: io::Error| ReceiptError::Unwritable {
            file: self.file.clone(),
            cause: error.to_string(),
        };
        let _lock = atomic::Locked::beside(&self.file).map_err(unwritable)?;
        let mut content = self.content()?;
        let before = content.workspaces.clone();
        edit(&mut content.workspaces);
        let has_changed = content.workspaces != before;
        if has_changed {
            content.workspaces.retain(|_, records| !records.is_empty());
            self.write(&content).map_err(unwritable)?;
        }
        self.drop_unused_copies(&content);
        Ok(has_changed)
    }

    fn write(&self, content: &Content) -> io::Result<()> {
        let json = serde_json::to_string_pretty(content)? + "\n";
        atomic::replace(&self.file, json.as_bytes(), Durability::Synced)
    }

    fn content(&self) -> Result<Content, ReceiptError> {
        let damaged = |cause: String| ReceiptError::Damaged { file: self.file.clone(), cause };
        let bytes = match file::read_bounded(&self.file, MAX_FILE_BYTES) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Content { version: VERSION, ..Content::default() });
            }
            read => read.map_err(|error| damaged(error.to_string()))?,
        };
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let content: Content =
            serde_json::from_slice(json).map_err(|error| damaged(error.to_string()))?;
        match content.version {
            VERSION => Ok(content),
            other => Err(damaged(format!("it has version {other}, and only {VERSION} is known"))),
        }
    }
}

fn field<'a>(record: &'a Record, name: &str) -> Option<&'a str> {
    record.get(name).and_then(Value::as_str)
}

#[cfg(test)]
mod tests;
