//! The `mv` and `rm` tools. Each path that a call would touch is known and judged before it runs.

mod disk;
mod survey;

use std::path::{Path, PathBuf};

use coddy_store::{Diff, FileChange, Form, Outcome, Seen, Sight};
use schemars::JsonSchema;
use serde::Deserialize;

use self::survey::Item;
use super::change::lock_file;
use super::diff::diff;
use super::ledger::digest;
use crate::arguments::invalid;
use crate::context::CANCELLED;
use crate::search::nearby;
use crate::target::Target;
use crate::{Access, Context, Workspace, lenient, wait_in_line};

/// How much of the files of one call is read, so that it can be taken back.
const MAX_COPIED_BYTES: u64 = 64 * 1024 * 1024;

/// Move or rename a file or folder. Never overwrites.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Move {
    #[schemars(extend("aliases" = ["source", "source_path", "from", "old_path", "path"]))]
    src: String,
    #[schemars(extend("aliases" = ["destination", "destination_path", "dest", "to", "new_path"]))]
    dst: String,
}

/// Delete a file or folder.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("unlisted" = ["recursive"]))]
pub struct Remove {
    #[schemars(extend("aliases" = super::PATH_ALIASES))]
    path: String,
    #[serde(default, deserialize_with = "lenient::flag")]
    recursive: Option<bool>,
}

/// A path that a call creates or takes away.
#[derive(Debug, Clone)]
pub struct Touch {
    /// Absolute, and after all links but one that it is itself.
    pub path: PathBuf,
    pub shown: String,
    pub access: Access,
    /// What it holds goes on under another name, which counts as reading it.
    pub is_read: bool,
    /// The call names only a folder above it.
    pub is_inside: bool,
}

#[derive(Debug, Clone)]
pub struct Relocation {
    source: Target,
    /// `None` deletes.
    destination: Option<Target>,
    spares_folders: bool,
    /// The source and all that is in it, each folder before what it holds.
    items: Result<Vec<Item>, String>,
    touches: Vec<Touch>,
    loss: Option<String>,
}

impl Move {
    /// As in a shell, a `dst` that is a folder or ends in a slash takes the source in.
    pub fn destination(src: &str, dst: &str, workspace: &Workspace) -> PathBuf {
        let is_folder =
            workspace.resolve(dst.as_ref()).is_ok_and(|it| workspace.on_disk(&it).is_dir());
        let is_renamed = src.trim_end_matches('/').eq_ignore_ascii_case(dst);
        let name =
            Path::new(src).file_name().filter(|_| is_folder && !is_renamed || dst.ends_with('/'));
        let is_source_folder =
            || workspace.resolve(src.as_ref()).is_ok_and(|it| workspace.on_disk(&it).is_dir());
        match name {
            // `mv old/ new/` renames a folder.
            Some(name) if is_folder || !is_source_folder() => Path::new(dst).join(name),
            _ => dst.into(),
        }
    }

    pub fn prepare(self, context: &Context) -> Result<Relocation, String> {
        let source = entry("mv", "src", self.src.as_ref(), context)?;
        let written = Self::destination(&self.src, &self.dst, &context.workspace);
        let written = if self.dst.is_empty() { Path::new("") } else { &written };
        Ok(Relocation::new(source, Some(entry("mv", "dst", written, context)?), false))
    }
}

impl Remove {
    pub fn prepare(self, context: &Context) -> Result<Relocation, String> {
        let source = entry("rm", "path", self.path.as_ref(), context)?;
        Ok(Relocation::new(source, None, self.recursive == Some(false)))
    }
}

fn entry(tool: &str, argument: &str, written: &Path, context: &Context) -> Result<Target, String> {
    if written.as_os_str().is_empty() {
        return Err(invalid(tool, &format!("missing field `{argument}`")));
    }
    let target = Target::for_entry(written, context)?;
    if context.workspace.root().starts_with(&target.path) {
        return Err(format!(
            "`{argument}` is the workspace or a folder above it. Name a path in it."
        ));
    }
    Ok(target)
}

