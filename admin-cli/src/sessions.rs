//! `sessions list`, `show`, `tree`, `export` and `delete`.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use coddy_admin_api::{AdminClient, Omissions, Query, SessionDeleted, SessionDetails, SessionList};
use coddy_admin_api::{TaskRow, TaskStatus, Usage};
use coddy_config::text;
use serde::Serialize;
use serde_json::json;

use crate::exit::classify;
use crate::export::Format;
use crate::output::{Report, Span, Tone};
use crate::{Context, Failure};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List sessions, the latest first: those of every folder, or of --cwd
    List {
        /// Only those with this text in their title or id
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
        /// The sessions of subagents too
        #[arg(long)]
        children: bool,
        /// At most N sessions
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// Skip the latest N
        #[arg(long, value_name = "N", default_value_t = 0)]
        offset: usize,
    },
    /// Show where a session ran, with which model, and what it used
    Show(Target),
    /// Draw the subagents that a session spawned, with state, tokens, cost and duration
    Tree(Target),
    /// Write a session's conversation as a document
    Export(Export),
    /// Stop a session and delete it, with its children and tasks
    Delete(Target),
}

#[derive(Debug, clap::Args)]
pub struct Target {
    /// The id of a chat or of a child
    id: String,
}

#[derive(Debug, clap::Args)]
pub struct Export {
    #[command(flatten)]
    session: Target,
    /// [default: by the name of --out, else md]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// A new file to write, in place of stdout
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Leave out tool calls and their results
    #[arg(long)]
    no_tools: bool,
    /// Leave out the model's reasoning
    #[arg(long)]
    no_thinking: bool,
}

#[derive(Serialize)]
struct Tree {
    session: SessionDetails,
    runs: Vec<TaskRow>,
}

impl Command {
    pub(crate) async fn run(self, context: &Context, report: &mut Report) -> anyhow::Result<()> {
        let admin = &context.admin;
        match self {
            Self::List { search, children, limit, offset } => {
                let cwd = context.cwd.clone();
                let query = Query { cwd, text: search, children, jobs: false, offset, limit };
                report.show(&admin.list_sessions(query).await?, show_list)
            }
            Self::Show(Target { id }) => report.show(&admin.show_session(id).await?, show_details),
            Self::Tree(Target { id }) => {
                let mut runs = admin.list_tasks(id.clone(), Some(true)).await?.tasks;
                runs.retain(|row| row.task.agent.is_some());
                report.show(&Tree { session: admin.show_session(id).await?, runs }, show_tree)
            }
            Self::Export(export) => export.run(context, report).await,
            Self::Delete(Target { id }) => {
                report.show(&delete(context, id).await?, |done, report| {
                    report.line(format!("Deleted {}, with its children and tasks.", done.id));
                    report.warn_each(&done.warnings);
                })
            }
        }
    }
}

impl Export {
    async fn run(self, context: &Context, report: &mut Report) -> anyhow::Result<()> {
        let omit = Omissions { tools: self.no_tools, thinking: self.no_thinking };
        let conversation = context.admin.export_session(self.session.id, omit).await?;
        let format = self.format.or_else(|| Format::of_file(self.out.as_ref()?));
        let document = format.unwrap_or_default().render(&conversation)?;
        let Some(out) = self.out else {
            return report.show(&conversation, |_, report| report.document(&document));
        };
        write_new(&out, &document)?;
        report.show(&json!({"path": out.to_string_lossy()}), |_, report| {
            report.line(format!("Wrote {}", out.display()))
        })
    }
}

/// Only the process that runs a session can stop it, so a busy one is left to this home's host.
async fn delete(context: &Context, id: String) -> anyhow::Result<SessionDeleted> {
    let outcome = context.admin.delete_session(id.clone()).await.map_err(anyhow::Error::from);
    if outcome.as_ref().is_err_and(|error| classify(error).0 == Failure::Conflict)
        && let Some(host) = context.local_host()
        // The host may keep its sessions in another folder.
        && let Ok(theirs) = host.show_session(id.clone()).await
        && theirs.path == context.admin.show_session(id.clone()).await?.path
        && let Ok(deleted) = host.delete_session(id).await
    {
        return Ok(deleted);
    }
    outcome
}

