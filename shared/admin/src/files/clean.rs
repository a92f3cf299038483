//! What takes room on the disk, and the removal of what holds no work.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use coddy_config::{Config, canonical};
use coddy_store::{Bundle, SessionId, SessionMeta, Sessions, WorktreePlace};
use coddy_tools::copy;
use coddy_tools::git::{EmptyWorktree, folder_with_worktrees, worktrees_around};
use coddy_tools::landing::blocking;
use coddy_tools::spare::{Spare, SpareKind, bytes_below};
use serde::{Deserialize, Serialize};

use super::sessions::how_to_settle;
use crate::Result;

/// A client of a host that has restarted loads a newer one again.
const LEAST_UNUSED_AGE: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub kind: StoredKind,
    pub path: PathBuf,
    pub bytes: u64,
    /// Why it stays, and what to do about that. Without this it can go, or has gone.
    pub stays: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StoredKind {
    SpareCopy,
    ReceivedProject,
    Snapshot,
    UnusedChats,
    Copy,
    Worktree,
    Sessions,
}

impl Stored {
    fn at(kind: StoredKind, path: PathBuf, stays: Option<String>) -> Self {
        Self { kind, bytes: bytes_below(&path), path, stays }
    }
}

pub async fn clean(config: Arc<Config>, cwd: PathBuf, removes: bool) -> Result<Vec<Stored>> {
    let own = config.clone();
    // Read first, so that no worktree goes which the list without `removes` says will stay.
    let (users, mut all) = blocking(move || (Users::read(&own), in_home(&own, removes))).await?;
    let folders = users.folders.iter().map(|(folder, _)| folder).chain([&cwd]);
    let mut worktrees = BTreeSet::new();
    for project in BTreeSet::from_iter(folders.filter_map(|it| folder_with_worktrees(it))) {
        worktrees.extend(worktrees_around(project, &config).await);
    }
    for path in worktrees {
        let mut found = blocking(move || Stored::at(StoredKind::Worktree, path, None)).await?;
        found.stays = users.settle(&found.path, None, removes, &config).await.err();
        all.push(found);
    }
    Ok(all)
}

fn in_home(config: &Config, removes: bool) -> Vec<Stored> {
    let mut all = Vec::from_iter(Spare::all(config).map(|spare| {
        let kind = match spare.kind {
            SpareKind::Copy => StoredKind::SpareCopy,
            SpareKind::ReceivedProject => StoredKind::ReceivedProject,
            SpareKind::Snapshot => StoredKind::Snapshot,
        };
        let found = Stored::at(kind, spare.dir.clone(), None);
        let failure = removes.then(|| spare.remove().err()).flatten();
        Stored { stays: failure.map(|error| error.to_string()), ..found }
    }));
    let (path, sessions) = (config.sessions_dir(), Sessions::at(config.sessions_dir()));
    let unused = Vec::from_iter(sessions.unused_chats(LEAST_UNUSED_AGE));
    if !unused.is_empty() {
        let bytes = unused.iter().map(|chat| bytes_below(chat.dir())).sum();
        let failure = removes.then(|| sessions.tidy(LEAST_UNUSED_AGE).err()).flatten();
        let stays = failure.map(|error| error.to_string());
        all.push(Stored { kind: StoredKind::UnusedChats, path: path.clone(), bytes, stays });
    }
    all.extend(copies(&sessions, config));
    if sessions.chats().next().is_some() {
        let remedy = "`coddy sessions delete ID` removes one".into();
        all.push(Stored::at(StoredKind::Sessions, path, Some(remedy)));
    }
    all
}

fn copies(sessions: &Sessions, config: &Config) -> Vec<Stored> {
    let remedies_of = |chat: Bundle| {
        let remedy = |child: &SessionMeta| {
            Some((child.worktree_place.as_ref()?.path.clone(), how_to_settle(&chat, child)?))
        };
        Vec::from_iter(copy::kept_below(&chat).iter().filter_map(remedy))
    };
    let remedies = HashMap::<_, _>::from_iter(sessions.chats().flat_map(remedies_of));
    let found = copy::all_kept(config).into_iter().filter_map(|files| {
        let stays = match remedies.get(&files) {
            Some(remedy) => format!("its work has not landed: {remedy}"),
            None => "it is in use, or holds work of a session that is not here".into(),
        };
        Some(Stored::at(StoredKind::Copy, files.parent()?.into(), Some(stays)))
    });
    found.collect()
}

/// The linked worktrees of a session and its descendants.
pub(super) fn worktrees_of(session: &Bundle) -> Vec<WorktreePlace> {
    let place = session.meta().ok().and_then(|meta| meta.worktree_place);
    let own = place.filter(|it| it.copy_of.is_none() && it.path.exists());
    own.into_iter().chain(session.children().iter().flat_map(worktrees_of)).collect()
}

/// Removes those of a deleted session that hold nothing, and says why each of the others stays.
pub(super) async fn remove_if_empty(
    places: Vec<WorktreePlace>,
    config: Arc<Config>,
) -> Result<Vec<String>> {
    let (mut kept, own) = (Vec::new(), config.clone());
    if places.is_empty() {
        return Ok(kept);
    }
    let users = blocking(move || Users::read(&own)).await?;
    for place in places.iter().filter(|it| it.path.exists()) {
        if let Err(why) = users.settle(&place.path, Some(place), true, &config).await {
            kept.push(format!("The worktree {} stays: {why}.", place.path.display()));
        }
    }
    Ok(kept)
}

/// The folders that stored chats and their children work in.
struct Users {
    folders: Vec<(PathBuf, SessionId)>,
}

impl Users {
    fn read(config: &Config) -> Self {
        let mut folders = Vec::new();
        for chat in Sessions::at(config.sessions_dir()).chats() {
            let cwd = chat.meta().ok().map(|meta| canonical(&meta.cwd));
            let worktrees = worktrees_of(&chat).into_iter().map(|place| place.path);
            folders.extend(worktrees.chain(cwd).map(|folder| (folder, chat.id().clone())));
        }
        Self { folders }
    }

    /// The error is why the worktree stays.
    async fn settle(
        &self,
        path: &Path,
        place: Option<&WorktreePlace>,
        removes: bool,
        config: &Arc<Config>,
    ) -> Result<(), String> {
        self.require_none_in(path)?;
        let (empty, own) = (EmptyWorktree::at(path, place, config).await?, config.clone());
        if !removes {
            return Ok(());
        }
        // A chat may have entered it while git was looking.
        let now = blocking(move || Self::read(&own)).await.map_err(|error| error.to_string())?;
        now.require_none_in(path)?;
        empty.remove().await
    }

    fn require_none_in(&self, path: &Path) -> Result<(), String> {
        let user = self.folders.iter().find(|(folder, _)| folder.starts_with(path));
        user.map_or(Ok(()), |(_, chat)| Err(format!("session {chat} works in it")))
    }
}
