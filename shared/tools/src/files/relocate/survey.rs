//! What lies at a path and under it. No link is followed.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use coddy_store::{FileChange, Form};

use crate::Context;
use crate::sandbox::open_unlinked;
use crate::target::Target;

/// Each is judged, and goes into the edit journal.
const MAX_ITEMS: usize = 2_000;

#[derive(Debug, Clone, PartialEq)]
pub struct Item {
    /// Empty for the top.
    pub relative: PathBuf,
    pub form: Form,
    pub bytes: u64,
    pub mode: Option<u32>,
    pub is_read_only: bool,
    modified: Option<SystemTime>,
}

/// The top first, and each folder before what it holds.
pub fn items(top: &Target, context: &Context) -> Result<Vec<Item>, String> {
    let (mut items, mut waiting) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(relative) = waiting.pop() {
        context.check_cancelled()?;
        let place = under(&top.on_disk, &relative);
        let metadata = place.symlink_metadata().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if items.is_empty() => top.missing(),
            _ => top.cannot("look through", &error),
        })?;
        if metadata.is_dir() {
            let entries = fs::read_dir(&place).map_err(|it| top.cannot("look through", &it))?;
            let names = entries.flatten().take(MAX_ITEMS).map(|it| relative.join(it.file_name()));
            waiting.extend(std::collections::BTreeSet::from_iter(names));
        }
        items.push(Item::of(relative, &metadata).ok_or_else(|| {
            format!(
                "{} is or holds a pipe, socket, device or name that is not UTF-8. Use a command.",
                top.shown
            )
        })?);
        if items.len() + waiting.len() > MAX_ITEMS {
            return Err(format!("{} has over {MAX_ITEMS} items. Use a command.", top.shown));
        }
    }
    Ok(items)
}

/// Unlike `join`, it adds no slash to the top itself.
fn under(top: &Path, relative: &Path) -> PathBuf {
    top.iter().chain(relative).collect()
}

impl Item {
    fn of(relative: PathBuf, metadata: &Metadata) -> Option<Self> {
        relative.to_str()?;
        let form = match metadata.file_type() {
            kind if kind.is_file() => Form::File,
            kind if kind.is_dir() => Form::Folder,
            kind if kind.is_symlink() => Form::Link,
            _ => return None,
        };
        #[cfg(unix)]
        let mode = Some(std::os::unix::fs::MetadataExt::mode(metadata) & 0o777);
        #[cfg(not(unix))]
        let mode = None;
        Some(Self {
            relative,
            form,
            bytes: if form == Form::File { metadata.len() } else { 0 },
            mode,
            is_read_only: metadata.permissions().readonly(),
            modified: metadata.modified().ok(),
        })
    }

    pub fn under(&self, top: &Path) -> PathBuf {
        under(top, &self.relative)
    }

    /// A link's is where it leads. `None` if it is unreadable, or more than a journal keeps.
    pub fn content(&self, top: &Target) -> Option<Vec<u8>> {
        let place = self.under(&top.on_disk);
        match self.form {
            Form::Folder => Some(Vec::new()),
            Form::Link => Some(fs::read_link(place).ok()?.to_str()?.into()),
            Form::File if self.bytes > FileChange::MAX_KEPT_BYTES as u64 => None,
            Form::File => {
                let mut content = Vec::new();
                open_unlinked(&place).ok()?.take(self.bytes).read_to_end(&mut content).ok()?;
                Some(content)
            }
        }
    }
}
