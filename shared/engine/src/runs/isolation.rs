//! A child's worktree of its own: where it will be, checking it out, and what becomes of it.

use coddy_config::PermissionMode;
use coddy_config::text::{printable, shell_word};
use coddy_store::{
    AgentRun, Card, ChangedFile, Edits, Event, SessionId, SessionMeta, WorktreePlace,
};
use coddy_tools::git::{Findings, Repository, Worktree};
use coddy_tools::sandbox::Sandbox;
use tokio_util::sync::CancellationToken;

use super::evidence::Witness;
use super::plan::Plan;
use crate::session::asking::Asking;
use crate::session::{Child, Session};

/// Of the end of the child's session id, in the name of its branch.
const ID_CHARS: usize = 8;
const UNCONFINED: &str = "This system has no Landlock, so its commands are not confined to it.";
const UNSEEN: &str = "The parent's folder had uncommitted changes, which the subagent did not see.";

pub(super) struct Checkout {
    repository: Repository,
    pub place: WorktreePlace,
    /// As it was when the child went in.
    stash: Option<String>,
}

/// Where an isolated child will work. Nothing is created yet.
pub(super) async fn locate(plan: &Plan) -> Result<Checkout, String> {
    let parent = &plan.parent;
    let here = parent.workspace();
    let repository = match parent.confinement() {
        Some(worktree) => worktree.repository_from(here.root()).await,
        None => Repository::around(here.root(), &plan.config).await,
    };
    let name = &plan.terms.definition.name;
    let repository = repository.map_err(|why| {
        format!("subagent {name} was not started: isolation needs a git commit, and {why}")
    })?;
    let place = match plan.resumes.as_ref().and_then(|meta| meta.worktree_place.clone()) {
        Some(place) if place.repository != repository.common => {
            return Err(format!(
                "cannot resume {}: it worked in another repository; start a new subagent here",
                plan.child
            ));
        }
        Some(place) => place,
        None => {
            // A run that was cut off before its start may have left half a checkout under its id.
            let id = plan.spec.resume.as_ref().map_or(plan.child.clone(), |_| SessionId::mint());
            let (name, id) = (name.replace(|c: char| !c.is_alphanumeric(), "-"), id.as_str());
            repository.place_for(&format!("subagent/{name}-{}", &id[id.len() - ID_CHARS..]))
        }
    };
    Ok(Checkout { repository, place, stash: None })
}

/// For the first answer of a background spawn.
pub(super) fn announcement(run: &AgentRun) -> Option<String> {
    let (path, branch) = (run.worktree.as_ref()?.display(), run.branch.as_ref()?);
    let caveat = if Sandbox::is_enforced() { String::new() } else { format!(" {UNCONFINED}") };
    Some(format!("It works in the worktree {path}, on the branch {branch}.{caveat}\n"))
}

/// Outside bypass, the user decides whether git may run what the repository's settings name.
async fn ask_to_run(
    programs: &[String],
    child: &Session,
    run: &Child,
    over: &CancellationToken,
    cancel: &CancellationToken,
) -> Result<(), String> {
    if child.permission_mode() == PermissionMode::Bypass {
        return Ok(());
    }
    let programs = printable(&child.engine.config_source().secrets().redact(&programs.join(", ")))
        .replace('\n', "\\n");
    let mut asking = Asking::line_up(child, cancel, over).await.ok_or("the run was cancelled")?;
    let card = Card { tool: "git".into(), subject: programs.clone(), location: None };
    let mut request = asking.request(&format!("checkout-{}", run.task.id), card, Vec::new());
    let reason =
        "checking out a worktree runs these programs, which the repository's git settings name";
    request.reason = Some(reason.into());
    let id = request.id.clone();
    let decision = asking.ask(request).await?;
    asking.stage.record_or_log(Event::RelayEnded { id, ok: decision.is_ok() });
    decision.map_err(|why| format!("its checkout would run {programs}, and {why}"))
}

