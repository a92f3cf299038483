//! The scheduled jobs of the home and of one workspace, and which of them may run.

mod spec;
mod state;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use coddy_config::text::{clip, hex};
use coddy_config::{Config, Home, ProjectTrust, canonical};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

pub use self::spec::{JobSpec, Schedule};
pub use self::state::{JobLock, JobState};
use crate::definition::MAX_FILE_BYTES;
use crate::{Catalog, Project, ReceiptKind, ReceiptStore, Scope, Skipped, file};

const FOLDER: &str = "scheduler";
const MAX_JOBS_IN_FOLDER: usize = 500;
const MAX_ID_BYTES: usize = 80;

#[derive(Debug, Default)]
pub struct Jobs {
    /// The home's, then the project's, each in the order of their ids.
    pub jobs: Vec<Job>,
    pub skipped: Vec<Skipped>,
}

/// Read once: trust, schedule and prompt are all decided on this value.
#[derive(Debug)]
pub struct Job {
    pub id: String,
    pub scope: Scope,
    pub path: PathBuf,
    /// SHA-256 of the file's bytes, in lowercase hex.
    pub digest: String,
    pub trust: JobTrust,
    pub spec: JobSpec,
    pub schedule: Schedule,
    pub prompt: String,
    /// Where it runs.
    pub cwd: PathBuf,
    state_file: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobTrust {
    Trusted,
    NeedsApproval,
    /// By `scheduler.project_trust`.
    Denied,
}

impl Jobs {
    /// Never fails: whatever gives no job is in `skipped`.
    pub fn load(config: &Config, cwd: &Path) -> Self {
        let (mut all, workspace) = (Self::default(), Project::of(cwd));
        let own = config.home.dir.join(FOLDER);
        all.read(&own, |path| Job::read(path, &config.home, &workspace.checkout));
        let project = workspace.checkout.join(".coddy").join(FOLDER);
        if canonical(&project) != canonical(&own) {
            all.read(&project, |path| Job::read_in_project(path, config, &workspace));
        }
        all
    }

    fn read(&mut self, folder: &Path, read: impl Fn(&Path) -> Result<Job, String>) {
        let entries = match folder.read_dir() {
            Ok(entries) => entries.flatten().map(|entry| entry.path()),
            Err(_) if !folder.is_dir() => return,
            Err(error) => return self.skip(folder, error.to_string()),
        };
        let mut paths: Vec<_> = entries.filter(|path| is_job_file(path)).collect();
        paths.sort();
        if paths.len() > MAX_JOBS_IN_FOLDER {
            self.skip(folder, format!("only its first {MAX_JOBS_IN_FOLDER} jobs are read"));
        }
        for path in paths.iter().take(MAX_JOBS_IN_FOLDER) {
            match read(path) {
                Ok(job) if self.jobs.iter().any(|it| it.state_file == job.state_file) => {
                    self.skip(path, "another file has the same job id; rename one".into())
                }
                Ok(job) => self.jobs.push(job),
                Err(cause) => self.skip(path, cause),
            }
        }
    }

    fn skip(&mut self, path: &Path, cause: String) {
        self.skipped.push(Skipped { path: path.to_owned(), cause });
    }
}

impl Job {
    /// The file that a job of the home has, or would have.
    pub fn path_in(home: &Home, id: &str) -> Result<PathBuf, String> {
        check_id(id).map(|()| home.dir.join(FOLDER).join(format!("{id}.md")))
    }

    /// What its file names and is not there, so that no run would start.
    pub fn obstacle(&self, config: &Config) -> Option<String> {
        if !self.cwd.is_dir() {
            return Some(format!("its cwd {} is not a folder", self.cwd.display()));
        }
        let find = |id| config.catalog().find(id, config.default_model().ok());
        if let Some(Err(unknown)) = self.spec.model.as_deref().map(find) {
            return Some(unknown.to_string());
        }
        let agent = self.spec.agent.as_ref()?;
        let is_unknown = Catalog::load(config, &self.cwd).get(agent).is_none();
        is_unknown.then(|| format!("unknown subagent {agent:?}; `coddy agents list` shows them"))
    }

