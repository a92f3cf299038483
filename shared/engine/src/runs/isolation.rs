//! An isolated child's copy: where it will be, moving the child in, and what becomes of it.

use std::path::PathBuf;
use std::sync::Arc;

use coddy_catalog::Hooks;
use coddy_config::{Config, PermissionMode};
use coddy_store::{AgentRun, ChangeSet, ChangedFile, Landing, LandingState};
use coddy_store::{SessionMeta, TaskId, TaskRecord, WorktreePlace};
use coddy_tools::copy::{self, Copy, Source, Work};
use coddy_tools::git::{OldWorktree, Repository};
use coddy_tools::landing::Conflict;
use coddy_tools::sandbox;
use tokio_util::sync::CancellationToken;

use super::evidence::Witness;
use super::guest::surroundings;
use super::placement::{Placement, withheld};
use super::plan::Plan;
use crate::error::or_warn;
use crate::session::{Child, Session};
use crate::turn::guidance;

/// Of the end of the child's session id, in the name of its branch.
const ID_CHARS: usize = 8;
/// Of a list in a message.
const MAX_NAMED: usize = 20;

pub(crate) struct Isolation {
    pub place: WorktreePlace,
    /// The worktree that an earlier version gave this child. Its work moves into the copy.
    old: Option<WorktreePlace>,
    /// That worktree, once all that it holds is in the copy.
    emptied: Option<OldWorktree>,
    is_resumed: bool,
    /// It gets no new prompt, so it is told only what has changed.
    goes_on: bool,
    placement: Option<Placement>,
}

/// What a copy for a child of `parent` is made from now: the user's checkout, or its own copy.
pub(crate) async fn source_for(parent: &Session, config: &Arc<Config>) -> Result<Source, String> {
    let denied = copy::denied_files(guidance::load_rules(parent, config));
    Ok(match parent.copy() {
        Some(copy) => Source::copy(copy.clone(), denied),
        None => {
            Source::checkout(Repository::around(parent.workspace().root(), config).await?, denied)
        }
    })
}

/// Where an isolated child will work. Nothing is created yet.
pub(super) async fn locate(plan: &Plan) -> Result<Isolation, String> {
    let name = &plan.terms.definition.name;
    let source = source_for(&plan.parent, &plan.config).await.map_err(|why| {
        format!("subagent {name} was not started: isolation needs a git commit, and {why}")
    })?;
    let earlier = plan.resumes.as_ref().and_then(|meta| meta.worktree_place.clone());
    if earlier.as_ref().is_some_and(|place| place.repository != source.repository()) {
        return Err(format!(
            "cannot resume {}: it worked in another repository; start a new subagent here",
            plan.child
        ));
    }
    let (name, id) = (name.replace(|c: char| !c.is_alphanumeric(), "-"), plan.child.as_str());
    let mut branch = format!("subagent/{name}-{}", &id[id.len() - ID_CHARS..]);
    let new = |branch: &str| source.place_for(branch, plan.parent.workspace().root(), &plan.config);
    let (place, old) = match earlier {
        Some(place) if place.copy_of.is_none() => {
            // The old worktree has that branch checked out.
            branch += "-copy";
            (new(&branch), Some(place))
        }
        Some(place) if copy::is_kept(&place) => (place, None),
        Some(place) => (new(&place.branch), None),
        None => (new(&branch), None),
    };
    let (is_resumed, goes_on) = (plan.resumes.is_some(), plan.goes_on());
    Ok(Isolation {
        place,
        old,
        emptied: None,
        is_resumed,
        goes_on,
        placement: plan.placement.clone(),
    })
}

/// For the first answer of a background spawn.
pub(super) fn announcement(run: &AgentRun) -> Option<String> {
    match (&run.branch, &run.runner) {
        (_, Some(runner)) => Some(format!("It works in a copy, on the runner {runner}.\n")),
        (branch, None) => {
            branch.as_ref().map(|it| format!("It works in a copy, on the branch {it}.\n"))
        }
    }
}

