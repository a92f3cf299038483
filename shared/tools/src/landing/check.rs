//! Running the check on merged files, in a copy.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use coddy_config::text::{clip, duration, one_line};
use coddy_store::{ChangeSet, ReviewError, Version};
use tokio_util::sync::CancellationToken;

use super::children::Child;
use super::plan::Plan;
use super::unsaved::Unsaved;
use super::{CheckRun, Destination};
use crate::copy::Copy;
use crate::sandbox::Network;
use crate::shell::{FailedStage, Process, Progress};
use crate::{Capture, Room};

/// After this many, a landing looks no further for who breaks the check.
pub const MAX_SEARCH_RUNS: usize = 40;
/// The rest is for merges that have to be made again.
const MAX_RUNS: usize = MAX_SEARCH_RUNS + 10;
/// Less than a command has, since a report quotes a run for each child that it leaves out.
const OUTPUT_ROOM: Room = Room::for_check(80, 8 << 10);
const MAX_STAGE_CHARS: usize = 80;

type Result<T> = std::result::Result<T, ReviewError>;
/// The files that differ from the destination's, as the check saw them.
type Tree = Vec<(PathBuf, Option<Version>)>;

pub struct Checker<'a> {
    line: &'a str,
    destination: &'a Destination,
    /// For output that was cut.
    spill_dir: Arc<Path>,
    cancel: &'a CancellationToken,
    known: Vec<(Tree, CheckRun)>,
}

impl<'a> Checker<'a> {
    pub fn new(
        line: &'a str,
        destination: &'a Destination,
        spill_dir: Arc<Path>,
        cancel: &'a CancellationToken,
    ) -> Self {
        Self { line, destination, spill_dir, cancel, known: Vec::new() }
    }

    pub fn runs(&self) -> usize {
        self.known.len()
    }

    /// It runs once for each result of a merge.
    pub async fn run(&mut self, plan: &Plan) -> Result<CheckRun> {
        let tree = tree_of(plan);
        if let Some(run) = self.known_run(&tree) {
            return Ok(run.clone());
        }
        if self.runs() >= MAX_RUNS {
            return Err(ReviewError::Failed(format!(
                "nothing has landed: {MAX_RUNS} runs of the check have not shown who breaks it; \
                 land fewer subagents at a time"
            )));
        }
        let run = match self.run_in_a_copy(&plan.changes).await {
            _ if self.cancel.is_cancelled() => return Err(ReviewError::Cancelled),
            run => run.map_err(|why| {
                ReviewError::Failed(format!("nothing has landed: the check cannot run: {why}"))
            })?,
        };
        self.known.push((tree, run.clone()));
        Ok(run)
    }

    /// The run with only these, or `None` if that would take a run beyond [`MAX_SEARCH_RUNS`].
    pub async fn try_with(
        &mut self,
        children: &[Arc<Child>],
        unsaved: &Unsaved,
    ) -> Result<Option<CheckRun>> {
        let plan = self.destination.plan(children, unsaved).await?;
        if self.runs() >= MAX_SEARCH_RUNS && self.known_run(&tree_of(&plan)).is_none() {
            return Ok(None);
        }
        self.run(&plan).await.map(Some)
    }

    fn known_run(&self, tree: &Tree) -> Option<&CheckRun> {
        self.known.iter().find(|(known, _)| known == tree).map(|(_, run)| run)
    }

    /// Each run has a copy of its own, so no build output of an earlier one can hide a change.
    async fn run_in_a_copy(&self, changes: &ChangeSet) -> std::result::Result<CheckRun, String> {
        let Destination { root, workspace, config, source, .. } = self.destination;
        let copy = Box::pin(Copy::scratch(source, config, self.cancel)).await?;
        let run = async {
            copy.apply(changes).await?;
            let subfolder = workspace.root().strip_prefix(root).unwrap_or(Path::new(""));
            copy.make_folder(subfolder)?;
            self.execute(&copy, &copy.files().join(subfolder)).await.map_err(|it| it.to_string())
        };
        let run = self.cancel.run_until_cancelled(run).await;
        if let Err(why) = copy.release().await {
            tracing::warn!("the copy in which a check ran was not freed: {why}");
        }
        run.unwrap_or_else(|| Err("it was cancelled".into()))
    }

    async fn execute(&self, copy: &Copy, cwd: &Path) -> std::io::Result<CheckRun> {
        let config = &self.destination.config;
        let limit = Duration::from_secs(config.tools.background.default_timeout_seconds);
        let within = copy.sandbox().with(Network::Loopback);
        let mut process = Process::start(self.line, cwd, Some(&within), config)?;
        let mut output = Capture::saving_to(self.spill_dir.clone(), OUTPUT_ROOM, &config.secrets);
        let reading = async {
            loop {
                match process.next().await? {
                    Progress::Output(bytes) => output.push(bytes),
                    Progress::Exited(exit) => return std::io::Result::Ok(exit),
                }
            }
        };
        let exit = tokio::time::timeout(limit, reading).await.ok().transpose()?;
        // `pytest | tail` exits with 0 whatever the tests do. With `||`, a failure is foreseen.
        let hidden = process.failed_stages().into_iter().find(|_| !self.line.contains("||"));
        let (passed, ending) = match (exit, hidden) {
            (None, _) => (false, format!("stopped after {}", duration(limit))),
            (Some(exit), Some(FailedStage { command, code })) if exit.success() => {
                let command = one_line(&config.secrets.redact(&command));
                (false, format!("{:?} failed with code {code}", clip(&command, MAX_STAGE_CHARS)))
            }
            (Some(exit), _) => (exit.success(), exit.to_string()),
        };
        Ok(CheckRun {
            command: config.secrets.redact(self.line).into_owned(),
            passed,
            ending,
            output: output.finish().trim_end().to_owned(),
        })
    }
}

fn tree_of(plan: &Plan) -> Tree {
    plan.changes.iter().map(|it| (it.path.clone(), it.after.clone())).collect()
}
