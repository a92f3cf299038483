//! The command line.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use clap::CommandFactory;
use coddy_admin::{Report, require_usage, usage};
use coddy_config::{ConfigSource, Env, LogLevel, Mode, Overrides, PermissionMode, ProjectTrust};
use coddy_engine::Engine;

use crate::acp::{self, Terms};
use crate::client::{Backend, bridge, console, demo, print, run};
use crate::{doctor, host, logging, login, lsp, models, setup};

/// A coding agent whose strength is subagents
#[derive(clap::Parser)]
#[command(name = "coddy", version, disable_version_flag = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Go on with an earlier session; without an id, the console lets you pick one
    #[arg(short, long, value_name = "ID", conflicts_with_all = ["goes_on", "ephemeral"])]
    resume: Option<Option<String>>,
    #[command(flatten, next_help_heading = "Print mode")]
    print: print::Options,
    #[command(flatten, next_help_heading = "Session")]
    session: SessionOptions,
    #[command(flatten)]
    locations: coddy_admin::Locations,
    #[command(flatten)]
    admin: coddy_admin::Options,
    /// Print the version
    #[arg(short = 'v', short_alias = 'V', long, action = clap::ArgAction::Version, help_heading = None)]
    version: (),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// Serve an editor over the Agent Client Protocol, on stdin and stdout
    Acp(AcpOptions),
    /// Ask for a provider's API key, try it and store it
    Login(login::Options),
    /// Run a workflow without a chat, and print its result as JSON
    Run(RunOptions),
    /// Host sessions for remote editors, scripts and admin commands
    Serve(ServeOptions),
    /// Watch subagents edit, verify and land in a sample project
    Demo(SessionOptions),
    /// Check the config, the model, git, the sandbox, MCP servers and runners
    Doctor(SessionOptions),
    /// Serve definition files over the Language Server Protocol, on stdin and stdout
    Lsp,
    /// List and search the models, with their limits and prices
    Models(models::Options),
    /// Print the settings that make an editor start this install
    Setup(setup::Options),
    #[command(flatten)]
    Admin(coddy_admin::Command),
    #[command(flatten)]
    Manual(coddy_admin::Manual),
}

#[derive(clap::Args)]
struct AcpOptions {
    #[command(subcommand)]
    login: Option<login::FromEditor>,
    #[command(flatten)]
    session: SessionOptions,
}

#[derive(clap::Args)]
struct RunOptions {
    #[command(flatten)]
    run: run::Options,
    #[command(flatten)]
    session: SessionOptions,
}

#[derive(clap::Args)]
struct ServeOptions {
    #[command(flatten)]
    host: host::Options,
    #[command(flatten)]
    session: SessionOptions,
}

#[derive(Clone, clap::Args)]
pub struct SessionOptions {
    /// The model, by a name that `coddy models` lists or as provider/id
    #[arg(long)]
    pub model: Option<String>,
    /// agent, plan or ask
    #[arg(long)]
    pub mode: Option<Mode>,
    /// Which calls ask first: ask, accept_edits, sandbox or bypass
    #[arg(long, value_name = "MODE")]
    pub permission_mode: Option<PermissionMode>,
    /// Whether a project's MCP servers start: ask, allow or deny
    #[arg(long, value_name = "POLICY")]
    mcp_project_trust: Option<ProjectTrust>,
    /// debug, info, warn or error
    #[arg(long, value_name = "LEVEL", value_parser = logging::parse_level)]
    log_level: Option<LogLevel>,
    /// Log to this file as well as to stderr
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,
}

impl Cli {
    /// A host serves many clients at once, and everything else is quickest on one thread.
    pub fn wants_threads(&self) -> bool {
        matches!(self.command, Some(Command::Serve(_)))
    }