pub(super) fn about_withheld(names: &[PathBuf]) -> Option<String> {
    let names =
        Some(listed(names.iter().map(|name| format!("{name:?}")))).filter(|_| !names.is_empty())?;
    Some(format!("These files were withheld from your copy; do not recreate them: {names}."))
}

/// What a resumed child on another machine is told of its earlier work, which has met these
/// `conflicts` if it was carried over.
pub(super) fn news_for_remote(
    child: &Session,
    run: &Child,
    conflicts: Option<&[Conflict]>,
) -> Vec<String> {
    let (owner, last) = (&run.parent.bundle, last_run(child, run));
    let landing = last.and_then(|task| Landing::of(&owner.tasks(), task));
    let is_lost = last.is_some_and(|task| matches!(ChangeSet::of_task(owner, task), Ok(None)));
    let lost = is_lost.then(|| "Your last run was cut off, and what it changed is lost.".into());
    let fate = conflicts.map(merged).or(landing.as_ref().map(|it| fate_of_earlier(it.state)));
    landing.and_then(|it| it.note).into_iter().chain(lost).chain(fate).collect()
}

fn fate_of_earlier(state: LandingState) -> String {
    match state {
        LandingState::Landed => "Your earlier changes have landed.".into(),
        _ => "Your earlier changes were dropped: this copy lacks them.".into(),
    }
}

impl Isolation {
    /// Makes the copy, unless an earlier run left it, and moves the child in. Returns what the
    /// child is to be told before its task.
    pub async fn enter(
        &mut self,
        child: &Session,
        run: &Child,
        hooks: &Hooks,
        cancel: &CancellationToken,
    ) -> Result<Vec<String>, String> {
        if self.placement.as_ref().is_some_and(Placement::is_remote) {
            return Ok(Vec::new());
        }
        // Now, and not when it was admitted: the run may have been queued.
        let config = child.engine.config()?;
        let source = self.source((child, run), hooks, &config).await?;
        let was_kept = copy::is_kept(&self.place);
        if !was_kept && self.place.copy_of.as_ref() != Some(&source.seen_at) {
            return Err("its parent moved to another checkout while it waited".into());
        }
        let copy = match was_kept {
            true => Copy::reopen(&self.place, Some(&source), &config).await?,
            false => Copy::take(&source, &self.place.branch, &config, cancel).await?,
        };
        // From here on `leave` sees to it.
        let copy = run.copy.get_or_init(|| Arc::new(copy));
        // A chat in that mode has been told already.
        if child.root().permission_mode() != PermissionMode::Sandbox
            && self.placement.is_none()
            && let Err(why) = sandbox::probe(&config).await
        {
            or_warn(child.tell_once(&format!(
                "Isolated subagents get a copy but no sandbox here, so their commands still ask: \
                 {why}."
            )));
        }
        let mut told =
            self.bring_in_earlier_work((copy, was_kept), &source, (child, run), cancel).await?;
        told.extend(about_withheld(&copy.withheld()).filter(|_| !self.goes_on));
        copy.make_folder(&self.place.subfolder)?;
        child.place.go_into(self.place.clone(), copy.sandbox(), &config)?;
        child.ledger.work_in_copy(run.parent.workspace().root().into(), self.place.folder());
        Ok(told)
    }

    async fn source(
        &self,
        (child, run): (&Session, &Child),
        hooks: &Hooks,
        config: &Arc<Config>,
    ) -> Result<Source, String> {
        let mut source = match &self.placement {
            Some(placement) => withheld::source(&placement.settings, &run.parent, config).await?,
            None => source_for(&run.parent, config).await?,
        };
        let (layout, seen_at) = (&mut source.surroundings, &source.seen_at);
        if let Some(Placement { settings, .. }) = &self.placement {
            let is_sealed = sandbox::probe(config).await.is_ok();
            surroundings::add(layout, settings, &child.bundle, is_sealed, config);
            // A mount there would put the user's own files into the copy.
            layout.read_only.retain(|mount| !mount.at.starts_with(seen_at));
            layout.writable.retain(|path| !path.starts_with(seen_at));
        }
        let seen = seen_at.join(&self.place.subfolder).components().collect::<PathBuf>();
        layout.read_only.extend(crate::hooks::mounts(hooks, child, &seen, config));
        layout.caches = run.parent.deputy().map(|deputy| deputy.caches.clone());
        source.settled = run.parent.deputy().and_then(|it| it.listing.lock().take()).map(Arc::new);
        Ok(source)
    }

