//! `coddy run`: one workflow, with its result on stdout and everything else on stderr.

mod person;
mod progress;

use std::cell::Cell;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;

use agent_client_protocol_schema::v1::*;
use anyhow::{Context, bail};
use coddy_admin::{Report, usage};
use coddy_admin_api::{ScriptFile, WorkflowOrder, WorkflowRun, WorkflowRuns};
use coddy_catalog::{Workflow, is_valid_name};
use coddy_config::text::without_bom;
use coddy_store::{Choice, PermissionRequest, TaskStatus};
use serde::de::IgnoredAny;
use serde_json::Value;

use self::progress::Progress;
use super::{Backend, Client, Decision, Screen, flags_as_requests, text_of, unattended};
use crate::acp::Extras;
use crate::acp::extensions::{OfRuns, ToRunWorkflow, WorkflowEnd};
use crate::acp::wire::Peer;
use crate::cli::SessionOptions;
use crate::signals::stop_requested;

const CANCELLED: u8 = 130;
const STOPPED: &str = "the user has stopped the workflow";

#[derive(clap::Args)]
#[group(id = "run")]
pub struct Options {
    /// A name that `coddy workflows list` shows, or a script's path
    #[arg(value_name = "NAME|FILE", required_unless_present = "resume")]
    workflow: Option<String>,
    /// What the script gets as `args`
    #[arg(long, value_name = "JSON", value_parser = json_text, allow_hyphen_values = true)]
    args: Option<String>,
    /// The most output tokens that its agents may use together
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u64).range(1..))]
    budget: Option<u64>,
    /// Go on with a run; without an id, the latest of this folder
    #[arg(long, value_name = "ID")]
    resume: Option<Option<String>>,
    /// Let a command that was cut off run again without asking
    #[arg(long, requires = "resume")]
    rerun_commands: bool,
}

fn json_text(text: &str) -> Result<String, String> {
    let text = without_bom(text);
    let remedy =
        r#"quote it for the shell, as in --args '{"files": "src/*.rs"}' or --args '"some text"'"#;
    serde_json::from_str::<IgnoredAny>(text)
        .map(|_| text.to_owned())
        .map_err(|error| format!("it is not JSON ({error}); {remedy}"))
}

pub async fn run(
    backend: Backend,
    cwd: PathBuf,
    flags: &SessionOptions,
    options: Options,
    mut stdout: Report,
) -> anyhow::Result<ExitCode> {
    let mut order =
        WorkflowOrder { args: options.args.clone(), budget: options.budget, ..Default::default() };
    match options.workflow.clone() {
        Some(name) if is_valid_name(&name) => order.name = Some(name),
        Some(path) => order.file = Some(read_script(path.as_ref())?),
        None => {}
    }
    crate::logging::leave_out_notices();
    let is_remote = matches!(backend, Backend::Remote(..));
    let watcher = Watcher {
        progress: Progress::new(),
        has_person: person::is_there(),
        reruns_commands: options.rerun_commands,
        brake: None,
    };
    let mut client = Client::start(backend, watcher).await?;
    let end = drive(&mut client, &cwd, flags, options.resume, order).await;
    let Client { screen: Watcher { mut progress, .. }, connection } = client;
    connection.leave().await;

    progress.finish();
    let status = end.as_ref().ok().map(|end| end.task.status);
    if let Ok(WorkflowEnd { task, isolated, .. }) = &end {
        let chat = SessionId::new(task.session_id.to_string());
        let tasks = Vec::from_iter([task].into_iter().chain(isolated).cloned());
        for remark in unattended::about_unlanded(&tasks, &chat, is_remote) {
            progress.remark(&remark);
        }
    }
    if status != Some(TaskStatus::Succeeded)
        && let Some(id) = progress.run_id()
    {
        let host = if is_remote { ", with the same --remote" } else { "" };
        progress.remark(&format!(
            "what has finished is kept; go on with `coddy run --resume {id}`{host}"
        ));
    }
    let WorkflowEnd { task, result, .. } = end?;
    match task.status {
        TaskStatus::Succeeded => {
            stdout.show(&result, |_, _| {})?;
            stdout.flush()?;
            Ok(ExitCode::SUCCESS)
        }
        TaskStatus::Stopped => Ok(ExitCode::from(CANCELLED)),
        status => bail!(task.error.unwrap_or_else(|| format!("the workflow ended as {status}"))),
    }
}

fn read_script(path: &Path) -> anyhow::Result<ScriptFile> {
    let unreadable = |why| usage(&format!("cannot run {}: {why}", path.display()));
    let path = std::path::absolute(path)?;
    let script = Workflow::read_file(&path).map_err(unreadable)?;
    Ok(ScriptFile { path: path.to_string_lossy().into(), source: script.source })
}

