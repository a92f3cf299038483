//! A change as a person is shown it.

use std::path::PathBuf;

use coddy_store::{Diff, lines};

const MAX_TEXT_BYTES: usize = 16 * 1024;
const CONTEXT_LINES: usize = 3;
const BETWEEN_REGIONS: &[u8] = "…\n".as_bytes();

/// Both texts whole if they are small, else the changed regions. They must be redacted already,
/// since a cut could leave half of a secret.
pub fn diff(path: PathBuf, old: Option<&str>, new: &str) -> Diff {
    let Some(old) = old else { return Diff { path, old: None, new: bounded(new) } };
    if old.len().max(new.len()) <= MAX_TEXT_BYTES {
        return Diff { path, old: Some(old.into()), new: new.into() };
    }
    let [old, new] = [old, new].map(|text| lines::split(text.as_bytes()));
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for region in similar::group_diff_ops(lines::compare(&old, &new), CONTEXT_LINES) {
        if !(before.is_empty() && after.is_empty()) {
            before.push(BETWEEN_REGIONS);
            after.push(BETWEEN_REGIONS);
        }
        for operation in region {
            before.extend(&old[operation.old_range()]);
            after.extend(&new[operation.new_range()]);
        }
    }
    let [old, new] = [before, after].map(|it| bounded(&String::from_utf8_lossy(&it.concat())));
    Diff { path, old: Some(old), new }
}

fn bounded(text: &str) -> String {
    match text.split_at(text.floor_char_boundary(MAX_TEXT_BYTES)) {
        (whole, "") => whole.into(),
        (start, rest) => format!("{start}\n[{} more bytes are not shown]\n", rest.len()),
    }
}
