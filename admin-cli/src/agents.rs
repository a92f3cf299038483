//! The `agents` commands.

mod files;
mod list;
mod review;
mod trust;

use std::path::PathBuf;

use coddy_admin_api::{AdminClient, Scope, SkippedFile, Subagent};

pub(crate) use self::files::report_findings;
pub(crate) use self::review::show_changes;
pub(crate) use self::trust::require_digest;
use crate::Context;
use crate::output::Report;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the definitions that a workspace sees, and which of them need approval
    List,
    /// Show what a definition declares, what it shadows, and its role
    Show(Target),
    /// Write a commented starter definition
    New {
        /// Letters, digits, `_` and `-`
        name: String,
        /// Put it in the state folder, for every workspace, instead of in the project
        #[arg(long)]
        user: bool,
    },
    /// Report the faults of definition files by file and line
    Check {
        /// Files or folders [default: every folder that the workspace reads]
        paths: Vec<PathBuf>,
        /// Fail on warnings too
        #[arg(long)]
        strict: bool,
    },
    /// Delete the file of a definition
    Remove(Target),
    /// Show a project definition and what has changed in it, then approve what was shown
    Trust(trust::Arguments),
    /// Withdraw the approval of a project definition
    Untrust(Target),
}

#[derive(Debug, clap::Args)]
pub struct Target {
    /// The name that `agents list` shows
    name: String,
}

impl Command {
    /// A user definition runs without approval, so to write one is to grant trust.
    pub(crate) fn grants_trust(&self) -> bool {
        matches!(self, Self::Trust(_) | Self::New { user: true, .. })
    }

    pub(crate) async fn run(self, context: &Context, report: &mut Report) -> anyhow::Result<()> {
        let (admin, cwd) = (&context.admin, context.cwd.clone());
        match self {
            Self::List => report.show(&admin.list_subagents(cwd).await?, list::show),
            Self::Show(Target { name }) => {
                report.show(&admin.show_subagent(cwd, name).await?, review::show)
            }
            Self::New { name, user } => {
                let scope = if user { Scope::User } else { Scope::Project };
                report.show(&admin.create_subagent(cwd, name, scope).await?, files::show_creation)
            }
            Self::Check { paths, strict } => files::check(&paths, strict, context, report).await,
            Self::Remove(Target { name }) => {
                report.show(&admin.remove_subagent(cwd, name).await?, files::show_removal)
            }
            Self::Trust(arguments) => arguments.run(context, report).await,
            Self::Untrust(Target { name }) => {
                let revocation = admin.untrust_subagent(cwd, name.clone()).await?;
                report.show(&revocation, |done, report| trust::show_revocation(&name, done, report))
            }
        }
    }
}

fn warn_about(item: &Subagent, report: &mut Report) {
    for warning in &item.warnings {
        report.warn(format!("{}: {warning}", location(item)));
    }
}

pub(crate) fn warn_of_skipped(files: &[SkippedFile], report: &mut Report) {
    for SkippedFile { path, cause } in files {
        report.warn(format!("skipped {path}: {cause}"));
    }
}

fn location(item: &Subagent) -> &str {
    item.path.as_deref().unwrap_or("(embedded)")
}

/// Tells apart the definitions that share a name.
fn origin(item: &Subagent) -> String {
    format!("the {} definition {}", item.scope, location(item))
}
