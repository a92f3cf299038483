//! Text that the user has typed in an editor and not saved. A landing merges it like the rest.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use coddy_store::{ChangeSet, FileKind};

use super::{Destination, disk};
use crate::Editor;
use crate::files::buffers;
use crate::files::line_ends::{canonical, push_replacement, split_bom, usual_end};

/// By relative path, with the line ends that each file has on disk.
#[derive(Default, Clone)]
pub struct Unsaved(pub BTreeMap<PathBuf, Vec<u8>>);

impl Unsaved {
    pub async fn among(
        paths: impl IntoIterator<Item = &Path>,
        destination: &Destination,
        editor: &dyn Editor,
    ) -> Self {
        let mut unsaved = Self::default();
        for path in paths {
            let version = disk::version(&destination.root, path).ok().flatten();
            let file = version.filter(|version| version.kind != FileKind::Link);
            // An editor hands over UTF-8, which for any other file differs from the disk anyway.
            let text =
                file.and_then(|it| it.content.text()).filter(|it| str::from_utf8(it).is_ok());
            let Some(on_disk) = text else { continue };
            let (absolute, size) = (destination.root.join(path), on_disk.len() as u64);
            let typed = buffers::read_from(editor, &destination.workspace, &absolute, size).await;
            if let Some(typed) = typed.filter(|it| canonical(it.as_bytes()) != canonical(&on_disk))
            {
                let ((mark, old), end) = (split_bom(&on_disk), usual_end(&on_disk));
                let (mut text, typed) = (mark.to_vec(), split_bom(typed.as_bytes()).1);
                push_replacement(&mut text, old, typed, end.unwrap_or(b"\n"));
                unsaved.0.insert(path.to_owned(), text);
            }
        }
        unsaved
    }

    /// Has the editor take these texts, and save them.
    pub async fn save(&self, destination: &Destination, editor: &dyn Editor) -> Result<(), String> {
        for (path, text) in &self.0 {
            let spelled = destination.workspace.for_client(&destination.root.join(path));
            let saved = editor.write(&spelled, &String::from_utf8_lossy(text)).await;
            saved.map_err(|error| format!("the editor could not save {path:?}: {error}"))?;
        }
        Ok(())
    }
}

/// An editor that has not reloaded these files yet must not be taken to hold unsaved work.
pub fn note_replaced(root: &Path, changes: &ChangeSet) {
    for change in changes.iter() {
        if let Some(old) = change.before.as_ref().and_then(|version| version.content.text()) {
            buffers::note_replaced(&root.join(&change.path), &old);
        }
    }
}
