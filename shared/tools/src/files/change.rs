//! The one road that every write takes: lock, read, work out the new content, check, save.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use coddy_config::REDACTED;
use coddy_config::atomic::Locked;
use coddy_store::{Diff, FileChange, Outcome, Seen, Sessions, Sight};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::ledger::digest;
use super::line_ends::canonical;
use super::replace::{MAX_FILE_BYTES, Replaced};
use super::{Edit, Write, buffers, diff, notebook, save};
use crate::context::CANCELLED;
use crate::sandbox::{open_unlinked, write_unlinked};
use crate::target::Target;
use crate::{Context, wait_in_line};

const BY_CELL: &str =
    "it is a notebook, which holds more than read shows. Use edit, or rm it first.";

#[derive(Debug, Clone)]
pub enum Change {
    Write(Write),
    Edit(Edit),
}

/// A file as it is now.
struct Current {
    metadata: Metadata,
    content: Vec<u8>,
    /// The digest of what is on disk, if `content` is the editor's and differs from that.
    under_unsaved: Option<String>,
}

struct Plan {
    current: Option<Current>,
    content: Vec<u8>,
    summary: String,
    diff: Diff,
    seen: Seen,
}

impl Change {
    pub async fn preview(self, target: &Target, context: &Context) -> Result<Diff, String> {
        Ok(self.plan(target, context).await?.diff)
    }

    pub async fn run(self, target: Target, context: &Context) -> Result<Outcome, String> {
        let turn = wait_in_line(&context.cancel, lock_file(&target.path, context)).await;
        let turn = turn.ok_or(CANCELLED)?;
        let Plan { current, content, summary, diff, mut seen } =
            self.plan(&target, context).await?;
        let is_unsaved = current.as_ref().is_some_and(|file| file.under_unsaved.is_some());
        let (on_disk, mut before) = current.map(|file| (file.metadata, file.content)).unzip();
        let (path, mut content) = (target.path.clone(), content);
        // Waiting for the lock and for the editor took time.
        target.confirm(context)?;
        match &context.editor {
            // An editor tidies what it saves, so it only gets files that it alone has in full.
            Some(editor) if is_unsaved => {
                let text = String::from_utf8_lossy(&content);
                let written = context.cancel.run_until_cancelled(editor.write(&diff.path, &text));
                written.await.ok_or(CANCELLED)?.map_err(|error| {
                    format!("The editor could not save {}: {error}", target.shown)
                })?;
                let saved = buffers::read(&target.path, content.len() as u64, context).await;
                if let Some(saved) = saved.filter(|saved| differs_only_in_form(saved, &text)) {
                    seen.digest = digest(saved.as_bytes());
                }
                context.ledger.wrote(&seen);
            }
            _ => {
                let written = seen.clone();
                let work = move |context: &Context| {
                    // Held here, since the save goes on even if the call is dropped.
                    let _turn = turn;
                    let save = |path: &Path| save::save(path, &content, on_disk.as_ref());
                    let saved = write_unlinked(&target.on_disk, save);
                    saved.map_err(|error| target.cannot("write", &error))?;
                    context.ledger.wrote(&written);
                    if let (Some(replaced), Some(_)) = (&before, &context.editor) {
                        buffers::note_replaced(&target.path, replaced);
                    }
                    Ok((before, content))
                };
                (before, content) = context.offload(work).await?;
            }
        }
        let seen = Some(Box::new(seen));
        let changes =
            vec![FileChange { path, before, after: Some(content), ..FileChange::default() }];
        Ok(Outcome { diff: Some(diff), changes, seen, ..Outcome::success(summary) })
    }

    async fn plan(self, target: &Target, context: &Context) -> Result<Plan, String> {
        let current = Current::load(target, context).await?;
        let size = current.as_ref().map_or(0, |file| file.content.len());
        let bytes = match &self {
            Self::Write(write) => size + write.content.len(),
            Self::Edit(edit) => edit.work(size),
        };
        let target = target.clone();
        let work = move |context: &Context| {
            let refuse = |reason| format!("{} was not changed: {reason}", target.shown);
            self.work_out(current, &target, context).map_err(refuse)
        };
        context.offload_if_large(bytes as u64, work).await
    }

