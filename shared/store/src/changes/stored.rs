//! A [`ChangeSet`] in a folder: `changes.json`, and each content in a file named by its digest.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use coddy_config::atomic;
use serde::{Deserialize, Serialize};

use super::{Change, ChangeSet, Content, FileKind, Version};
use crate::error::{At, Result};
use crate::json_file;

/// In a task's folder.
pub(super) const WORK: &str = "work";
const INDEX: &str = "changes.json";

#[derive(Serialize, Deserialize)]
struct StoredChange {
    path: StoredPath,
    before: Option<StoredVersion>,
    after: Option<StoredVersion>,
}

#[derive(Serialize, Deserialize)]
struct StoredVersion {
    kind: FileKind,
    digest: String,
    size: u64,
    is_kept: bool,
    rights: Option<u32>,
}

/// A path in JSON, which need not be UTF-8.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredPath {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<&Path> for StoredPath {
    fn from(path: &Path) -> Self {
        match path.to_str() {
            Some(text) => Self::Text(text.into()),
            None => Self::Bytes(path.as_os_str().as_encoded_bytes().into()),
        }
    }
}

impl StoredPath {
    pub fn to_path(&self) -> PathBuf {
        match self {
            Self::Text(text) => text.into(),
            #[cfg(unix)]
            Self::Bytes(bytes) => {
                <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
            }
            #[cfg(not(unix))]
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned().into(),
        }
    }
}

pub(super) fn save(changes: &ChangeSet, dir: &Path) -> Result<()> {
    atomic::create_private_dir(dir).at("create", dir)?;
    let mut names = HashSet::from([INDEX]);
    let versions = changes.iter().flat_map(|change| [&change.before, &change.after]).flatten();
    for content in versions.map(|version| &version.content) {
        if content.is_kept() && names.insert(content.digest()) {
            let (path, partial) = (dir.join(content.digest()), dir.join("partial"));
            let written = fs::File::create(&partial).and_then(|mut it| content.write_to(&mut it));
            written.and_then(|()| fs::rename(&partial, &path)).at("write", &path)?;
        }
    }
    let version = |Version { kind, content, rights }: &Version| StoredVersion {
        kind: *kind,
        digest: content.digest().into(),
        size: content.size(),
        is_kept: content.is_kept(),
        rights: *rights,
    };
    let change = |change: &Change| StoredChange {
        path: change.path.as_path().into(),
        before: change.before.as_ref().map(version),
        after: change.after.as_ref().map(version),
    };
    json_file::write(&dir.join(INDEX), &Vec::from_iter(changes.iter().map(change)))?;
    for entry in fs::read_dir(dir).at("read", dir)?.flatten() {
        if !entry.file_name().to_str().is_some_and(|name| names.contains(name)) {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

pub(super) fn sync(dir: &Path) -> Result<()> {
    let path = dir.join(INDEX);
    fs::File::options().append(true).open(&path).and_then(|it| it.sync_all()).at("sync", &path)
}

pub(super) fn load(dir: &Path) -> Result<ChangeSet> {
    let version = |StoredVersion { kind, digest, size, is_kept, rights }| {
        let is_name = digest.bytes().all(|byte| byte.is_ascii_hexdigit());
        let content = match is_kept && is_name {
            true => Content::in_file(dir.join(&digest), digest, size),
            false => Content::unkept(digest, size),
        };
        Version { kind, content, rights }
    };
    let change = |stored: StoredChange| Change {
        path: stored.path.to_path(),
        before: stored.before.map(version),
        after: stored.after.map(version),
    };
    let stored: Vec<StoredChange> = json_file::read(&dir.join(INDEX))?;
    Ok(stored.into_iter().map(change).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added(path: impl Into<PathBuf>, content: Content) -> Change {
        let after = Some(Version::new(FileKind::File, content));
        Change { path: path.into(), before: None, after }
    }

    #[test]
    fn a_saved_set_needs_no_other_file_and_notices_damage() {
        let dir = tempfile::tempdir().unwrap();
        let (large, saved) = (dir.path().join("large"), dir.path().join("saved"));
        let bytes = vec![7; 1 << 20];
        fs::write(&large, &bytes).unwrap();
        let odd_name = StoredPath::Bytes(b"caf\xe9".into()).to_path();
        let changes = ChangeSet::from_iter([
            added("large", Content::of_file(&large).unwrap()),
            added(odd_name, Content::new(&b"small"[..])),
        ]);
        changes.save(&saved).unwrap();
        fs::remove_file(large).unwrap();
        let loaded = ChangeSet::load(&saved).unwrap();
        assert_eq!(loaded, changes);
        let content = &loaded.get("large".as_ref()).unwrap().after.as_ref().unwrap().content;
        assert_eq!(content.digest(), crate::digest(&bytes));
        assert!(content.read().unwrap() == bytes);
        fs::write(saved.join(content.digest()), "other").unwrap();
        assert!(content.read().is_err());
    }

    #[test]
    fn no_path_leaves_the_folder_or_enters_git() {
        let paths = ["", "/a", "../a", "a/../../b", ".git/config", "a/.GIT/b", "a/.gitignore"];
        let changes = ChangeSet::from_iter(paths.map(|it| added(it, Content::new(&b""[..]))));
        assert_eq!(changes.patch(), "a/.gitignore: a new empty file\n");
    }
}
