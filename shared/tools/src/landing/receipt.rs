//! What a script's landing has beyond others: it may drop the rivals of those who land, and it
//! leaves proof of itself, so that a kill never makes it happen twice.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_config::Config;
use coddy_store::{Bundle, ReviewError, TaskPath};
use serde::{Deserialize, Serialize};

use super::children::{discard, note_left_out};
use super::transaction::Record;
use super::{LandingReport, blocking};

#[derive(Clone)]
pub struct Rider {
    /// Is written in the landing's own transaction. Its folder has to be there.
    pub receipt: PathBuf,
    /// Discarded once something has landed.
    pub discards: Vec<TaskPath>,
    /// Why that takes a person's yes, which is then the landing's too.
    pub reason_to_ask: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    report: LandingReport,
    discards: Vec<TaskPath>,
}

impl Rider {
    pub(super) fn record(&self, report: &LandingReport) -> Record {
        let receipt = Receipt { report: report.clone(), discards: self.discards.clone() };
        Record::new(self.receipt.clone(), &receipt)
    }
}

/// The report of the landing that left `receipt`, if it was made. What a kill kept it from
/// tidying up is done now.
pub async fn redeem(
    receipt: &Path,
    session: &Bundle,
    config: &Arc<Config>,
) -> Result<Option<LandingReport>, ReviewError> {
    let sessions = config.sessions_dir();
    blocking(move || super::recover(&sessions)).await?;
    let stored = match std::fs::read(receipt) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        read => read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
    };
    let unreadable = |why| ReviewError::Failed(format!("cannot read {}: {why}", receipt.display()));
    let Receipt { report, mut discards } = stored.map_err(unreadable)?;
    let whole = report.landed.iter().filter(|child| child.kept.is_none());
    discards.extend(whole.map(|child| child.task));
    discard_rivals(session, &discards, config).await;
    note_left_out(session, &report)?;
    Ok(Some(report))
}

/// The landing stands whatever comes of this, and a copy that stays loses nothing.
pub(super) async fn discard_rivals(session: &Bundle, tasks: &[TaskPath], config: &Arc<Config>) {
    if !tasks.is_empty()
        && let Err(why) = discard(session, tasks, config).await
    {
        tracing::warn!("{why}");
    }
}