impl Relocation {
    fn new(source: Target, destination: Option<Target>, spares_folders: bool) -> Self {
        let touch = |target: &Target, is_read| Touch {
            path: target.path.clone(),
            shown: target.shown.clone(),
            access: target.access,
            is_read,
            is_inside: false,
        };
        let mut touches = vec![touch(&source, destination.is_some())];
        touches.extend(destination.iter().map(|target| touch(target, false)));
        Self { source, destination, spares_folders, items: Ok(Vec::new()), touches, loss: None }
    }

    pub fn moves(&self) -> bool {
        self.destination.is_some()
    }

    pub fn subject(&self) -> String {
        match &self.destination {
            Some(destination) => format!("{} to {}", self.source.shown, destination.shown),
            None => self.source.shown.clone(),
        }
    }

    /// The source first, and then the destination if there is one.
    pub fn touches(&self) -> &[Touch] {
        &self.touches
    }

    /// Why a person should look at this deletion, in a mode that lets edits run.
    pub fn loss(&self) -> Option<&str> {
        self.loss.as_deref()
    }

    pub fn is_of_folder(&self) -> bool {
        self.items.iter().flatten().next().is_some_and(|item| item.form == Form::Folder)
    }

    /// Finds out what the call would touch. The model learns nothing of it yet.
    pub async fn survey(&mut self, context: &Context) {
        let mut call = self.clone();
        let work = move |context: &Context| {
            let items = call.look(context)?;
            for item in items.iter().skip(1) {
                let ends = [(Some(&call.source), call.moves()), (call.destination.as_ref(), false)];
                for (top, is_read) in ends {
                    let Some(top) = top else { continue };
                    let Target { path, shown, access, .. } = top.below(&item.relative, context);
                    call.touches.push(Touch { path, shown, access, is_read, is_inside: true });
                }
                context.check_cancelled()?;
            }
            call.loss = items.first().and_then(|top| call.what_is_lost(top, items.len(), context));
            Ok(Self { items: Ok(items), ..call })
        };
        match context.offload(work).await {
            Ok(surveyed) => *self = surveyed,
            Err(problem) => self.items = Err(problem),
        }
    }

    /// An error means that the call cannot succeed, so nobody needs to be asked.
    pub async fn preview(&self, context: &Context) -> Result<Option<Diff>, String> {
        // An error would tell the model what exists where it may not look.
        let mut ends = self.destination.iter().chain([&self.source]);
        let may_tell = ends.all(|end| end.may_be_read_unasked(context));
        match &self.items {
            Err(problem) if may_tell => Err(self.explained(problem.clone(), context).await),
            Ok(items) if items.len() == 1 && !self.moves() => {
                let (call, item) = (self.clone(), items[0].clone());
                context.offload(move |context| Ok(call.diff(&item, context))).await
            }
            _ => Ok(None),
        }
    }

    pub async fn run(self, context: &Context) -> Result<Outcome, String> {
        if let Err(problem) = &self.items {
            return Err(self.explained(problem.clone(), context).await);
        }
        // In one order, so that two moves never wait for each other.
        let mut ends = Vec::from_iter(self.destination.iter().chain([&self.source]));
        ends.sort_by_key(|end| &end.path);
        let mut turns = Vec::new();
        for end in ends {
            let turn = wait_in_line(&context.cancel, lock_file(&end.path, context)).await;
            turns.push(turn.ok_or(CANCELLED)?);
        }
        let work = move |context: &Context| {
            let _turns = turns;
            self.carry_out(context)
        };
        context.offload(work).await
    }

    async fn explained(&self, problem: String, context: &Context) -> String {
        nearby::instead_of(&self.source, context).await.unwrap_or(problem)
    }

