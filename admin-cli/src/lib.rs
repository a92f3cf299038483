//! The admin commands. `coddy-admin` is a thin `main` around them, and `coddy` mounts them too.
//!
//! Each family of commands is a module. It takes all its data from the admin API, through a
//! `Connection`, and prints only through a `Report`.

mod agents;
mod clean;
mod config;
mod connection;
mod exit;
mod export;
mod flags;
mod hooks;
mod jobs;
mod locations;
mod manual;
mod mcp;
mod mcp_login;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod name_services;
mod output;
mod prompts;
mod receipts;
mod sessions;
mod tasks;
mod trust;
mod workflows;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use coddy_admin_api::{AdminServer, Failure, FileAdmin, LiveClient};
use coddy_config::{ConfigSource, Env};
use coddy_http::Remote;
use serde_json::json;

use connection::Connection;
pub use exit::{exit_code, require_usage, usage};
pub use flags::normalise_flags;
pub use locations::Locations;
pub use manual::Manual;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use name_services::use_built_in_name_services;
pub use output::{Report, Span, Tone};

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show all that a checkout brings, and approve it in one step
    Trust(trust::Arguments),
    /// List, write, check and approve subagent definitions
    Agents(Group<agents::Command>),
    /// List, check and approve saved workflows, and list their runs
    Workflows(Group<workflows::Command>),
    /// List and approve the hooks of a workspace
    Hooks(Group<hooks::Command>),
    /// List, run, pause and approve scheduled jobs
    Jobs(Group<jobs::Command>),
    /// List and withdraw approvals across workspaces
    Receipts(Group<receipts::Command>),
    /// List MCP servers, log in to them, and approve those of a project
    Mcp(Group<mcp::Command>),
    /// List, inspect, export and delete stored sessions
    Sessions(Group<sessions::Command>),
    /// List a session's tasks, read their logs, stop them, and land their work
    Tasks(Group<tasks::Command>),
    /// List and answer the permission prompts that wait on a host
    Prompts(Group<prompts::Command>),
    /// Read, change and check the configuration
    Config(Group<config::Command>),
    /// Show what takes room on the disk, and remove what holds no work
    Clean(clean::Arguments),
}

// clap defers a variant's arguments, but would build plain subcommands at every start.
#[derive(Debug, clap::Args)]
#[command(arg_required_else_help = true)]
pub struct Group<C: clap::Subcommand> {
    #[command(subcommand)]
    command: C,
}

// The flags of every admin command, besides the locations.
#[derive(Debug, Clone, Default, clap::Args)]
#[group(id = "admin")]
pub struct Options {
    /// Print the result of an admin command as one JSON document
    #[arg(long, global = true, help_heading = "Admin commands")]
    pub json: bool,
}

/// What every command works with.
struct Context {
    admin: Connection,
    /// The workspace, if one was named. Otherwise the other end of the connection chooses.
    cwd: Option<PathBuf>,
    /// Absent with `--remote`.
    local: Option<Arc<ConfigSource>>,
}

impl Command {
    fn grants_trust(&self) -> bool {
        use jobs::Command::{Resume, Run, Trust};
        match self {
            Self::Trust(_) => true,
            Self::Agents(group) => group.command.grants_trust(),
            Self::Workflows(group) => matches!(group.command, workflows::Command::Trust { .. }),
            Self::Hooks(group) => matches!(group.command, hooks::Command::Trust { .. }),
            Self::Jobs(group) => matches!(group.command, Run(_) | Resume(_) | Trust { .. }),
            Self::Mcp(group) => {
                use mcp::Command::{Login, Logout, Trust};
                matches!(group.command, Trust { .. } | Login(_) | Logout { .. })
            }
            Self::Prompts(group) => matches!(group.command, prompts::Command::Allow(_)),
            Self::Config(group) => matches!(group.command, config::Command::Set { .. }),
            Self::Tasks(group) => {
                matches!(
                    group.command,
                    tasks::Command::Land { .. } | tasks::Command::Discard { .. }
                )
            }
            Self::Receipts(_) | Self::Sessions(_) | Self::Clean(_) => false,
        }
    }

    fn needs_host(&self) -> bool {
        match self {
            Self::Tasks(group) => matches!(group.command, tasks::Command::Stop(_)),
            Self::Jobs(group) => matches!(group.command, jobs::Command::Run(_)),
            other => matches!(other, Self::Prompts(_)),
        }
    }

    async fn run(self, context: &Context, report: &mut Report) -> anyhow::Result<()> {
        match self {
            Self::Trust(arguments) => arguments.run(context, report).await,
            Self::Clean(arguments) => arguments.run(context, report).await,
            Self::Agents(group) => group.command.run(context, report).await,
            Self::Workflows(group) => group.command.run(context, report).await,
            Self::Hooks(group) => group.command.run(context, report).await,
            Self::Jobs(group) => group.command.run(context, report).await,
            Self::Receipts(group) => group.command.run(context, report).await,
            Self::Mcp(group) => group.command.run(context, report).await,
            Self::Sessions(group) => group.command.run(context, report).await,
            Self::Tasks(group) => group.command.run(context, report).await,
            Self::Prompts(group) => group.command.run(context, report).await,
            Self::Config(group) => group.command.run(context, report).await,
        }
    }
}

impl Context {
    async fn open(command: &Command, locations: &Locations, env: Env) -> anyhow::Result<Self> {
        if command.grants_trust() {
            coddy_admin_api::require_operator(&env)?;
        }
        let source = Arc::new(ConfigSource::new(env, locations.overrides())?);
        if let Some(target) = &locations.remote {
            return Self::on_host(locations.resolve_remote(target, &source)?, locations).await;
        }
        let cwd = locations.named_cwd(source.env())?;
        let admin = if command.needs_host() {
            Connection::Http(Remote::local(&*source.current()?)?)
        } else {
            Connection::InProcess(FileAdmin::new(source.clone()).into_rpc().into())
        };
        Ok(Self { admin, cwd, local: Some(source) })
    }

    /// The host that runs on the files that this command works on, if one does.
    fn local_host(&self) -> Option<Connection> {
        Remote::local(&*self.local.as_ref()?.current().ok()?).ok().map(Connection::Http)
    }

    /// This machine's folders mean nothing there, so only `--cwd` names the workspace.
    async fn on_host(remote: Remote, locations: &Locations) -> anyhow::Result<Self> {
        let problem = "--sessions-dir does not go with --remote: a host has its own";
        require_usage(locations.sessions_dir.is_none(), problem)?;
        let admin = Connection::Http(remote);
        let cwd = match &locations.cwd {
            Some(cwd) if !cwd.has_root() => {
                Some(admin.host_workspace().await?.join(cwd).components().collect())
            }
            cwd => cwd.clone(),
        };
        Ok(Self { admin, cwd, local: None })
    }
}

pub async fn run(
    command: Command,
    options: &Options,
    locations: &Locations,
    env: Env,
) -> anyhow::Result<ExitCode> {
    let mut report = Report::new(options.json, &env);
    let outcome = match Context::open(&command, locations, env).await {
        Ok(context) => command.run(&context, &mut report).await,
        Err(error) => Err(error),
    };
    conclude(report, outcome)
}

/// Prints a command's report, which under `--json` holds its error too.
pub fn conclude(mut report: Report, outcome: anyhow::Result<()>) -> anyhow::Result<ExitCode> {
    if let (Err(error), true) = (&outcome, report.is_json()) {
        let (kind, message) = exit::classify(error);
        report.show(&json!({"error": {"code": kind, "message": message}}), |_, _| {})?;
    }
    report.flush()?;
    outcome.map(|()| report.exit_code())
}
