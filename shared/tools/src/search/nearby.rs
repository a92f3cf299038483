//! What a path or a glob that found nothing may have meant.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::glob;
use super::walk::{Entry, Walk};
use crate::Context;
use crate::target::Target;
use crate::workspace::{is_secret, is_surely_cache};

/// The help must cost less than the round that it saves.
const MAX_VISITED: usize = 50_000;
const MAX_PATHS: usize = 5;
const MAX_MATCHES: usize = 10;
/// How alike two names must be for one to pass as a slip for the other.
const MIN_LIKENESS: f64 = 0.75;

/// The best of what has been seen: their rank, the lowest being best, and their paths.
#[derive(Default)]
struct Best(Mutex<(usize, std::collections::BTreeSet<String>)>);

/// The refusal for a path that does not exist, if others are like it.
pub async fn instead_of(target: &Target, context: &Context) -> Option<String> {
    if target.on_disk.symlink_metadata().is_ok() {
        return None;
    }
    let target = target.clone();
    context.offload(move |context| Ok(for_path(&target, context))).await.ok()?
}

pub(super) fn for_path(target: &Target, context: &Context) -> Option<String> {
    let root = context.workspace.root();
    let wanted = lowered(target.path.strip_prefix(root).ok()?);
    let rank = |entry: &Entry<'_>| rank(&wanted, &lowered(entry.path.strip_prefix(root).ok()?));
    let best = Best::default();
    // Its own folder may be one that git ignores.
    let exists = |folder: &&Path| context.workspace.on_disk(folder).is_dir();
    let folder = target.path.ancestors().find(exists).filter(|it| it.starts_with(root))?;
    if context.workspace.shows(folder, root, false) && !context.hides(folder) {
        best.gather(folder, true, rank, context);
    }
    best.gather(root, false, rank, context);
    let paths = Vec::from_iter(best.0.into_inner().1.into_iter().take(MAX_PATHS)).join(", ");
    (!paths.is_empty()).then(|| format!("{} does not exist. Did you mean: {paths}", target.shown))
}

/// What `pattern`, which matches nothing under `start`, would match with a small change.
pub(super) fn for_glob(
    pattern: &str,
    is_anchored: bool,
    start: &Target,
    context: &Context,
) -> Option<String> {
    let root = context.workspace.root();
    let folder = globset::escape(start.path.strip_prefix(root).ok()?.to_str()?);
    let folder = if folder.is_empty() { folder } else { folder + "/" };
    let (middle, name) = pattern.split_at(pattern.rfind('/').map_or(0, |at| at + 1));
    let whole = format!("{folder}{}{pattern}", if is_anchored { "" } else { "**/" });
    let variants = [
        (whole.clone(), "in another letter case"),
        (format!("{whole}/**"), "in a folder of that name"),
        (format!("{folder}{middle}**/{name}"), "deeper down, which needs **/"),
        (format!("**/{whole}"), "under another folder"),
    ];
    let compile = |(pattern, _): &(String, _)| glob::compile(pattern, true).ok();
    let matchers = variants.iter().map(compile).collect::<Option<Vec<_>>>()?;
    let rank = |entry: &Entry<'_>| {
        matchers.iter().position(|matcher| entry.is_file && matcher.is_match(entry.relative))
    };
    let best = Best::default();
    best.gather(root, false, rank, context);
    let (rank, paths) = best.0.into_inner();
    let more = if paths.len() > MAX_MATCHES { "\n[There are more.]" } else { "" };
    let paths = Vec::from_iter(paths.into_iter().take(MAX_MATCHES)).join("\n");
    (!paths.is_empty()).then(|| format!("These are {}:\n{paths}{more}", variants[rank].1))
}

impl Best {
    /// It names no more than a search would, no file that holds secrets, and no cache.
    fn gather(
        &self,
        start: &Path,
        is_shallow: bool,
        rank: impl Fn(&Entry<'_>) -> Option<usize> + Sync,
        context: &Context,
    ) {
        let (cancel, visited) = (context.cancel.child_token(), AtomicUsize::new(0));
        let context = &Context { cancel, unguarded: false, ..context.clone() };
        let mut walk = Walk::new(start, context);
        (walk.max_depth, walk.shows_ignored) = (is_shallow.then_some(1), is_shallow);
        walk.options.filter_entry(|found| {
            !found.file_type().is_some_and(|kind| kind.is_dir()) || !is_surely_cache(found.path())
        });
        let holds_secrets = |path: &Path| is_secret(&context.workspace.on_disk(path));
        // A walk that was cut short has still found something.
        _ = walk.run(|| {
            |entry| {
                if visited.fetch_add(1, Ordering::Relaxed) >= MAX_VISITED {
                    context.cancel.cancel();
                }
                if let Some(rank) = rank(entry)
                    && !holds_secrets(entry.path)
                    && !entry.link.as_deref().is_some_and(holds_secrets)
                {
                    let slash = if entry.is_folder { "/" } else { "" };
                    self.offer(rank, context.workspace.shown(entry.path) + slash);
                }
                Ok(())
            }
        });
    }

    fn offer(&self, rank: usize, path: String) {
        let (best, paths) = &mut *self.0.lock();
        if paths.is_empty() || rank < *best {
            *best = rank;
            paths.clear();
        }
        if rank == *best && paths.insert(path) && paths.len() > MAX_MATCHES + 1 {
            paths.pop_last();
        }
    }
}

/// How far `found` is from `wanted`, if it is near at all.
fn rank(wanted: &str, found: &str) -> Option<usize> {
    fn parts(path: &str) -> (&str, &str, &str) {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        (folder, name, name.rsplit_once('.').map_or(name, |(stem, _)| stem))
    }
    let ((folder, name, stem), (its_folder, its_name, its_stem)) = (parts(wanted), parts(found));
    let is_alike = |one: &str, other: &str| {
        one.len().abs_diff(other.len()) <= one.len() / 2
            && strsim::normalized_damerau_levenshtein(one, other) >= MIN_LIKENESS
    };
    let is_slip = || !stem.is_empty() && is_alike(stem, its_stem);
    let has_its_end = || Path::new(found).ends_with(wanted) || Path::new(wanted).ends_with(found);
    match (folder == its_folder, name == its_name) {
        (true, true) => Some(0),
        (false, true) if has_its_end() || is_alike(folder, its_folder) => Some(1),
        (true, false) if is_slip() => Some(2),
        (false, true) => Some(3),
        (false, false) if is_alike(name, its_name) && is_slip() => Some(4),
        _ => None,
    }
}

fn lowered(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").to_lowercase()
}