    /// The items, if the call can be made as things stand.
    fn look(&self, context: &Context) -> Result<Vec<Item>, String> {
        let source = &self.source;
        source.confirm(context)?;
        let items = survey::items(source, context)?;
        let Some(destination) = &self.destination else {
            if self.spares_folders && items.len() > 1 {
                return Err(format!(
                    "{} is a folder with files in it, and recursive is false.",
                    source.shown
                ));
            }
            return Ok(items);
        };
        destination.confirm(context)?;
        if destination.path.starts_with(&source.path) {
            return Err(format!("{} cannot be moved onto or into itself.", source.shown));
        }
        if disk::is_taken(source, destination) {
            return Err(format!(
                "{} exists, so nothing was moved. Choose another dst, or rm that first.",
                destination.shown
            ));
        }
        Ok(items)
    }

    fn what_is_lost(&self, top: &Item, items: usize, context: &Context) -> Option<String> {
        let is_known = || {
            let Some(content) = top.content(&self.source) else { return false };
            let (path, now) = (self.source.path.to_string_lossy(), digest(&content));
            content.is_empty() || context.ledger.objection(&path, &now, &now).is_none()
        };
        match top.form {
            _ if self.moves() => None,
            Form::Folder => Some(format!("it deletes a folder (items in it: {})", items - 1)),
            Form::File if top.is_read_only => Some("it deletes a read-only file".into()),
            Form::File if !is_known() => {
                Some("it deletes content that the agent has not seen".into())
            }
            Form::File | Form::Link => None,
        }
    }

    fn diff(&self, item: &Item, context: &Context) -> Option<Diff> {
        let content = (item.form == Form::File).then(|| item.content(&self.source))??;
        let text = str::from_utf8(&content).ok().filter(|text| !text.contains('\0'))?;
        let path = context.workspace.for_client(&self.source.path);
        Some(diff(path, Some(&context.config.secrets.redact(text)), ""))
    }

    fn carry_out(&self, context: &Context) -> Result<Outcome, String> {
        let (source, items) = (&self.source, self.look(context)?);
        if self.items.as_ref() != Ok(&items) {
            return Err(format!(
                "{} has changed since the call was checked, so nothing was done. Call again.",
                source.shown
            ));
        }
        let mut room = MAX_COPIED_BYTES;
        let mut removals = Vec::from_iter(items.iter().map(|item| {
            let content = (item.bytes <= room).then(|| item.content(source)).flatten();
            room -= content.as_ref().map_or(0, |_| item.bytes);
            FileChange {
                path: item.under(&source.path),
                is_too_large: content.is_none(),
                before: Some(content.unwrap_or_default()),
                form: item.form,
                mode: item.mode,
                ..FileChange::default()
            }
        }));
        let Some(destination) = &self.destination else {
            let diff = items.first().and_then(|top| self.diff(top, context));
            let (left, removed) = disk::remove(source, &items);
            let outcome = match removed {
                Ok(()) => {
                    Outcome { diff, ..Outcome::success(format!("Deleted {}.", source.shown)) }
                }
                Err(error) => Outcome::failure(format!(
                    "{} {} of {} items are gone.",
                    source.cannot("delete", &error),
                    items.len() - left,
                    items.len()
                )),
            };
            return Ok(Outcome { changes: removals.split_off(left), ..outcome });
        };
        disk::rename(source, destination)?;
        let arrivals =
            Vec::from_iter(items.iter().zip(&removals).map(|(item, removal)| FileChange {
                path: item.under(&destination.path),
                before: None,
                after: removal.before.clone(),
                moved_from: Some(removal.path.clone()),
                ..*removal
            }));
        removals.extend(arrivals);
        let [from, path] = [source, destination].map(|end| end.path.to_string_lossy().into_owned());
        let (digest, on_disk) = Default::default();
        let seen = Seen { path, digest, on_disk, sight: Sight::MovedFrom(from) };
        context.ledger.wrote(&seen);
        let moved = Outcome::success(format!("Moved {}.", self.subject()));
        Ok(Outcome { changes: removals, seen: Some(Box::new(seen)), ..moved })
    }
}
