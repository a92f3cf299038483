//! The tools with which a chat lists, enters and leaves git worktrees.

use std::path::PathBuf;

use coddy_config::RealPath;
use coddy_store::{Card, Outcome, WorktreePlace};
use coddy_tools::git::{Findings, Listed, Repository, Worktree, head_is_held, inspect};
use coddy_tools::lenient;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{BuiltIn, Named, Prepared, Unasked};
use crate::permission::Need;
use crate::turn::{Action, Call, Condition, Offer, Turn};

const MOVES: &str =
    "the session moves to another checkout, and git may run the repository's filters";
const IN_A_REPOSITORY: Condition = |toolbox| Offer::when(toolbox.is_in_repository);

/// List the repository's git worktrees.
#[derive(Deserialize, JsonSchema)]
pub(super) struct WorktreeList {}

impl Unasked for WorktreeList {
    const OFFER: Condition = IN_A_REPOSITORY;

    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        let here = call.turn.session.workspace();
        let listed = repository(call.turn).await?.list().await?;
        let own =
            listed.iter().map(|it| &it.path).filter(|path| here.root().starts_with(path)).max();
        let line = |Listed { path, branch }: &Listed| {
            let mark = if Some(path) == own { " (this session)" } else { "" };
            format!("{} [{}]{mark}\n", path.display(), branch.as_deref().unwrap_or("detached"))
        };
        Ok(Outcome::success(listed.iter().map(line).collect::<String>()))
    }
}

/// Asked from the chat's own folder, which no confined child can have changed.
async fn repository(turn: &Turn) -> Result<Repository, String> {
    Repository::around(turn.session.root().opened_in(), &turn.config).await
}

/// For a call that has been approved with `MOVES` as the reason.
async fn approved_repository(turn: &Turn) -> Result<Repository, String> {
    let mut repository = repository(turn).await?;
    repository.allow_own_programs();
    Ok(repository)
}

fn move_to(place: Option<WorktreePlace>, turn: &Turn) -> Result<(), String> {
    end_servers(turn);
    Ok(turn.session.move_to(place)?)
}

/// They start again, in the session's folder, before the next request.
fn end_servers(turn: &Turn) {
    turn.session.mcp.end_all();
    turn.reframe(|change| change.has_moved = true);
}

/// Move this session into a git worktree: of a branch, or the one at a path.
#[derive(Deserialize, JsonSchema)]
pub(super) struct WorktreeOpen {
    #[serde(default, deserialize_with = "lenient::text")]
    branch: Option<String>,
    #[serde(default, deserialize_with = "lenient::text")]
    path: Option<String>,
    /// Where a new branch starts
    #[serde(default, deserialize_with = "lenient::text")]
    #[schemars(extend("enum" = ["origin", "head"]))]
    base: Option<String>,
}

impl BuiltIn for WorktreeOpen {
    const OFFER: Condition = IN_A_REPOSITORY;

    fn prepare(self, _: &Call<'_>) -> Prepared {
        if self.branch.is_some() == self.path.is_some() {
            return Err("worktree_open takes either branch or path".into());
        }
        match self.base.as_deref() {
            None | Some("origin" | "head") => Ok(Box::new(self)),
            _ => Err("base is either origin or head".into()),
        }
    }
}

impl WorktreeOpen {
    async fn place(&self, repository: &Repository, turn: &Turn) -> Result<WorktreePlace, String> {
        let path = self.path.as_ref().map(|path| turn.session.workspace().resolve(path.as_ref()));
        let path: Option<PathBuf> = path.transpose().map_err(|error| error.to_string())?;
        let is_meant = |it: &Listed| match &path {
            Some(path) => it.path == *path,
            None => it.branch == self.branch && it.path.exists(),
        };
        match (repository.list().await?.into_iter().find(is_meant), &self.branch) {
            (Some(it), _) if [&repository.main, &repository.checkout].contains(&&it.path) => {
                Err("that is the main checkout, or the one this session started in; choose \
                     another branch, or call worktree_exit"
                    .into())
            }
            (Some(Listed { path, branch }), _) => {
                let place = repository.place_for(branch.as_deref().unwrap_or("HEAD"));
                Ok(WorktreePlace { path, owns_branch: false, ..place })
            }
            (None, Some(branch)) => self.create(branch, repository, turn).await,
            (None, None) => Err("that path is no worktree; worktree_list shows them".into()),
        }
    }

    async fn create(
        &self,
        branch: &str,
        repository: &Repository,
        turn: &Turn,
    ) -> Result<WorktreePlace, String> {
        let mut place = repository.place_for(branch);
        place.owns_branch = !repository.has_branch(branch).await;
        let starts_at_origin = place.owns_branch && self.base.as_deref() != Some("head");
        match repository.origins_default(starts_at_origin).await {
            Some((default, _)) if default == branch => {
                return Err(format!("{branch} is the default branch; choose another"));
            }
            Some((_, commit)) if starts_at_origin => place.base = commit,
            _ => {}
        }
        repository.add(&place, &turn.cancel).await.map(|_| place)
    }
}