    /// Gives a resumed child those of its changes that have neither landed nor been discarded.
    async fn bring_in_earlier_work(
        &mut self,
        (copy, was_kept): (&Copy, bool),
        source: &Source,
        (child, run): (&Session, &Child),
        cancel: &CancellationToken,
    ) -> Result<Vec<String>, String> {
        let owner = &run.parent.bundle;
        let last = if self.is_resumed { last_run(child, run) } else { None };
        let landing = last.and_then(|task| Landing::of(&owner.tasks(), task));
        let saved = last.and_then(|task| ChangeSet::of_task(owner, task).ok().flatten());
        let state = landing.as_ref().map(|it| it.state);
        let (landed, unlanded) = match state {
            Some(LandingState::Landed) => (saved, None),
            Some(LandingState::Discarded) => (None, None),
            _ => (None, saved.filter(|it| !it.is_empty())),
        };
        let mut told = Vec::from_iter(landing.and_then(|it| it.note));
        if let Some(old) = self.old.clone() {
            let config = child.engine.config()?;
            let conflicts = self.take_over(&old, (copy, was_kept), unlanded, run, &config).await?;
            told.push(format!("You now work in a copy of the project. {}", merged(&conflicts)));
        } else if was_kept {
            if state.is_some() || copy.is_half_refreshed() {
                let changes = copy.work_of(owner, &run.task.record()).await?.changes;
                let landed = landed.unwrap_or_default();
                told.push(merged(&copy.refresh(source, changes, &landed, cancel).await?));
            }
        } else if let Some(changes) = unlanded {
            // Its landing was undone, or someone has deleted its copy.
            told.push(merged(&copy.merge(changes).await?));
        } else if let Some(state) = state {
            told.push(fate_of_earlier(state));
        }
        Ok(told)
    }

    /// `saved` is for a worktree that has gone with its branch.
    async fn take_over(
        &mut self,
        old: &WorktreePlace,
        (copy, has_it_already): (&Copy, bool),
        saved: Option<ChangeSet>,
        run: &Child,
        config: &Arc<Config>,
    ) -> Result<Vec<Conflict>, String> {
        let worktree = OldWorktree::open(old, config).await?;
        let Work { changes, unlandable } = worktree.work().await?;
        let changes =
            saved.filter(|_| changes.is_empty() && !copy::is_kept(old)).unwrap_or(changes);
        let is_there = has_it_already
            && !copy.work_of(&run.parent.bundle, &run.task.record()).await?.is_empty();
        let conflicts = if is_there { Vec::new() } else { copy.merge(changes).await? };
        if unlandable.is_empty() && !is_there {
            self.emptied = Some(worktree);
        } else if copy::is_kept(old) {
            let (path, branch) = (old.path.display(), &old.branch);
            run.watcher.attest(format!(
                "Its earlier worktree {path} stays, with the branch {branch}, since not all of it \
                 fitted into its copy."
            ));
        }
        Ok(conflicts)
    }

    pub fn describe_in(&self, meta: &mut SessionMeta) {
        (meta.cwd, meta.worktree_place) = (self.place.folder(), Some(self.place.clone()));
    }

