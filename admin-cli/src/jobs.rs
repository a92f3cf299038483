//! The `jobs` commands: scheduled jobs, their runs and their approvals.

use coddy_admin_api::{AdminClient, JobList, JobName, JobRow, JobTrust, LiveClient, Scope};
use serde_json::json;

use crate::Context;
use crate::output::{Report, Span, Tone};
use crate::receipts::withdrawal;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the jobs of the home and the workspace, and name the files that give none
    List,
    /// Start a run on a host now
    Run(Target),
    /// Start no more runs; one that is in flight goes on
    Pause(Target),
    /// Let a paused job run again
    Resume(Target),
    /// Show the runs that are kept, the newest first
    Runs(Target),
    /// Approve a project's job as it is now
    Trust {
        /// The id that `jobs list` shows
        job: String,
        /// Refuse unless it has this digest
        #[arg(long)]
        digest: Option<String>,
    },
    /// Withdraw the approval of a project's job
    Untrust {
        /// The id that `jobs list` shows
        job: String,
    },
}

#[derive(Debug, clap::Args)]
pub struct Target {
    /// The id that `jobs list` shows
    job: String,
    /// The project's job, where the home has one of the same id
    #[arg(long)]
    project: bool,
}

impl From<Target> for JobName {
    fn from(Target { job, project }: Target) -> Self {
        Self { job_id: job, scope: project.then_some(Scope::Project) }
    }
}

impl Command {
    pub(crate) async fn run(self, context: &Context, report: &mut Report) -> anyhow::Result<()> {
        let (admin, cwd) = (&context.admin, context.cwd.clone());
        let pauses = matches!(self, Self::Pause(_));
        match self {
            Self::List => report.show(&admin.list_jobs(cwd).await?, show_list),
            Self::Run(job) => report.show(&admin.run_job(cwd, job.into()).await?, |run, report| {
                report.line(run.line());
                report
                    .line(format!("Follow it with `tasks follow {} {}`.", run.session_id, run.id));
            }),
            Self::Pause(job) | Self::Resume(job) => {
                report.show(&admin.pause_job(cwd, job.into(), pauses).await?, |job, report| {
                    let verb = if pauses { "Paused" } else { "Resumed" };
                    report.line(format!("{verb} {}.", job.job_id));
                })
            }
            Self::Runs(job) => {
                report.show(&admin.job_runs(cwd, job.into()).await?, |list, report| {
                    for run in &list.runs {
                        report.line(format!("{} {}", run.session_id, run.line()));
                    }
                    report.line(format!("(total {})", list.runs.len()));
                })
            }
            Self::Trust { job, digest } => {
                report.show(&admin.trust_job(cwd, job, digest).await?, show_approval)
            }
            Self::Untrust { job } => {
                let revoked = admin.untrust_job(cwd, job.clone()).await?;
                report.show(&json!({"job_id": job, "revoked": revoked}), |_, report| {
                    report.line(withdrawal(&job, revoked));
                })
            }
        }
    }
}

fn show_list(list: &JobList, report: &mut Report) {
    let header = ["JOB", "SCOPE", "STATE", "SCHEDULE", "NEXT", "PERMISSIONS", "LAST RUN"];
    report.table(header, list.jobs.iter().map(row));
    report.line(format!("(total {})", list.jobs.len()));
    for job in &list.jobs {
        let problem = job.obstacle.as_ref().or(job.last_error.as_ref());
        problem.iter().for_each(|problem| report.warn(format!("{}: {problem}", job.job_id)));
    }
    report.warn_each(&list.warnings);
}

fn row(job: &JobRow) -> [Span; 7] {
    let state = match job.trust {
        _ if job.running => Tone::Good.of("running"),
        JobTrust::NeedsApproval => Tone::Notice.of("needs approval"),
        JobTrust::Denied => Tone::Notice.of("denied"),
        JobTrust::Trusted if job.spec.paused => Tone::Plain.of("paused"),
        JobTrust::Trusted if job.obstacle.is_some() => Tone::Notice.of("cannot run"),
        JobTrust::Trusted => Tone::Good.of("ready"),
    };
    [
        (&job.job_id).into(),
        job.scope.to_string().into(),
        state,
        (&job.spec.schedule).into(),
        job.next_run_utc.map(|next| next.to_string()).unwrap_or_default().into(),
        job.spec.permission_mode.as_str().into(),
        job.last_run.as_ref().map(|run| run.status.to_string()).unwrap_or_default().into(),
    ]
}

fn show_approval(job: &JobRow, report: &mut Report) {
    let keys = json!(job.spec);
    for (key, value) in keys.as_object().into_iter().flatten().filter(|(_, it)| !it.is_null()) {
        report.line(format!("  {key}: {value}"));
    }
    report.quote(&job.body);
    report.line(format!("  digest: {}", job.digest));
    let approved = format!("Approved {}. A change to it needs a new approval.", job.job_id);
    report.line(Tone::Good.of(approved));
}