#[async_trait::async_trait]
impl Action for WorktreeOpen {
    fn card(&self) -> Card {
        Self::card_about(self.branch.clone().or(self.path.clone()).unwrap_or_default())
    }

    fn need(&self) -> Need<'_> {
        Need::Approval(MOVES)
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        let mut place = self.place(&approved_repository(call.turn).await?, call.turn).await?;
        if !place.folder().real_path().is_ok_and(|real| real.starts_with(&place.path)) {
            place.subfolder.clear();
        }
        let (folder, branch) = (place.folder(), &place.branch);
        let said = format!("This session now works in {}, on {branch}.", folder.display());
        move_to(Some(place), call.turn).map(|()| Outcome::success(said))
    }
}

/// Go back from the worktree. auto removes it if it holds no work.
#[derive(Deserialize, JsonSchema)]
pub(super) struct WorktreeExit {
    #[serde(default, deserialize_with = "lenient::text")]
    #[schemars(extend("enum" = ["auto", "keep", "remove"]))]
    action: Option<String>,
    #[serde(default, deserialize_with = "lenient::flag")]
    discard_changes: Option<bool>,
}

impl BuiltIn for WorktreeExit {
    const OFFER: Condition = IN_A_REPOSITORY;

    fn prepare(self, call: &Call<'_>) -> Prepared {
        let fate = match self.action.as_deref() {
            None | Some("auto") => Fate::Auto,
            Some("keep") => Fate::Keep,
            Some("remove") if self.discard_changes == Some(true) => Fate::Discard,
            Some("remove") => Fate::Remove,
            _ => return Err("action is one of auto, keep and remove".into()),
        };
        let place =
            call.turn.session.place.worktree().ok_or("this session has not opened a worktree")?;
        Ok(Box::new(Exit { place, fate }))
    }
}

struct Exit {
    place: WorktreePlace,
    fate: Fate,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Auto,
    Keep,
    Remove,
    Discard,
}

impl Exit {
    /// The error is why the worktree stays.
    async fn remove(&self, turn: &Turn) -> Result<String, String> {
        let repository = approved_repository(turn).await?;
        if !repository.manages(&self.place.path) {
            return Err("it is not under .coddy/worktrees".into());
        }
        end_servers(turn);
        let worktree = Worktree::at(&repository, &self.place)?;
        let findings = inspect(&worktree).await;
        let in_use = turn.session.engine.use_of(&worktree.path, turn.session.id());
        in_use.or(self.objection(&worktree, &findings).await).map_or(Ok(()), Err)?;
        let mut said = format!("It was removed.{}", findings.what_goes_with_it());
        if let Some(name) = worktree.snapshot(findings.has_uncommitted).await? {
            said += &format!(" What no branch held is saved as {name}.");
        }
        worktree.remove(self.place.owns_branch && !findings.has_commits).await.map(|()| said)
    }

    async fn objection(&self, worktree: &Worktree, findings: &Findings) -> Option<String> {
        let objection = match self.fate {
            Fate::Auto | Fate::Keep => return findings.why_it_stays(),
            _ if findings.hold.is_some() => findings.hold.as_deref(),
            _ if !findings.unseen.is_empty() => return findings.unseen_work(),
            _ if !head_is_held(worktree).await => Some("no branch holds its commits"),
            Fate::Remove if findings.has_uncommitted => {
                Some("it has uncommitted changes; commit them, or pass discard_changes")
            }
            _ => None,
        };
        objection.map(str::to_owned)
    }
}

#[async_trait::async_trait]
impl Action for Exit {
    fn card(&self) -> Card {
        let fate = match self.fate {
            Fate::Auto => "remove it if it holds no work",
            Fate::Keep => "keep it",
            Fate::Remove => "remove it",
            Fate::Discard => "remove it with its uncommitted changes",
        };
        WorktreeExit::card_about(format!("leave {} and {fate}", self.place.path.display()))
    }

    fn need(&self) -> Need<'_> {
        Need::Approval(MOVES)
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        let fate = match self.fate {
            Fate::Keep => "It stays.".to_owned(),
            Fate::Auto => {
                self.remove(call.turn).await.unwrap_or_else(|why| format!("It stays: {why}."))
            }
            _ => {
                self.remove(call.turn).await.map_err(|why| format!("it was not removed: {why}"))?
            }
        };
        move_to(None, call.turn)?;
        let [left, here] = [&self.place.path, &self.place.from].map(|path| path.display());
        Ok(Outcome::success(format!("This session is back in {here}, and has left {left}. {fate}")))
    }
}