impl Checkout {
    /// Checks the worktree out, unless an earlier run left it, and moves the child in.
    pub async fn enter(
        &mut self,
        child: &Session,
        run: &Child,
        over: &CancellationToken,
        cancel: &CancellationToken,
    ) -> Result<(), String> {
        let Self { repository, place, stash } = self;
        let programs = repository.programs_for_checkout().await?;
        if !programs.is_empty() {
            ask_to_run(&programs, child, run, over, cancel).await?;
            repository.allow_own_programs();
        }
        *stash = repository.stash().await;
        let mut worktree = if place.path.exists() {
            Worktree::at(repository, place)?
        } else {
            if place.base != repository.head && !repository.has_branch(&place.branch).await {
                place.base.clone_from(&repository.head);
            }
            let is_dirty = cancel.run_until_cancelled(repository.has_uncommitted_changes());
            let (added, is_dirty) = tokio::join!(repository.add(place, cancel), is_dirty);
            if added.is_ok() && is_dirty == Some(true) {
                run.watcher.attest(UNSEEN.into());
            }
            added?
        };
        let confined = worktree.confine();
        // From here on `leave` sees to it.
        run.worktree.get_or_init(|| worktree);
        confined.map_err(|error| format!("cannot make its temporary folder: {error}"))?;
        let folder = place.folder();
        if folder.ancestors().take_while(|it| *it != place.path).any(|it| it.is_symlink()) {
            return Err(format!("{} leads through a link", folder.display()));
        }
        // The parent's folder may hold no committed file.
        std::fs::create_dir_all(folder).map_err(|error| error.to_string())?;
        Ok(child.place.go_to(Some(place.clone()), &*child.engine.config()?)?)
    }

    pub fn describe_in(&self, meta: &mut SessionMeta) {
        (meta.cwd, meta.worktree_place) = (self.place.folder(), Some(self.place.clone()));
    }

    /// Removes the worktree if the child left nothing there. Returns what git says was changed.
    pub async fn leave(
        &mut self,
        child: &Session,
        run: &Child,
        witness: &Witness,
    ) -> Option<Vec<ChangedFile>> {
        let worktree = run.worktree.get()?;
        let (mut findings, stash) = tokio::join!(worktree.inspect(), self.repository.stash());
        if !findings.ignored.is_empty() {
            let written = Edits::of_all_runs(&run.parent.bundle, &run.task.record())
                .ok()
                .and_then(|it| it.files().ok());
            for file in written.into_iter().flatten() {
                findings.count_as_work(&self.place.folder().join(file.path), &worktree.path);
            }
        }
        let owns_branch = self.place.owns_branch;
        if let Some(branch) = findings.branch.clone().filter(|it| *it != self.place.branch) {
            (self.place.branch, self.place.owns_branch) = (branch, false);
        }
        let (path, branch) = (worktree.path.display(), &self.place.branch);
        if !Sandbox::is_enforced() {
            witness.note(format!("It worked in {path}. {UNCONFINED}"));
        }
        let stashed = (stash != self.stash).then(|| {
            let was = self.stash.as_deref().unwrap_or("empty");
            format!("the stash, which all worktrees share, has changed (it was {was})")
        });
        let why = stashed.or(findings.why_it_stays());
        let removal = match why.or_else(|| child.engine.use_of(&worktree.path, child.id())) {
            Some(why) => Err(why),
            None => worktree.remove(owns_branch).await,
        };
        let Err(why) = removal else {
            let ignored = findings.what_goes_with_it();
            witness.note(format!(
                "The worktree {path} of the branch {branch} held no work, and was \
                 removed.{ignored}"
            ));
            return Some(Vec::new());
        };
        witness.note(format!("The worktree {path} stays, with the branch {branch}: {why}."));
        if findings.is_in_doubt {
            return None;
        }
        let tip = findings.has_stepped_back.then_some(&*worktree.branch);
        witness.advise(self.next_steps(&findings, tip, &run.parent));
        let changes =
            worktree.changes(tip).await.inspect_err(|why| witness.note(why.clone())).ok()?;
        if let Some(patch) = &changes.patch {
            crate::error::or_warn(witness.journal.keep_patch(patch));
        }
        let included = findings
            .included
            .iter()
            .chain(&findings.unseen)
            .map(|it| ChangedFile { path: it.into(), lines: None });
        Some(changes.files.into_iter().chain(included).collect())
    }

    /// What the parent can do with the work.
    fn next_steps(&self, findings: &Findings, tip: Option<&str>, parent: &Session) -> Vec<String> {
        let there = format!("git -C {}", shell_word(&self.place.path));
        let range =
            tip.map_or(self.place.base.clone(), |tip| format!("{}..{tip}", self.place.base));
        let tip = match tip.or(findings.branch.as_deref()) {
            Some(branch) => shell_word(branch).into_owned(),
            None => format!("\"$({there} rev-parse HEAD)\""),
        };
        let commit = match findings.has_uncommitted {
            true if parent.confinement().is_some() => "resume it to have it commit, then ".into(),
            true => format!("{there} add -A && {there} commit -m 'Work of a subagent' && "),
            false => String::new(),
        };
        vec![
            format!("To review: {there} status --short && {there} diff {}", shell_word(&range)),
            format!(
                "To merge: {commit}git -C {} merge {tip}",
                shell_word(&self.repository.checkout)
            ),
        ]
    }
}
