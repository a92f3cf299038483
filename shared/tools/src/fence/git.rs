//! The places from which git takes its data, its settings and the programs that it runs.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::text::is_listed;
use coddy_config::{Config, Home, canonical, checkout_of, without_dots};

use crate::git::{Git, has_ever_held};
use crate::workspace::{entries, resolve};

const MAX_SETTINGS_BYTES: u64 = 1 << 20;
/// Files of settings that are read for one checkout, with those that they include.
const MAX_SETTINGS_FILES: usize = 32;
const MAX_ALTERNATES: usize = 32;

/// What `git init`, `clone` and `commit` leave in a git folder, and in its settings.
const PLAIN_ENTRIES: &str = "HEAD ORIG_HEAD FETCH_HEAD COMMIT_EDITMSG config description hooks info \
                             index objects refs reftable packed-refs branches logs shallow";
const PLAIN_SETTINGS: &str = "core.repositoryformatversion core.filemode core.bare core.symlinks \
    core.logallrefupdates core.ignorecase extensions.objectformat extensions.refstorage user.name \
    user.email remote.url remote.fetch branch.remote branch.merge";

/// The git folder that `top` names, and then the one that this shares with other worktrees.
pub(super) fn folders(top: &Path) -> Vec<PathBuf> {
    let entry = top.join(".git");
    let pointer = text(&entry);
    let named = pointer.as_deref().and_then(|it| it.strip_prefix("gitdir:"));
    let own = canonical(&named.map_or(entry, |path| top.join(path.trim())));
    let common = named_in(&own, "commondir");
    [own].into_iter().chain(common).collect()
}

/// As [`folders`], but none if they belong to another project. A command can create a `.git`.
pub(super) fn own_folders(top: &Path) -> Vec<PathBuf> {
    let folders = folders(top);
    let is_ours = match &folders[..] {
        [own] => {
            let settings = git2::Config::open(&own.join("config"));
            settings.is_ok_and(|it| match it.get_path("core.worktree") {
                Ok(checkout) => canonical(&own.join(checkout)) == top,
                Err(_) => !own.ends_with(".git") && matches!(it.get_bool("core.bare"), Ok(false)),
            })
        }
        [own, common] => {
            own.starts_with(common.join("worktrees"))
                && common.join("HEAD").is_file()
                && named_in(own, "gitdir") == Some(top.join(".git"))
        }
        _ => false,
    };
    if is_ours { folders } else { Vec::new() }
}

/// The stores from which the checkout borrows objects, as git spells them.
pub(crate) fn alternates(top: &Path) -> Vec<PathBuf> {
    let mut left = Vec::from_iter(folders(top).pop().map(|it| it.join("objects")));
    let mut found = Vec::new();
    while let Some(store) = left.pop() {
        for line in text(&store.join("info/alternates")).unwrap_or_default().lines() {
            let other = without_dots(&store.join(line));
            let is_store = other.ends_with("objects") && other.join("pack").is_dir();
            if is_store && !found.contains(&other) && found.len() < MAX_ALTERNATES {
                left.push(other.clone());
                found.push(other);
            }
        }
    }
    found
}

/// The stores of objects of each repository that has ever held one of `paths`, or a file below one.
pub(super) async fn stores_that_hold(paths: &[&PathBuf], config: &Arc<Config>) -> Vec<PathBuf> {
    let mut by_checkout = BTreeMap::<&Path, Vec<&Path>>::new();
    for path in paths {
        if let Some(top) = path.parent().and_then(checkout_of) {
            by_checkout.entry(top).or_default().push(path);
        }
    }
    let mut stores = Vec::new();
    for (top, names) in by_checkout {
        if has_ever_held(&Git::at(top, config), &names).await {
            let common = folders(top).pop().unwrap_or_default();
            stores.extend(["objects", "lfs/objects"].map(|it| common.join(it)));
            stores.extend(alternates(top));
        }
    }
    stores
}

/// The attributes that the user has set for all repositories.
pub(super) fn users_attributes(home: &Home) -> Option<String> {
    let user = home.user.as_ref()?;
    let named = |file: PathBuf| {
        text(&canonical(&file)).filter(|it| it.to_ascii_lowercase().contains("attributesfile"))?;
        git2::Config::open(&file).and_then(|it| it.get_string("core.attributesfile")).ok()
    };
    let file = [".gitconfig", ".config/git/config"].iter().find_map(|it| named(user.join(it)));
    text(&canonical(&home.locate(file.as_deref().unwrap_or("~/.config/git/attributes"), user)))
}

/// Attributes that keep the `masked` paths out of diffs. They look emptied, so a plain `git diff`
/// would print all that is committed of them.
pub(super) fn attributes<'a>(masked: impl Iterator<Item = &'a PathBuf>) -> String {
    let lines = masked.filter_map(|path| {
        let name = path.strip_prefix(checkout_of(path.parent()?)?).ok()?;
        let plain = |&byte: &u8| match byte {
            b'/' | b'.' | b'-' | b'_' => char::from(byte),
            _ if byte.is_ascii_alphanumeric() => char::from(byte),
            _ => '?',
        };
        let pattern = String::from_iter(name.as_os_str().as_encoded_bytes().iter().map(plain));
        Some(format!("\n/{pattern} -diff\n/{pattern}/** -diff"))
    });
    lines.collect()
}