async fn drive(
    client: &mut Client<Watcher>,
    cwd: &Path,
    flags: &SessionOptions,
    resume: Option<Option<String>>,
    mut order: WorkflowOrder,
) -> anyhow::Result<WorkflowEnd> {
    let session = match resume {
        Some(id) => reopen(client, OfRuns { cwd: cwd.into(), id }, flags, &mut order).await?,
        None => client.new_session(cwd).await?,
    };
    let (peer, session_id) = (client.connection.peer.clone(), session.to_string());
    let brake = Rc::new(Brake { peer, session, is_pulled: Cell::new(false) });
    client.screen.brake = Some(brake.clone());
    let stop = stop_requested();
    let mut ending = pin!(client.call("_coddy/workflows/run", ToRunWorkflow { session_id, order }));
    tokio::select! {
        biased;
        end = &mut ending => return end,
        () = stop => brake.pull(),
    }
    tokio::select! {
        end = ending => end,
        () = stop_requested() => bail!("stopped before the workflow had wound down"),
    }
}

/// Opens the chat of an earlier run, and makes `order` go on with that run.
async fn reopen(
    client: &mut Client<Watcher>,
    which: OfRuns,
    flags: &SessionOptions,
    order: &mut WorkflowOrder,
) -> anyhow::Result<SessionId> {
    let runs: WorkflowRuns = client.call("_coddy/workflows/runs", which).await?;
    let none = "this workspace has no workflow run to resume";
    let WorkflowRun { id, cwd, file, task, .. } = runs.items.into_iter().next().context(none)?;
    if let Some(path) = file.filter(|_| order.name.is_none() && order.file.is_none()) {
        if Path::new(&path).exists() {
            order.file = Some(read_script(path.as_ref())?);
        } else {
            client
                .screen
                .progress
                .remark(&format!("{path} is not here, so the script runs as it was"));
        }
    }
    order.resume = Some(id);
    let session = SessionId::new(task.session_id.to_string());
    let _: IgnoredAny =
        client.call("session/resume", ResumeSessionRequest::new(session.clone(), cwd)).await?;
    for request in flags_as_requests(flags, &session) {
        let _: IgnoredAny = client.call("session/set_config_option", request).await?;
    }
    Ok(session)
}

/// Stops the run. It is pulled before an open prompt is refused, so no agent acts on that refusal.
struct Brake {
    peer: Arc<Peer>,
    session: SessionId,
    is_pulled: Cell<bool>,
}

impl Brake {
    fn pull(&self) {
        self.is_pulled.set(true);
        self.peer.notify("session/cancel", CancelNotification::new(self.session.clone()));
    }
}

struct Watcher {
    progress: Progress,
    has_person: bool,
    reruns_commands: bool,
    /// From when the run is ordered.
    brake: Option<Rc<Brake>>,
}

impl Watcher {
    /// `asking` gives `None` if the person would rather stop the run.
    async fn consult<T>(&mut self, asking: impl Future<Output = Option<T>>) -> Result<T, String> {
        let brake = self.brake.as_ref().filter(|brake| !brake.is_pulled.get()).ok_or(STOPPED)?;
        self.progress.make_way();
        let answer = asking.await;
        if answer.is_none() {
            brake.pull();
        }
        answer.ok_or_else(|| STOPPED.into())
    }
}

impl Screen for Watcher {
    const FILLS_FORMS: bool = true;

    fn show(&mut self, update: SessionUpdate) -> io::Result<()> {
        match update {
            SessionUpdate::ToolCallUpdate(update) => {
                if let Some(task) = Extras::of(&update.meta).task {
                    self.progress.follow(&task);
                }
            }
            SessionUpdate::AgentMessageChunk(chunk) if Extras::of(&chunk.meta).notice.is_some() => {
                self.progress.remark(text_of(&chunk));
            }
            _ => {}
        }
        Ok(())
    }

    async fn decide(&mut self, request: RequestPermissionRequest) -> Decision {
        let reason = Extras::of(&request.tool_call.meta).reason;
        let is_cut_off = reason.as_deref() == Some(PermissionRequest::CUT_OFF);
        if is_cut_off && self.reruns_commands {
            return Ok(Choice::Allow.id().into());
        }
        if self.has_person {
            return self.consult(person::decide(&request)).await;
        }
        self.progress.remark(&unattended::refusal(&request));
        Err("nobody can approve it, since coddy is running unattended (coddy run)".into())
    }

    async fn fill_in(&mut self, form: Value) -> Result<Value, String> {
        if self.has_person {
            return self.consult(person::fill_in(&form)).await;
        }
        // The run ends on this, with an error that has the question and the remedy.
        Err("nobody can answer, since coddy is running unattended (coddy run)".into())
    }
}
