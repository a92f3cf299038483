//! One landing, from the choice of children to the removal of their copies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use coddy_config::Config;
use coddy_config::text::clip;
use coddy_store::{Applied, Bundle, Landing, LandingState, ReviewError, TaskPath};
use futures_util::{StreamExt, stream};
use tokio_util::sync::CancellationToken;

use super::blame::blame;
use super::check::{Checker, MAX_SEARCH_RUNS};
use super::children::{Child, Children, MAX_RECORDED_CHARS, note_left_out, passed_over};
use super::plan::Plan;
use super::receipt::{Rider, discard_rivals};
use super::report::{names, shown};
use super::transaction::{Failure, Record, Transaction, is_pending};
use super::unsaved::{self, Unsaved};
use super::{Approver, Conflict, Destination, LandedChild, LandingReport};
use super::{Proposal, Ruling, blocking, vetting};
use crate::Editor;

/// Removing a copy mostly waits for the disk.
const REMOVALS_AT_ONCE: usize = 8;
/// Each wait, for a check or a prompt, is followed by a new merge. So is each edit meanwhile.
const MAX_MERGES: usize = 10;
/// For each child.
const MAX_LISTED_PROBLEMS: usize = 10;

type Result<T> = std::result::Result<T, ReviewError>;
/// Each with the paths that it is about. `None` is just that they are written.
type Reasons = BTreeMap<Option<String>, BTreeSet<String>>;

pub struct Lander<'a> {
    /// The session whose children, or whose workflows' agents, land.
    pub owner: &'a Bundle,
    pub destination: Arc<Destination>,
    pub approver: &'a dyn Approver,
    pub editor: Option<&'a dyn Editor>,
    pub cancel: &'a CancellationToken,
    pub rider: Option<&'a Rider>,
}

/// What would land now.
#[derive(Default)]
struct Attempt {
    plan: Plan,
    report: LandingReport,
    /// The children that may land only after a yes.
    asking: Vec<(TaskPath, Reasons)>,
    /// Only of the files that change.
    unsaved: Unsaved,
}