/// Whether this git folder has no hook, and nothing that names a program or another folder.
pub(super) fn is_plain(folder: &Path) -> bool {
    let holds_only = |folder: &Path, is_fine: fn(&str) -> bool| {
        entries(folder)
            .all(|it| !it.path().is_symlink() && it.file_name().to_str().is_some_and(is_fine))
    };
    let has_plain_settings = || {
        let settings = git2::Config::open(&folder.join("config"))?;
        let mut is_plain = true;
        settings.entries(None)?.for_each(|entry| {
            let name = String::from_utf8_lossy(entry.name_bytes());
            let (section, key) = (name.split('.').next(), name.rsplit('.').next());
            let name = [section, key].map(Option::unwrap_or_default).join(".");
            is_plain &= is_listed(PLAIN_SETTINGS, &name);
        })?;
        Ok::<_, git2::Error>(is_plain)
    };
    let hooks = folder.join("hooks");
    // Git can use the files of a folder that cannot be listed.
    !folder.is_symlink()
        && folder.read_dir().is_ok()
        && (!hooks.exists() || hooks.read_dir().is_ok())
        && holds_only(folder, |name| is_listed(PLAIN_ENTRIES, name))
        && holds_only(&hooks, |name| name.ends_with(".sample"))
        && folder.join("objects/info/alternates").symlink_metadata().is_err()
        && text(&folder.join("config"))
            .is_some_and(|it| !it.to_ascii_lowercase().contains("[include"))
        && has_plain_settings().unwrap_or(false)
}

/// Each `core.hooksPath` that may hold for the checkout, and the files that its settings include.
pub(crate) fn configured_places(top: &Path, user_home: Option<&Path>) -> Vec<PathBuf> {
    let locate = |value: &str, base: &Path| match (value.strip_prefix("~/"), user_home) {
        (Some(rest), Some(home)) => resolve(&home.join(rest)).ok(),
        _ => resolve(&base.join(value)).ok(),
    };
    let own = folders(top)
        .into_iter()
        .flat_map(|it| ["config", "config.worktree"].map(|name| it.join(name)));
    let users = user_home.map(|it| [".gitconfig", ".config/git/config"].map(|name| it.join(name)));
    let mut files = Vec::from_iter(own.chain(users.into_iter().flatten()));
    files.push("/etc/gitconfig".into());
    let mut places = Vec::new();
    for _ in 0..MAX_SETTINGS_FILES {
        let Some(file) = files.pop() else { break };
        for (name, value) in path_settings(&file) {
            if name == "core.hookspath" {
                // Husky's hooks in `_` run the scripts beside that folder.
                let folder = value.trim_end_matches('/');
                places.extend(locate(folder.strip_suffix("/_").unwrap_or(&value), top));
            } else if let Some(included) = file.parent().and_then(|base| locate(&value, base))
                && included.is_file()
                && !places.contains(&included)
            {
                files.push(included.clone());
                places.push(included);
            }
        }
    }
    places.retain(|place| !top.starts_with(place));
    places
}

fn path_settings(file: &Path) -> Vec<(String, String)> {
    let mut found = Vec::new();
    // Most files name no path, and then the library is never started.
    if text(file).is_some_and(|it| it.to_ascii_lowercase().contains("path"))
        && let Ok(settings) = git2::Config::open(file)
        && let Ok(entries) = settings.entries(Some(r"^(core\.hookspath|include(if\..*)?\.path)$"))
    {
        _ = entries.for_each(|entry| {
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            if entry.has_value() {
                found.push((text(entry.name_bytes()), text(entry.value_bytes())));
            }
        });
    }
    found
}

fn named_in(folder: &Path, file: &str) -> Option<PathBuf> {
    Some(canonical(&folder.join(text(&folder.join(file))?.trim())))
}

fn text(path: &Path) -> Option<String> {
    let (file, mut bytes) = (path.is_file().then(|| crate::target::open(path))?.ok()?, Vec::new());
    file.take(MAX_SETTINGS_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    fn put(path: PathBuf, text: &str) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    #[test]
    fn hooks_are_found_through_includes_and_the_users_settings() {
        let dir = tempfile::tempdir().unwrap();
        let (home, top) = (canonical(dir.path()), canonical(dir.path()).join("project"));
        put(home.join(".gitconfig"), "[core]\nHooksPath = .githooks\n");
        put(top.join(".git/config"), "[includeIf \"onbranch:a\"]\npath = ../team\n");
        put(top.join("team"), "[core]\nhooksPath = .husky/_\n");
        let mut places = configured_places(&top, Some(&home));
        places.retain(|place| place.starts_with(&top));
        assert_eq!(places, [".githooks", "team", ".husky"].map(|name| top.join(name)));
    }

    #[test]
    fn a_pointer_to_another_projects_git_folder_is_not_followed() {
        let dir = tempfile::tempdir().unwrap();
        let (base, top) = (canonical(dir.path()), canonical(dir.path()).join("project"));
        for (folder, settings, is_ours) in [
            ("other/.git", "bare = false", false),
            ("server.git", "bare = true", false),
            ("other/.git/modules/lib", "worktree = ../../../lib", false),
            ("modules/project", "worktree = ../../project", true),
            ("apart", "bare = false", true),
        ] {
            put(base.join(folder).join("config"), &format!("[core]\n{settings}\n"));
            put(top.join(".git"), &format!("gitdir: ../{folder}\n"));
            assert_eq!(own_folders(&top) == [base.join(folder)], is_ours, "{folder}");
        }
    }

    #[test]
    fn alternates_are_followed_up_to_a_limit() {
        let dir = tempfile::tempdir().unwrap();
        let store = |number: usize| canonical(dir.path()).join(format!("{number}/.git/objects"));
        for number in 0..MAX_ALTERNATES + 2 {
            let list = format!("# note\n/etc\n../../../{}/.git/objects\n", number + 1);
            put(store(number).join("info/alternates"), &list);
            std::fs::create_dir(store(number).join("pack")).unwrap();
        }
        assert_eq!(alternates(&dir.path().join("0")), Vec::from_iter((1..=32).map(store)));
    }
}
