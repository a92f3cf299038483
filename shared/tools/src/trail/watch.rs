//! One checkout, for as long as commands run in it. Each look ends a stretch, which is a step.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use coddy_config::Config;
use coddy_store::{Change, Step, Version};
use jiff::Timestamp;

use super::authorship::{Line, unsure_among};
use super::checkpoint::Checkpoint;
use super::{Steps, blocking};

/// A command waits for its snapshot no longer than this.
const PATIENCE: Duration = Duration::from_secs(20);
/// After a snapshot has taken this long to fail, the chat's commands wait for no other.
const SLOW_FAILURE: Duration = Duration::from_secs(2);
const CUT_OFF: &str = "what a command did while coddy was ended";

pub(super) struct Watch {
    pub root: PathBuf,
    config: Arc<Config>,
    /// The lines that have run in this stretch. Those that have ended cannot be upgraded.
    pub actors: Vec<(Line, Weak<()>)>,
    /// When the last look began.
    pub looked: Instant,
    /// Without one, the step says why.
    checkpoint: Option<Checkpoint>,
    /// It is on disk from the start, so that a crash leaves word of the gap.
    step: Option<Step>,
    /// What file tools have written in this stretch, which has steps of its own.
    written: HashMap<PathBuf, Option<Version>>,
}

impl Watch {
    pub fn new(root: &Path, config: &Arc<Config>) -> Self {
        let (actors, checkpoint, step, written) = Default::default();
        let (root, config, looked) = (root.into(), config.clone(), Instant::now());
        Self { root, config, actors, looked, checkpoint, step, written }
    }

    /// Stores what has changed in this stretch, and begins the next if `goes_on` or a line still runs.
    pub async fn look(&mut self, goes_on: bool, steps: &Steps) {
        self.looked = Instant::now();
        let (now, actors) = (Timestamp::now(), self.actors.clone());
        // Before the look, so that what a line does until its end is seen by one.
        self.actors.retain(|(_, running)| running.strong_count() > 0);
        let mut next = None;
        if let Some((checkpoint, mut step)) = self.checkpoint.take().zip(self.step.take()) {
            match in_time(checkpoint.advance(&self.config)).await {
                Ok((checkpoint, mut difference)) => {
                    for change in &mut difference.changes {
                        if let Some(written) = self.written.remove(&change.path) {
                            change.before = written;
                        }
                    }
                    let has_lost_ignored = difference.has_lost_ignored;
                    let (changes, gaps) = difference.into_set();
                    let lines = Vec::from_iter(actors.into_iter().map(|(line, _)| line));
                    let unsure = unsure_among(&changes, &self.root, &lines, has_lost_ignored);
                    step.unsure = unsure.into_iter().map(Into::into).collect();
                    step.gaps = gaps;
                    steps.keep(step, changes).await;
                    next = Some(checkpoint);
                }
                Err(why) => steps.keep_gap(step, unseen(&why)).await,
            }
        }
        self.written.clear();
        if goes_on || !self.actors.is_empty() {
            let taken = match next {
                Some(checkpoint) => blocking(move || checkpoint.refreshed()).await,
                None => self.first_checkpoint(steps).await,
            };
            self.begin_stretch(taken, now, steps).await;
        }
    }

    /// A file tool has made this change, with an absolute path, since the last look.
    pub fn note_written(&mut self, change: &Change, steps: &Steps) {
        let Ok(name) = change.path.strip_prefix(&self.root) else { return };
        // What the stretch brings from here on comes after the tool's step.
        if self.written.is_empty()
            && let Some(step) = self.step.take()
        {
            step.remove();
            self.step = steps.open(&self.root, Timestamp::now(), CUT_OFF);
        }
        self.written.insert(name.into(), change.after.clone());
    }

    async fn first_checkpoint(&self, steps: &Steps) -> Result<Checkpoint, String> {
        if let Some(why) = steps.hopeless.lock().get(&self.root) {
            return Err(why.clone());
        }
        in_time(Checkpoint::take(&self.root, &self.config)).await.inspect_err(|why| {
            if self.looked.elapsed() > SLOW_FAILURE {
                steps.hopeless.lock().insert(self.root.clone(), why.clone());
            }
        })
    }

    async fn begin_stretch(
        &mut self,
        taken: Result<Checkpoint, String>,
        at: Timestamp,
        steps: &Steps,
    ) {
        let gap = taken.as_ref().map_or_else(|why| unseen(why), |_| CUT_OFF.into());
        let step = steps.open(&self.root, at, &gap);
        (self.checkpoint, self.step) = taken.ok().zip(step).unzip();
    }
}

async fn in_time<T>(work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
    let late = |_| format!("git took longer than {} s", PATIENCE.as_secs());
    tokio::time::timeout(PATIENCE, work).await.map_err(late)?
}

fn unseen(why: &str) -> String {
    format!("what commands did, since {why}")
}