    pub async fn run(self, env: Env) -> anyhow::Result<ExitCode> {
        let (places, is_remote) = (self.locations.overrides(), self.locations.remote.is_some());
        match self.command {
            Some(Command::Admin(command)) => {
                coddy_admin::run(command, &self.admin, &self.locations, env).await
            }
            Some(
                Command::Serve(_)
                | Command::Demo(_)
                | Command::Doctor(_)
                | Command::Lsp
                | Command::Models(_)
                | Command::Manual(_),
            ) if is_remote => {
                Err(usage("--remote goes with the console, acp, -p, run and the admin commands"))
            }
            Some(Command::Manual(manual)) => manual.run(Self::command(), &self.admin),
            Some(Command::Setup(options)) => setup::run(options, &self.locations, env),
            Some(Command::Models(options)) => {
                models::run(options, self.admin.json, env, places).await
            }
            Some(Command::Doctor(options)) => {
                let (cwd, report) = (self.locations.cwd(&env)?, Report::new(self.admin.json, &env));
                doctor::run(options.or(self.session).start_engine(env, places)?, &cwd, report).await
            }
            Some(Command::Run(RunOptions { run, session })) => {
                coddy_engine::ops::require_person_for_workflow(&env)?;
                let (flags, stdout) = (session.or(self.session), Report::new(true, &env));
                let cwd = if is_remote { "/".into() } else { self.locations.cwd(&env)? };
                run::run(flags.backend(env, &self.locations)?, cwd, &flags, run, stdout).await
            }
            _ if self.admin.json => Err(usage("--json goes with an admin command")),
            Some(Command::Login(options)) => {
                login::run(options, self.session.model, &self.locations, env).await
            }
            Some(Command::Acp(AcpOptions { login: Some(login), session })) => {
                login.run(session.or(self.session).model, &self.locations, env).await
            }
            Some(Command::Acp(options)) => {
                match options.session.or(self.session).backend(env, &self.locations)? {
                    Backend::Local(engine, terms) => acp::serve_stdio(engine, terms).await,
                    Backend::Remote(remote, terms) => {
                        bridge::run(remote, terms, acp::stdio(), None, Default::default()).await?;
                        Ok(ExitCode::SUCCESS)
                    }
                }
            }
            Some(Command::Serve(options)) => {
                let cwd = self.locations.cwd(&env)?;
                let places = Overrides { scheduler: options.host.scheduler, ..places };
                let engine = options.session.or(self.session).start_engine(env, places)?;
                host::serve(engine, cwd, options.host).await
            }
            Some(Command::Demo(options)) => demo::run(options.or(self.session), env, places).await,
            Some(Command::Lsp) => {
                let cwd = self.locations.cwd(&env)?;
                lsp::serve_stdio(env, places, cwd).await
            }
            None if !self.print.is_asked_for()
                && let Some(flag) = self.print.flag_that_needs_prompt() =>
            {
                Err(usage(&format!("{flag} goes with -p")))
            }
            None if self.print.is_asked_for() || console::has_terminal() => {
                // A host ignores the folder that a request names.
                let cwd = if is_remote { "/".into() } else { self.locations.cwd(&env)? };
                let backend = self.session.backend(env.clone(), &self.locations)?;
                if self.print.is_asked_for() {
                    let remedy = "with -p, --resume needs an id; -c takes the latest session";
                    require_usage(self.resume != Some(None), remedy)?;
                    let resume = self.resume.flatten();
                    return print::run(backend, cwd, &self.session, self.print, resume).await;
                }
                let start = match self.resume {
                    Some(Some(id)) => console::Start::Session(id.into()),
                    Some(None) => console::Start::Pick,
                    None if self.print.goes_on => console::Start::Latest,
                    None => console::Start::New,
                };
                console::run(backend, (env, places), cwd, self.session, start).await
            }
            None if self.resume.is_some() || self.print.goes_on => {
                Err(usage("the console needs a terminal; without one, go on with -c -p TEXT"))
            }
            None => {
                Self::command().print_help()?;
                Ok(ExitCode::from(2))
            }
        }
    }
}

impl SessionOptions {
    /// These flags may stand before the subcommand too.
    fn or(self, before: Self) -> Self {
        Self {
            model: self.model.or(before.model),
            mode: self.mode.or(before.mode),
            permission_mode: self.permission_mode.or(before.permission_mode),
            mcp_project_trust: self.mcp_project_trust.or(before.mcp_project_trust),
            log_level: self.log_level.or(before.log_level),
            log_file: self.log_file.or(before.log_file),
        }
    }

    fn backend(&self, env: Env, locations: &coddy_admin::Locations) -> anyhow::Result<Backend> {
        let terms = Terms { mode: self.mode, ..Terms::default() };
        let Some(target) = &locations.remote else {
            return Ok(Backend::Local(self.start_engine(env, locations.overrides())?, terms));
        };
        // A host takes every prompt and answer as the operator's, `/trust yes` and `/land` too.
        coddy_admin_api::require_operator(&env).context("a chat on a host is the operator's")?;
        require_usage(
            self.mcp_project_trust.is_none(),
            "--mcp-project-trust does not go with --remote: set mcp.project_trust on the host",
        )?;
        let source = ConfigSource::new(env, locations.overrides())?;
        logging::start(&source, self.log_level, self.log_file.clone());
        let remote = locations.resolve_remote(target, &source)?;
        let (model, permission_mode) = (self.model.clone(), self.permission_mode);
        let workspace = Some(locations.cwd.clone().unwrap_or_else(|| ".".into()));
        Ok(Backend::Remote(remote, Terms { model, permission_mode, workspace, ..terms }))
    }

    /// A bad configuration does not fail here: each surface has its own way to show that.
    pub fn start_engine(&self, env: Env, places: Overrides) -> anyhow::Result<Arc<Engine>> {
        let overrides = Overrides {
            model: self.model.clone(),
            permission_mode: self.permission_mode,
            mcp_project_trust: self.mcp_project_trust,
            ..places
        };
        let source = Arc::new(ConfigSource::new(env, overrides)?);
        logging::start(&source, self.log_level, self.log_file.clone());
        let engine = coddy_engine::ops::new_engine(source);
        engine.connector.get_or_init(|| &crate::client::runners::OverAcp);
        Ok(engine)
    }
}
