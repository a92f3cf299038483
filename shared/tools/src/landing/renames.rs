//! Where a deleted file went.

use std::collections::HashMap;
use std::path::Path;

use coddy_store::{Change, FileKind, Version, lines};

/// How many new files are read to find one that is only similar.
const MAX_COMPARED: usize = 1000;
/// As in git.
const MIN_SHARED_PERCENT: usize = 50;

/// The new file among `changes` that has most of the lines of `old`, which was at `from`.
pub fn moved_to<'a>(
    from: &Path,
    old: &Version,
    changes: impl Iterator<Item = &'a Change>,
) -> Option<&'a Change> {
    if old.content.size() == 0 || old.kind == FileKind::Link {
        return None;
    }
    let added = changes.filter(|change| change.before.is_none());
    let mut added = Vec::from_iter(added.filter_map(|it| Some((it, it.after.as_ref()?))));
    added.retain(|(_, new)| new.kind != FileKind::Link);
    added.sort_by_key(|(change, _)| change.path.file_name() != from.file_name());
    if let Some((change, _)) = added.iter().find(|(_, new)| new.content == old.content) {
        return Some(change);
    }
    let old = old.content.text()?;
    let score = |(change, new): (&'a Change, &Version)| {
        Some((shared_percent(&old, &new.content.text()?), change))
    };
    let scores = added.into_iter().take(MAX_COMPARED).filter_map(score);
    let best = scores.min_by_key(|(percent, _)| std::cmp::Reverse(*percent))?;
    (best.0 >= MIN_SHARED_PERCENT).then_some(best.1)
}

fn shared_percent(old: &[u8], new: &[u8]) -> usize {
    let (mut unmatched, mut shared) = (HashMap::<&[u8], usize>::new(), 0);
    for line in lines::split(old) {
        *unmatched.entry(line.trim_ascii_end()).or_default() += 1;
    }
    for line in lines::split(new) {
        if let Some(count) = unmatched.get_mut(line.trim_ascii_end()).filter(|count| **count > 0) {
            *count -= 1;
            shared += line.len();
        }
    }
    shared * 100 / old.len().max(new.len())
}
