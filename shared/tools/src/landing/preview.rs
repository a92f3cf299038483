//! Changes to many files, as far as one prompt can show them.

use std::path::Path;

use coddy_config::Secrets;
use coddy_store::{ChangeSet, CombinedDiff, Diff};

use super::report::shown;
use crate::Workspace;

/// Of one prompt. `/diff` shows the rest.
const MAX_SHOWN_FILES: usize = 50;
const MAX_SHOWN_BYTES: usize = 256 << 10;
const MAX_REMARKS: usize = 100;

/// `lines` begin the summary.
pub(super) fn preview(
    mut lines: Vec<String>,
    (root, changes): (&Path, &ChangeSet),
    workspace: &Workspace,
    secrets: &Secrets,
) -> CombinedDiff {
    let (mut files, mut remarks, mut bytes) = (Vec::<Diff>::new(), Vec::new(), 0);
    for change in changes.iter() {
        let has_room = files.len() < MAX_SHOWN_FILES && bytes < MAX_SHOWN_BYTES;
        let texts = has_room.then(|| change.texts()).flatten();
        let unshown = match &texts {
            Some(_) => None,
            None if has_room => Some("binary or too large to show"),
            None => Some("not shown here; /diff shows it"),
        };
        let said = Vec::from_iter(change.remark().into_iter().chain(unshown));
        if !said.is_empty() {
            remarks.push(format!("{}: {}", shown(&change.path), said.join(", ")));
        }
        let Some(texts) = texts else { continue };
        let [old, new] = texts.map(|it| secrets.redact(&String::from_utf8_lossy(&it)).into_owned());
        let path = workspace.for_client(&root.join(&change.path));
        let path = path.to_string_lossy().into_owned().into();
        let diff = crate::files::diff::diff(path, change.before.as_ref().map(|_| &*old), &new);
        bytes += diff.new.len() + diff.old.as_ref().map_or(0, String::len);
        files.push(diff);
    }
    if remarks.len() > MAX_REMARKS {
        let more = remarks.drain(MAX_REMARKS..).count();
        remarks.push(format!("and {more} more files"));
    }
    lines.extend(remarks);
    CombinedDiff { summary: secrets.redact(&lines.join("\n")).into_owned(), files }
}