/// An export is as private as the session that it comes from.
fn write_new(path: &Path, content: &str) -> anyhow::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create_new(true).open(path);
    match file.and_then(|mut file| file.write_all(content.as_bytes())) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            let problem = format!("{} exists; remove it, or name another file", path.display());
            Err(Failure::Conflict.because(problem).into())
        }
        written => written.with_context(|| format!("cannot write {}", path.display())),
    }
}

fn show_list(list: &SessionList, report: &mut Report) {
    report.fields(["SESSION_ID", "UPDATED_AT", "CWD", "TITLE"]);
    for row in &list.sessions {
        let updated = row.updated_at.map(|time| format!("{time:.0}")).unwrap_or_default();
        report.fields([row.id.as_str(), &updated, &row.cwd.to_string_lossy(), &row.title]);
    }
    let count = list.sessions.len();
    report.line(match &list.next_cursor {
        Some(offset) => format!("({count} shown; --offset {offset} gives more)"),
        None => format!("(total {count})"),
    });
    list.warnings.iter().for_each(|warning| report.warn(warning));
}

fn show_details(session: &SessionDetails, report: &mut Report) {
    if session.is_damaged {
        report.warn("the last turn is damaged, and is counted only up to there");
    }
    let SessionDetails { row, prompts, replies, tool_calls, .. } = session;
    let parentage = row.subagent.as_ref();
    let facts = [
        ("id", Some(row.id.to_string())),
        ("title", Some(row.title.clone())),
        ("subagent", parentage.map(|run| format!("{} of {}", run.name, run.parent_session_id))),
        ("cwd", Some(row.cwd.display().to_string())),
        ("mode", Some(session.mode.to_string())),
        ("model", session.model.clone()),
        ("created", session.created_at.map(|time| format!("{time:.0}"))),
        ("updated", row.updated_at.map(|time| format!("{time:.0}"))),
        ("prompts", Some(prompts.to_string())),
        ("replies", Some(replies.to_string())),
        ("tool calls", Some(tool_calls.to_string())),
        ("usage", Some(session.usage.to_string())),
        ("folder", Some(session.path.display().to_string())),
    ];
    for (name, value) in facts {
        value.into_iter().for_each(|value| report.line(format!("{name}: {value}")));
    }
}

fn show_tree(Tree { session, runs }: &Tree, report: &mut Report) {
    let row = |name: String, state: Span, usage: Usage, duration: &str, title: &str| -> [Span; 6] {
        let cost = usage.cost.map_or("-".into(), |cost| format!("${cost:.4}"));
        let tokens = text::count(usage.total_tokens());
        [name.into(), state, tokens.into(), cost.into(), duration.into(), title.into()]
    };
    let root = row(session.row.id.to_string(), "-".into(), session.usage, "-", &session.row.title);
    let below = runs.iter().enumerate().filter_map(|(n, TaskRow { depth, task })| {
        let run = task.agent.as_ref()?;
        let name = format!("{}{}", branch(*depth, &runs[n + 1..]), run.session_id);
        let is_timed = task.finished_at.is_some() || task.status == TaskStatus::Running;
        let duration = if is_timed { text::duration(task.elapsed()) } else { "-".into() };
        let tone = match task.status {
            TaskStatus::Succeeded => Tone::Good,
            TaskStatus::Queued
            | TaskStatus::Running
            | TaskStatus::Stopped
            | TaskStatus::NeedsInput => Tone::Notice,
            TaskStatus::Failed | TaskStatus::TimedOut | TaskStatus::Orphaned => Tone::Bad,
        };
        let title = format!("{} {}", task.id, task.label);
        Some(row(name, tone.of(task.status.to_string()), run.usage, &duration, &title))
    });
    let header = ["SESSION", "STATE", "TOKENS", "COST", "DURATION", "TASK"];
    report.table(header, [root].into_iter().chain(below));
}

/// The lines to the left of a row. One goes on for each level that has a later row.
fn branch(depth: usize, later: &[TaskRow]) -> String {
    let goes_on = |level| later.iter().map(|row| row.depth).find(|&d| d <= level) == Some(level);
    let trunks = (0..depth).map(|level| if goes_on(level) { "│  " } else { "   " });
    trunks.chain([if goes_on(depth) { "├─ " } else { "└─ " }]).collect()
}