    fn work_out(
        self,
        current: Option<Current>,
        target: &Target,
        context: &Context,
    ) -> Result<Plan, String> {
        let name = &target.shown;
        if let Self::Write(write) = &self {
            let now = BuildHasherDefault::<DefaultHasher>::new()
                .hash_one(current.as_ref().map(|file| &file.content));
            if *write.previewed.get_or_init(|| now) != now {
                return Err(
                    "it changed while the user was being asked. Read it again first.".into()
                );
            }
        }
        let is_write = matches!(self, Self::Write(_));
        let is_notebook = notebook::is_named_so(&target.path);
        let (content, summary) = match (self, &current) {
            (Self::Write(write), None) => (write.content.into_bytes(), format!("Created {name}.")),
            (Self::Write(write), Some(file)) => {
                (write.apply(&file.content)?, format!("Wrote {name}."))
            }
            (Self::Edit(_), None) => {
                return Err("it does not exist. Check the path, or create it with write.".into());
            }
            (Self::Edit(edit), Some(file)) => {
                let may_read = target.may_be_read_unasked(context)
                    || context.unguarded && !context.hides(&target.path);
                let Replaced { content, places, notes } =
                    edit.apply(&file.content, is_notebook, may_read.then_some(context))?;
                let places =
                    if places == 1 { String::new() } else { format!(" in {places} places") };
                let notes = String::from_iter(notes.iter().map(|note| format!(" {note}")));
                (content, format!("Edited {name}{places}.{notes}"))
            }
        };
        let old = current.as_ref().map(|file| Redacted::new(&file.content, context));
        let new = Redacted::new(&content, context);
        if old.as_ref().is_some_and(|old| new.marks > old.marks && new.secrets < old.secrets) {
            return Err(format!(
                "it holds a secret that is shown as {REDACTED}, and writing that mark would \
                 destroy the secret. Use edit on the text beside it."
            ));
        }
        let (path, after) = (target.path.to_string_lossy().into_owned(), digest(&content));
        let mut seen = Seen { path, on_disk: after.clone(), digest: after, sight: Sight::Whole };
        if let Some(file) = &current {
            let before = digest(&file.content);
            let on_disk = file.under_unsaved.as_ref().unwrap_or(&before);
            let loses_nothing =
                file.under_unsaved.is_none() && (before == seen.digest || before == digest(b""));
            if is_write
                && !loses_nothing
                && let Some(objection) = context.ledger.objection(&seen.path, &before, on_disk)
            {
                let has_cells = is_notebook && notebook::Revision::of(&file.content).is_some();
                return Err(if has_cells { BY_CELL.into() } else { objection });
            }
            seen.on_disk = file.under_unsaved.clone().unwrap_or(seen.on_disk);
            if !is_write {
                seen.sight = Sight::EditOf(before);
            }
        }
        let path = context.workspace.for_client(&target.path);
        let diff = diff::diff(path, old.as_ref().map(|old| &*old.text), &new.text);
        Ok(Plan { current, content, summary, diff, seen })
    }
}

/// A formatter moves blanks and punctuation. New words are someone's typing.
fn differs_only_in_form(one: &str, other: &str) -> bool {
    let is_wording = |letter: &char| letter.is_alphanumeric();
    one.chars().filter(is_wording).eq(other.chars().filter(is_wording))
}

impl Current {
    async fn load(target: &Target, context: &Context) -> Result<Option<Self>, String> {
        let Some(metadata) = target.metadata()? else { return Ok(None) };
        let (name, size) = (&target.shown, metadata.len());
        if metadata.is_dir() {
            return Err(format!("{name} is a folder. Give the path of a file."));
        }
        if !save::is_writable(&target.on_disk, &metadata) {
            return Err(format!("{name} is read-only. Ask the user whether it may be changed."));
        }
        if size > MAX_FILE_BYTES as u64 {
            return Err(format!("{name} is over {} MiB. Use a command.", MAX_FILE_BYTES >> 20));
        }
        let file = target.clone();
        let read = move |_: &Context| {
            let mut content = Vec::new();
            let read =
                open_unlinked(&file.on_disk).and_then(|mut open| open.read_to_end(&mut content));
            read.map(|_| content).map_err(|error| file.cannot("read", &error))
        };
        let content = context.offload_if_large(size, read).await?;
        // An editor hands over UTF-8, which for any other file differs from the disk regardless.
        if context.editor.is_some()
            && str::from_utf8(&content).is_ok_and(|text| !text.contains('\0'))
            && let Some(buffer) = buffers::read(&target.path, size, context).await
            && canonical(buffer.as_bytes()) != canonical(&content)
        {
            let under_unsaved = Some(digest(&content));
            return Ok(Some(Self { metadata, content: buffer.into_bytes(), under_unsaved }));
        }
        Ok(Some(Self { metadata, content, under_unsaved: None }))
    }
}

struct Redacted {
    text: String,
    /// How many secrets were hidden.
    secrets: usize,
    /// How often the content itself spells out the mark for a hidden secret.
    marks: usize,
}

impl Redacted {
    fn new(content: &[u8], context: &Context) -> Self {
        let plain = String::from_utf8_lossy(content);
        let text = context.config.secrets.redact(&plain).into_owned();
        let [marks, all] = [&*plain, &text].map(|text| text.matches(REDACTED).count());
        Self { text, secrets: all.saturating_sub(marks), marks }
    }
}

/// Waits until no other call of this process, in any session, is changing the file, and no
/// process is undoing edits.
pub(super) async fn lock_file(
    path: &Path,
    context: &Context,
) -> (OwnedMutexGuard<()>, Option<Locked>) {
    static IN_USE: parking_lot::Mutex<BTreeMap<PathBuf, Weak<Mutex<()>>>> =
        parking_lot::Mutex::new(BTreeMap::new());
    let lock = {
        let mut in_use = IN_USE.lock();
        in_use.retain(|_, lock| lock.strong_count() > 0);
        let lock = in_use.get(path).and_then(Weak::upgrade).unwrap_or_default();
        in_use.insert(path.to_owned(), Arc::downgrade(&lock));
        lock
    };
    let (file, sessions) = (lock.lock_owned().await, Sessions::at(context.config.sessions_dir()));
    loop {
        match sessions.lock_for_edit() {
            Ok(None) => tokio::time::sleep(Duration::from_millis(10)).await,
            // Where that lock cannot be had at all, an undo refuses to run.
            outcome => return (file, outcome.ok().flatten()),
        }
    }
}
