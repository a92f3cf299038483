//! `<job>.state`: what every host on a home knows about a job's runs.

use std::{fs, io};

use coddy_config::atomic::{self, Durability, Locked};
use coddy_config::text::without_bom;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Job;

#[serde_with::skip_serializing_none]
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobState {
    /// The latest slot that was run or skipped.
    pub last_scheduled_utc: Option<Timestamp>,
    /// The session whose tasks are the runs. Empty before the first.
    pub session_id: String,
    /// Why the latest slot started no run.
    pub last_error: Option<String>,
    /// Pausing leaves the job's file, and so its approval, as it is.
    paused: bool,
    /// The content whose own `paused: true` a resume has lifted.
    resumed_digest: Option<String>,
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

/// A job's state, while no other thread or process can change it.
pub struct JobLock<'a> {
    pub state: JobState,
    job: &'a Job,
    _locked: Locked,
}

impl Job {
    pub fn state(&self) -> Result<JobState, String> {
        let read = || match fs::read_to_string(&self.state_file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(JobState::default()),
            text => io::Result::Ok(serde_json::from_str(without_bom(&text?))?),
        };
        let file = self.state_file.display();
        read().map_err(|error| format!("cannot read {file}: {error}; repair it, or move it away"))
    }

    pub fn is_paused(&self, state: &JobState) -> bool {
        state.paused || (self.spec.paused && state.resumed_digest.as_ref() != Some(&self.digest))
    }

    pub fn set_paused(&self, paused: bool) -> Result<(), String> {
        let mut lock = self.lock()?;
        lock.state.paused = paused;
        lock.state.resumed_digest = (!paused).then(|| self.digest.clone());
        lock.save()
    }

    pub fn lock(&self) -> Result<JobLock<'_>, String> {
        let _locked = Locked::beside(&self.state_file).map_err(|error| self.unwritable(error))?;
        Ok(JobLock { state: self.state()?, job: self, _locked })
    }

    fn unwritable(&self, error: io::Error) -> String {
        format!("cannot write {}: {error}", self.state_file.display())
    }
}

impl JobLock<'_> {
    pub fn save(&self) -> Result<(), String> {
        let write = || {
            let json = serde_json::to_vec_pretty(&self.state)?;
            atomic::replace(&self.job.state_file, &json, Durability::Synced)
        };
        write().map_err(|error| self.job.unwritable(error))
    }

    /// Removes the job's file and its state.
    pub fn delete(self) -> Result<(), String> {
        let Job { path, state_file, .. } = self.job;
        [path, state_file].into_iter().filter(|file| file.exists()).try_for_each(|file| {
            fs::remove_file(file)
                .map_err(|error| format!("cannot delete {}: {error}", file.display()))
        })
    }
}