    /// Saves the child's work for a landing, or releases a copy without any. Returns the changed
    /// files, if they are known.
    pub(super) async fn leave(
        &self,
        child: &Session,
        run: &Child,
        witness: &Witness,
    ) -> Option<Vec<ChangedFile>> {
        if self.placement.as_ref().is_some_and(Placement::is_remote) {
            let changes =
                ChangeSet::unlanded(&run.parent.bundle, run.task.id).ok()?.unwrap_or_default();
            witness
                .advise(Vec::from_iter((!changes.is_empty()).then(|| until_landed(run.task.id))));
            return tokio::task::spawn_blocking(move || changes.files()).await.ok();
        }
        let copy = run.copy.get()?;
        let concluded = self.conclude(copy, run, witness).await;
        copy.close().await;
        let files = concluded.inspect_err(|why| {
            witness.note(format!("Its copy {} stays: {why}.", self.place.path.display()));
        });
        let is_recorded = || {
            let stored = child.bundle.meta().ok().and_then(|meta| meta.worktree_place);
            stored.as_ref() == Some(&self.place)
        };
        if let (Some(worktree), Some(old)) = (&self.emptied, &self.old)
            && is_recorded()
        {
            // Its commits are only files in the copy, so a branch that has some stays.
            let with_branch = old.owns_branch && worktree.has_no_commits().await;
            if let Err(why) = worktree.remove(with_branch).await {
                witness.note(format!("Its earlier worktree {} stays: {why}.", old.path.display()));
            }
        }
        files.ok()
    }

    async fn conclude(
        &self,
        copy: &Copy,
        run: &Child,
        witness: &Witness,
    ) -> Result<Vec<ChangedFile>, String> {
        let Work { changes, unlandable } =
            copy.work_of(&run.parent.bundle, &run.task.record()).await?;
        let (owner, task, has_changes) =
            (run.parent.bundle.clone(), run.task.id, !changes.is_empty());
        let saving = tokio::task::spawn_blocking(move || {
            changes.save_for_task(&owner, task).map(|()| changes.files())
        });
        let files = saving.await.map_err(|error| error.to_string())??;
        if run.parent.deputy().is_some() {
            if !unlandable.is_empty() {
                witness.note(format!(
                    "This could not come back, and is lost: {}.",
                    listed(unlandable.into_iter())
                ));
            }
            return Ok(files);
        }
        if !has_changes && unlandable.is_empty() {
            copy.release().await?;
            witness.note("Its copy held no work, and was removed.".into());
            return Ok(files);
        }
        match copy.publish().await {
            Ok(Some(branch)) => witness.note(format!("Its work is also on the branch {branch}.")),
            Ok(None) => {}
            Err(why) => witness.note(format!("Its work is on no branch: {why}.")),
        }
        if !unlandable.is_empty() {
            let (path, names) = (self.place.path.display(), listed(unlandable.into_iter()));
            witness.note(format!("Its copy {path} stays, since this cannot land: {names}."));
        }
        witness.advise(vec![match has_changes {
            true => until_landed(task),
            false => {
                format!("Take what is needed from there, and then have the user discard {task}.")
            }
        }]);
        Ok(files)
    }
}

fn until_landed(task: TaskId) -> String {
    format!("Not in your folder until you land {task} with `land`.")
}

/// The child's latest run that did something, or that someone has tried to land.
fn last_run(child: &Session, run: &Child) -> Option<TaskId> {
    // A new child need not read the records of thousands of siblings.
    if !child.bundle.has_messages() {
        return None;
    }
    let tasks = run.parent.bundle.tasks();
    let counts = |task: &TaskRecord| {
        task.id < run.task.id
            && task.is_run_of(child.id())
            && (task.agent.iter().any(|run| run.turns > 0)
                || Landing::of(&tasks, task.id).is_some())
    };
    let mut latest_first = tasks.ids().into_iter().rev().filter_map(|id| tasks.record(id).ok()?);
    latest_first.find(counts).map(|task| task.id)
}

fn merged(conflicts: &[Conflict]) -> String {
    let said = "Your copy now has the project's present files, with your changes merged in.";
    if conflicts.is_empty() {
        return said.into();
    }
    let conflicts = listed(conflicts.iter().map(Conflict::to_string));
    format!("{said} Resolve these conflicts, and leave no conflict marker: {conflicts}.")
}

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    coddy_config::text::some_of(items, MAX_NAMED)
}