    /// Fails if one more job in the home would go unread, or would push another out.
    pub fn check_room_in(home: &Home) -> Result<(), String> {
        let entries = home.dir.join(FOLDER).read_dir().into_iter().flatten().flatten();
        if entries.filter(|entry| is_job_file(&entry.path())).count() < MAX_JOBS_IN_FOLDER {
            return Ok(());
        }
        Err(format!("the home has {MAX_JOBS_IN_FOLDER} jobs, which is the limit; delete one first"))
    }

    fn read(path: &Path, home: &Home, root: &Path) -> Result<Self, String> {
        let id = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        check_id(&id)?;
        let bytes = file::read_bounded(path, MAX_FILE_BYTES).map_err(|error| error.to_string())?;
        let text = str::from_utf8(&bytes).or(Err("it is not UTF-8 text; save it as UTF-8"))?;
        let (spec, schedule, prompt) = JobSpec::parse(text)?;
        Ok(Self {
            id,
            scope: Scope::User,
            path: path.to_owned(),
            digest: hex(&Sha256::digest(&bytes)),
            trust: JobTrust::Trusted,
            cwd: canonical(&home.locate(spec.cwd.as_deref().unwrap_or("."), root)),
            state_file: path.with_extension("state"),
            prompt: prompt.to_owned(),
            spec,
            schedule,
        })
    }

    fn read_in_project(path: &Path, config: &Config, workspace: &Project) -> Result<Self, String> {
        if canonical(path) != path {
            return Err("a project's job cannot be reached through a link".into());
        }
        let job = Self::read(path, &config.home, &workspace.checkout)?;
        if !job.cwd.starts_with(&workspace.checkout) || !job.cwd.is_dir() {
            return Err("the cwd of a project's job must be a folder in the workspace".into());
        }
        let trust = match config.scheduler.project_trust {
            ProjectTrust::Allow => JobTrust::Trusted,
            ProjectTrust::Deny => JobTrust::Denied,
            ProjectTrust::Ask => {
                let receipts = ReceiptStore::of(ReceiptKind::Job, &config.home).read(workspace);
                let receipts = receipts.map_err(|error| error.to_string())?;
                let is_approved = receipts.approve(&job.id, &job.digest);
                if is_approved { JobTrust::Trusted } else { JobTrust::NeedsApproval }
            }
        };
        // In the home, where a checkout cannot bring a state of its own.
        let key = hex(&Sha256::digest(workspace.checkout.as_os_str().as_encoded_bytes())[..8]);
        let states = config.home.dir.join(FOLDER).join(".projects").join(key);
        let state_file = states.join(format!("{}.state", job.id));
        Ok(Self { scope: Scope::Project, trust, state_file, ..job })
    }

    /// Fails with the reason and the remedy unless it may run.
    pub fn check_trust(&self) -> Result<(), String> {
        let id = &self.id;
        match self.trust {
            JobTrust::Trusted => Ok(()),
            JobTrust::Denied => Err(format!(
                "job {id} comes from a project file, and scheduler.project_trust is deny"
            )),
            JobTrust::NeedsApproval => Err(format!(
                "job {id} comes from a project file that is not approved as it is now; review {}, \
                 then run `coddy jobs trust {id}` in that project",
                self.path.display()
            )),
        }
    }
}

fn is_job_file(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"))
}

fn check_id(id: &str) -> Result<(), String> {
    let is_allowed = |c: char| c.is_alphanumeric() || "._-".contains(c);
    if id.len() <= MAX_ID_BYTES
        && id.starts_with(char::is_alphanumeric)
        && id.chars().all(is_allowed)
    {
        return Ok(());
    }
    Err(format!(
        "{:?} is not a job id: start with a letter or digit, and use at most {MAX_ID_BYTES} of \
         those and . _ -",
        clip(id, MAX_ID_BYTES)
    ))
}