impl Lander<'_> {
    /// No `tasks` is every child that has ended well, with work that has not landed.
    pub async fn land(&self, tasks: &[TaskPath], check: Option<&str>) -> Result<LandingReport> {
        let sessions = self.destination.config.sessions_dir();
        blocking(move || super::recover(&sessions)).await?;
        let mut children = Children::new(self.owner, tasks, &self.destination);
        let mut checker = check.map(|line| {
            Checker::new(line, &self.destination, self.owner.spill_dir().into(), self.cancel)
        });
        let (mut approved, mut has_saved) = (Vec::new(), false);
        for _ in 0..MAX_MERGES {
            let checks_before = checker.as_ref().map(Checker::runs);
            let attempt = self.attempt(&mut children, checker.as_mut()).await?;
            if self.cancel.is_cancelled() {
                return Err(ReviewError::Cancelled);
            }
            if attempt.plan.merged.is_empty() {
                return self.conclude(attempt).await;
            }
            if checker.as_ref().map(Checker::runs) != checks_before {
                continue;
            }
            let is_new = |(task, _): &(TaskPath, _)| !approved.contains(task);
            let writes_unasked =
                attempt.asking.iter().any(is_new) && !attempt.plan.changes.is_empty();
            if writes_unasked || (approved.is_empty() && self.reason_of_rider().is_some()) {
                self.approver.ask(self.proposal(&attempt)).await.map_err(ReviewError::Refused)?;
                approved = attempt.plan.tasks();
                continue;
            }
            // An editor would find its unsaved text at odds with a file that changes under it.
            if let Some(editor) =
                self.editor.filter(|_| !attempt.unsaved.0.is_empty() && !has_saved)
            {
                attempt.unsaved.save(&self.destination, editor).await.map_err(not_landed)?;
                has_saved = true;
                continue;
            }
            match self.commit(&attempt).await? {
                Ok(()) => return self.conclude(attempt).await,
                Err(Failure::Outdated(_)) => {}
                Err(Failure::Other(why)) => return Err(not_landed(why)),
            }
        }
        Err(ReviewError::Busy("the files keep changing; try again when they rest".into()))
    }

    async fn attempt(
        &self,
        children: &mut Children<'_>,
        mut checker: Option<&mut Checker<'_>>,
    ) -> Result<Attempt> {
        let (chosen, mut left_out) = children.choose().await?;
        let (mut remaining, mut asking) = (Vec::new(), Vec::new());
        let Destination { root, config, is_copy, .. } = &*self.destination;
        let mut ignored = BTreeSet::new();
        if !is_copy {
            ignored = vetting::ignored(&chosen, root, config).await.map_err(not_landed)?;
        }
        for child in chosen {
            match self.judge(&child, &ignored).await? {
                Ok(reasons) => {
                    asking.extend((!reasons.is_empty()).then_some((child.run.path, reasons)));
                    remaining.push(child);
                }
                Err(problems) => left_out.push(child.left_out(listed(&problems), None)),
            }
        }
        let mut unsaved = self.unsaved(&remaining).await?;
        let mut check = None;
        let plan =
            loop {
                let plan = self.destination.plan(&remaining, &unsaved).await?;
                let Some(checker) = checker.as_mut().filter(|_| !plan.merged.is_empty()) else {
                    break plan;
                };
                let run = checker.run(&plan).await?;
                if run.passed {
                    check = Some(run);
                    break plan;
                }
                // Without them, a child that conflicted with one of them may merge.
                let merged = plan.children();
                let blame = blame(checker, &merged, run, &unsaved).await?;
                for child in blame.untried.iter().map(|&at| &merged[at]) {
                    remaining.retain(|other| other.run.path != child.run.path);
                    let why = format!(
                        "{MAX_SEARCH_RUNS} runs of the check have not shown whether it breaks it; \
                         land it without those that do"
                    );
                    left_out.push(passed_over(&child.run, why));
                }
                for (at, run) in blame.culprits {
                    let child = &merged[at];
                    remaining.retain(|other| other.run.path != child.run.path);
                    left_out.push(match &blame.without_any {
                        Some(_) => child
                            .left_out("the check fails with it, as it does without".into(), None),
                        None => child
                            .left_out(format!("it breaks the check ({})", run.ending), Some(run)),
                    });
                }
                check = blame.without_any;
            };
        for (child, conflicts) in &plan.conflicting {
            let rivals = plan.merged.iter().filter(|(_, step)| {
                conflicts.iter().any(|conflict| step.get(&conflict.path).is_some())
            });
            let mut rivals = Vec::from_iter(rivals.map(|(rival, _)| rival.run.path.to_string()));
            if rivals.is_empty() {
                rivals.push("the present files".into());
            }
            let why =
                format!("it conflicts with {} in {}", rivals.join(" and "), listed(conflicts));
            left_out.push(child.left_out(why, None));
        }
        left_out.sort_by_key(|child| child.task);
        let landing = plan.tasks();
        asking.retain(|(task, _)| landing.contains(task));
        unsaved.0.retain(|path, _| plan.changes.get(path).is_some());
        let landed = plan.merged.iter().map(|(child, step)| LandedChild {
            task: child.run.path,
            label: child.run.task.label.clone(),
            files: step.files(),
            kept: child.what_keeps_its_copy(),
        });
        let report = LandingReport { landed: landed.collect(), left_out, check };
        Ok(Attempt { plan, report, asking, unsaved })
    }

    /// The reasons to ask about a child, or else the paths that keep it out.
    async fn judge(
        &self,
        child: &Arc<Child>,
        ignored: &BTreeSet<PathBuf>,
    ) -> Result<std::result::Result<Reasons, Vec<Conflict>>> {
        let (root, changes) = (&self.destination.root, &child.work.changes);
        let (vetted, destination) = (child.clone(), self.destination.clone());
        let accesses = match blocking(move || vetting::vet(&vetted, &destination)).await? {
            Ok(accesses) => accesses,
            Err(problems) => return Ok(Err(problems)),
        };
        let (mut reasons, mut problems) =
            (Reasons::new(), vetting::over_ignored(changes, ignored, root));
        for (change, access) in changes.iter().zip(accesses) {
            match self.approver.judge(&root.join(&change.path), access) {
                Ruling::Allow => {}
                Ruling::Ask(why) => {
                    reasons.entry(why).or_default().insert(shown(&change.path));
                }
                Ruling::Refuse(why) => problems.push(Conflict { path: change.path.clone(), why }),
            }
        }
        Ok(if problems.is_empty() { Ok(reasons) } else { Err(problems) })
    }

    async fn unsaved(&self, children: &[Arc<Child>]) -> Result<Unsaved> {
        let Some(editor) = self.editor else { return Ok(Unsaved::default()) };
        let changes = children.iter().flat_map(|child| child.work.changes.iter());
        let paths = BTreeSet::from_iter(changes.map(|change| &*change.path));
        let reading = Unsaved::among(paths, &self.destination, editor);
        self.cancel.run_until_cancelled(reading).await.ok_or(ReviewError::Cancelled)
    }

    fn proposal(&self, Attempt { plan, report, asking, .. }: &Attempt) -> Proposal {
        let tasks = names(&plan.tasks());
        let subject = match plan.changes.len() {
            1 => format!("{tasks} (1 file)"),
            files => format!("{tasks} ({files} files)"),
        };
        let mut paths = BTreeMap::<&String, Vec<&String>>::new();
        for (why, more) in asking.iter().flat_map(|(_, reasons)| reasons) {
            if let Some(why) = why {
                paths.entry(why).or_default().extend(more);
            }
        }
        let reasons = paths.iter().map(|(why, paths)| format!("{why} ({})", listed(paths)));
        let reasons = self.reason_of_rider().cloned().into_iter().chain(reasons);
        let reason = Some(listed(&Vec::from_iter(reasons))).filter(|all| !all.is_empty());
        Proposal { subject, reason, diff: plan.diff(report, &self.destination) }
    }

    fn reason_of_rider(&self) -> Option<&String> {
        self.rider?.reason_to_ask.as_ref()
    }

    async fn commit(
        &self,
        Attempt { plan, report, .. }: &Attempt,
    ) -> Result<std::result::Result<(), Failure>> {
        let mut records = Vec::from_iter(self.rider.map(|rider| rider.record(report)));
        let (owner, destination) = (self.owner.clone(), self.destination.clone());
        let (merged, changes) = (plan.merged.clone(), plan.changes.clone());
        blocking(move || {
            let Destination { root, workspace, config, is_copy, .. } = &*destination;
            let transaction =
                Transaction::begin(&config.sessions_dir()).map_err(ReviewError::Busy)?;
            let (mut kept, now) = (Vec::new(), jiff::Timestamp::now());
            Applied::make_room(&owner).map_err(not_landed)?;
            for (child, step) in &merged {
                let (run, landing) = (&child.run, as_landed(child.what_keeps_its_copy()));
                records.push(Record::new(Landing::path(&run.owner.tasks(), run.task.id), &landing));
                // A copy is soon another's, so an undo must never write there.
                if !is_copy {
                    let applied = Applied::prepare(&owner, root, Some(run.path), now, step);
                    let applied = applied.inspect_err(|_| kept.iter().for_each(Applied::abandon));
                    kept.push(applied.map_err(not_landed)?);
                }
            }
            records.extend(kept.iter().map(|applied| Record::new(applied.path(), applied)));
            let committed = transaction.commit((root, workspace.root()), &changes, records);
            match &committed {
                Ok(()) => unsaved::note_replaced(root, &changes),
                // A recovery may yet complete it.
                Err(_) if is_pending(&config.sessions_dir()) => {}
                Err(_) => kept.iter().for_each(Applied::abandon),
            }
            Ok(committed)
        })
        .await?
    }

    /// Removes the copies that have landed whole, and leaves a note for each child that has not.
    async fn conclude(
        &self,
        Attempt { plan, mut report, mut unsaved, .. }: Attempt,
    ) -> Result<LandingReport> {
        let config = &self.destination.config;
        if let Some(editor) = self.editor {
            // This editor does not save what it is given, so its buffers still lack the landing.
            for (path, text) in &mut unsaved.0 {
                let landed = plan.changes.get(path).and_then(|change| change.after.as_ref());
                if let Some(landed) = landed.and_then(|version| version.content.text()) {
                    *text = landed;
                }
            }
            if let Err(why) = unsaved.save(&self.destination, editor).await {
                tracing::warn!("{why}");
            }
        }
        let all = plan.merged.iter().zip(&mut report.landed);
        let removals = all.filter(|(_, landed)| landed.kept.is_none());
        let removals =
            Vec::from_iter(removals.map(|((child, _), it)| remove_copy(child, it, config)));
        let ended = stream::iter(removals).buffer_unordered(REMOVALS_AT_ONCE).collect::<Vec<_>>();
        ended.await.into_iter().collect::<Result<()>>()?;
        if let Some(rider) = self.rider.filter(|_| !plan.merged.is_empty()) {
            discard_rivals(self.owner, &rider.discards, config).await;
        }
        note_left_out(self.owner, &report)?;
        Ok(report)
    }
}

async fn remove_copy(child: &Child, landed: &mut LandedChild, config: &Arc<Config>) -> Result<()> {
    landed.kept = child.remove_copy(config).await.err();
    if let Some(why) = &landed.kept {
        as_landed(Some(why.clone())).save(&child.run.owner.tasks(), child.run.task.id)?;
    }
    Ok(())
}

/// With the reason why its copy stays, if it does.
fn as_landed(why: Option<String>) -> Landing {
    let why = why.map(|why| format!("its copy stays ({})", clip(&why, MAX_RECORDED_CHARS)));
    Landing { why, ..Landing::new(LandingState::Landed) }
}

fn listed(problems: &[impl ToString]) -> String {
    let mut listed =
        Vec::from_iter(problems.iter().take(MAX_LISTED_PROBLEMS).map(ToString::to_string));
    if problems.len() > MAX_LISTED_PROBLEMS {
        listed.push(format!("and {} more", problems.len() - MAX_LISTED_PROBLEMS));
    }
    listed.join("; ")
}

fn not_landed(why: impl std::fmt::Display) -> ReviewError {
    ReviewError::Failed(format!("nothing has landed: {why}"))
}
