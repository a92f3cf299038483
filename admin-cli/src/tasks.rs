//! `tasks list`, `output`, `follow`, `stop`, `diff`, `land`, `discard`, `undo` and `redo`.

use coddy_admin_api::{
    AdminClient, Failure, LandRequest, LiveClient, TaskId, TaskList, TaskOutput, TaskPath, TaskRow,
};

use crate::Context;
use crate::output::Report;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show the commands and subagents that a session and its children started
    List {
        /// The id that `sessions list` shows
        session: String,
        /// Every agent of a workflow, and not only the running, first failed and latest ones
        #[arg(long)]
        all: bool,
    },
    /// Print the end of a task's log
    Output {
        #[command(flatten)]
        target: Target,
        /// Only the last N lines
        #[arg(long, value_name = "N")]
        tail: Option<usize>,
    },
    /// Print a task's log from its start, until the task ends
    Follow(Target),
    /// Stop a task that runs on a host, and wait for its end
    Stop(Target),
    /// Show a subagent's file edits as a unified diff
    Diff {
        /// The session that started the task
        session: String,
        /// Such as bg_3, or bg_3/bg_7 for an agent of the workflow bg_3
        task: TaskPath,
    },
    /// Merge the work of isolated subagents into the session's files, uncommitted
    Land {
        /// The chat that started the subagents
        session: String,
        /// Such as bg_3. Without any, or with `all`, every one that succeeded and has not landed
        #[arg(value_name = "TASK")]
        tasks: Vec<String>,
        /// A command that has to pass on the merged files. A subagent that breaks it is left out
        #[arg(long, value_name = "COMMAND")]
        check: Option<String>,
        /// Also land changes to guarded paths, such as agent configuration
        #[arg(long)]
        allow_guarded: bool,
    },
    /// Delete the work of isolated subagents, with their copies and branches
    Discard {
        /// The session that started the subagents
        session: String,
        /// Such as bg_3, or `all`
        #[arg(value_name = "TASK", required = true)]
        tasks: Vec<String>,
    },
    /// Take a subagent's file edits back, unless later changes conflict with them
    Undo(Change),
    /// Restore the file edits that `undo` took back
    Redo(Change),
}

#[derive(Debug, clap::Args)]
pub struct Change {
    /// The session that started the task
    session: String,
    /// Such as bg_3. Without it, the latest landing or the latest turn's sandboxed commands
    task: Option<TaskPath>,
}

#[derive(Debug, clap::Args)]
pub struct Target {
    /// The session that started the task
    session: String,
    /// The id that `tasks list` shows, such as bg_3
    task: TaskId,
}

impl Command {
    pub(crate) async fn run(self, context: &Context, report: &mut Report) -> anyhow::Result<()> {
        let admin = &context.admin;
        match self {
            Self::List { session, all } => {
                let list = admin.list_tasks(session.clone(), Some(all)).await?;
                report.show(&list, |list, report| show_list(list, &session, report))
            }
            Self::Output { target: Target { session, task }, tail } => {
                let log = admin.task_output(session, task, tail).await?;
                report.show(&log, |log, report| report.document(&log.output))
            }
            Self::Diff { session, task } => {
                let diff = admin.task_diff(session, task).await?;
                report.show(&diff, |diff, report| report.document(&diff.patch))
            }
            Self::Land { session, tasks, check, allow_guarded } => {
                let request = LandRequest { tasks: named(&tasks)?, check, allow_guarded };
                let landed = admin.land_tasks(session, request).await?;
                report.failure = (!landed.left_out.is_empty()).then_some(Failure::Conflict);
                report.show(&landed, |it, report| it.text().lines().for_each(|it| report.line(it)))
            }
            Self::Discard { session, tasks } => {
                let discarded = admin.discard_tasks(session, named(&tasks)?).await?;
                report.show(&discarded, |discarded, report| report.line(discarded.text()))
            }
            Self::Undo(Change { session, task }) => {
                report.show(&admin.undo_task(session, task).await?, |undone, report| {
                    undone.files.iter().for_each(|file| report.line(file.to_string_lossy()));
                    for file in &undone.kept {
                        report.line(format!("{} stays: it may be a last copy", file.display()));
                    }
                    report.line(match undone.already_undone {
                        true => "(already taken back; `tasks redo` restores it)".into(),
                        false => format!("(taken back: {})", undone.files.len()),
                    });
                })
            }
            Self::Redo(Change { session, task }) => {
                report.show(&admin.redo_task(session, task).await?, |redone, report| {
                    redone.files.iter().for_each(|file| report.line(file.to_string_lossy()));
                    report.line(format!("(restored: {})", redone.files.len()));
                })
            }
            Self::Follow(target) => follow(target, context, report).await,
            Self::Stop(Target { session, task }) => {
                let task = admin.stop_task(session, task).await?;
                report.show(&task, |task, report| report.line(task.line()))
            }
        }
    }
}

fn named(tasks: &[String]) -> Result<Vec<TaskPath>, coddy_admin_api::AdminError> {
    coddy_admin_api::tasks_named(&tasks.join(" ")).map_err(|why| Failure::Usage.because(why))
}

/// The JSON document has to wait for the end.
async fn follow(target: Target, context: &Context, report: &mut Report) -> anyhow::Result<()> {
    let (mut offset, mut output) = (0, String::new());
    loop {
        let piece = context.admin.follow_task(target.session.clone(), target.task, offset).await?;
        if report.is_json() {
            output += &piece.output;
        } else {
            report.stream(&piece.output)?;
        }
        match piece.next {
            Some(next) => offset = next,
            None => {
                let whole = TaskOutput { task: piece.task, output, report: None };
                return report.show(&whole, |_, _| {});
            }
        }
    }
}

fn show_list(list: &TaskList, session: &str, report: &mut Report) {
    // Each session counts its own tasks, so those of a child need its id.
    let line = |TaskRow { depth, task }: &TaskRow| match depth {
        0 => task.line(),
        _ => format!("{} {}", task.session_id, task.line()),
    };
    coddy_admin_api::task_lines(list, session, line).into_iter().for_each(|line| report.line(line));
    report.line(format!("(total {})", list.tasks.len() + list.omitted));
}
