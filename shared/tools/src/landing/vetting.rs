//! The reasons why a path of a child's may not land, whoever lands it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_catalog::WriteScope;
use coddy_config::Config;
use coddy_store::{Change, ChangeSet, FileKind, Version};

use super::children::Child;
use super::merge::SET_ASIDE;
use super::{Conflict, Destination, disk, text};
use crate::Access;
use crate::files::save::is_writable;

const LINK_OUT: Access = Access::Guarded("a link to a guarded place");

/// How guarded each changed path is, in their order, or else what is wrong. It blocks.
pub fn vet(child: &Child, destination: &Destination) -> Result<Vec<Access>, Vec<Conflict>> {
    let deleted = child.work.changes.iter().filter(|change| change.after.is_none());
    // A renamed file brings its markers along.
    let moved_markers = deleted.map(|change| markers(&change.before)).max().unwrap_or(0);
    let problem = |change: &Change| {
        let known = if change.before.is_some() { markers(&change.before) } else { moved_markers };
        let is_read_only = |now: std::fs::Metadata| {
            now.is_file() && !is_writable(&destination.root.join(&change.path), &now)
        };
        let why = if change.before.is_none() && change.path.starts_with(SET_ASIDE) {
            "it is left from a conflict that is not resolved".into()
        } else if let Some(globs) = excluding_scope(child, &change.path) {
            format!("it is outside the subagent's write_scope [{}]", globs.join(", "))
        } else if change.after.as_ref().is_some_and(|new| !new.content.is_kept()) {
            "it is too large to land".into()
        } else if markers(&change.after) > known {
            "it has conflict markers".into()
        } else if disk::metadata(&destination.root, &change.path).is_some_and(is_read_only) {
            "it is read-only".into()
        } else {
            return None;
        };
        Some(Conflict { path: change.path.clone(), why })
    };
    let problems = Vec::from_iter(child.work.changes.iter().filter_map(problem));
    if !problems.is_empty() {
        return Err(problems);
    }
    Ok(child.work.changes.iter().map(|change| access(change, destination)).collect())
}

/// The files that `children` change, that are there now, and that the user's git ignores.
pub async fn ignored(
    children: &[Arc<Child>],
    root: &Path,
    config: &Arc<Config>,
) -> Result<BTreeSet<PathBuf>, String> {
    // A submodule, or any other repository inside, has rules of its own.
    let mut by_repository = BTreeMap::<&Path, Vec<&Path>>::new();
    for Change { path, .. } in children.iter().flat_map(|child| child.work.changes.iter()) {
        if disk::metadata(root, path).is_some_and(|now| !now.is_dir()) {
            let is_top = |folder: &&Path| root.join(folder).join(".git").exists();
            let top = path.ancestors().skip(1).find(is_top).unwrap_or(Path::new(""));
            by_repository.entry(top).or_default().extend(path.strip_prefix(top));
        }
    }
    let mut found = BTreeSet::new();
    for (top, paths) in by_repository {
        let ignored = crate::git::ignored_in_checkout(&root.join(top), &paths, config).await?;
        found.extend(ignored.into_iter().map(|path| top.join(path)));
    }
    Ok(found)
}

/// Those of `changes` that would replace or delete an `ignored` file.
pub fn over_ignored(
    changes: &ChangeSet,
    ignored: &BTreeSet<PathBuf>,
    root: &Path,
) -> Vec<Conflict> {
    let would_change = |change: &&Change| {
        ignored.contains(&change.path)
            && disk::version(root, &change.path).ok().as_ref() != Some(&change.after)
    };
    let why = "git ignores the file that is there, so a landing never replaces or deletes it";
    let conflict = |change: &Change| Conflict { path: change.path.clone(), why: why.into() };
    changes.iter().filter(would_change).map(conflict).collect()
}

fn markers(version: &Option<Version>) -> usize {
    version.as_ref().and_then(|it| it.content.text()).map_or(0, |text| text::markers(&text))
}

fn excluding_scope<'a>(child: &'a Child, path: &Path) -> Option<&'a Vec<String>> {
    let in_its_folder = path.strip_prefix(&child.work.place.subfolder);
    let admits = |globs: &[String]| {
        WriteScope::new(globs)
            .is_ok_and(|it| in_its_folder.as_ref().is_ok_and(|path| it.admits(path)))
    };
    child.work.write_scopes.iter().find(|globs| !admits(globs))
}

fn access(change: &Change, destination: &Destination) -> Access {
    let (workspace, path) = (&destination.workspace, destination.root.join(&change.path));
    let leads_out = |link: &Version| {
        let target = disk::link_target(link).map(|target| path.with_file_name(target));
        !target.is_ok_and(|target| workspace.writing(&target) == Access::Ordinary)
    };
    let link = change.after.as_ref().filter(|new| new.kind == FileKind::Link);
    // Where a folder takes the place of a file, the path cannot be resolved yet.
    let is_in_the_way =
        |above: &&Path| disk::metadata(&destination.root, above).is_some_and(|now| !now.is_dir());
    let own = match change.path.ancestors().skip(1).find(is_in_the_way) {
        Some(_) => workspace.writing_resolved(&path, &path),
        None => workspace.writing(&path),
    };
    if own == Access::Ordinary && link.is_some_and(leads_out) { LINK_OUT } else { own }
}
