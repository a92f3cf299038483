//! The `run_command` tool.

use std::path::{Path, PathBuf};
use std::time::Duration;

use coddy_catalog::Tool;
use coddy_config::text::{clip, duration, one_line};
use coddy_store::{Card, Outcome, TaskKind, TaskRecord};
use coddy_tools::shell::Process;
use coddy_tools::{Capture, Context, lenient, parse_arguments};
use serde::Deserialize;

use super::live_output::LiveOutput;
use super::{Action, Call};
use crate::permission::Need;
use crate::session::tasks::command::{LEFTOVERS, STOP_GRACE, adopt, failed_stages, follow};
use crate::session::tasks::{self, Claim, MAX_LABEL_CHARS, Slot};
use crate::turn::Turn;

const FOREGROUND_SECONDS: u64 = 30;

#[derive(Deserialize)]
pub(super) struct Command {
    #[serde(rename = "command")]
    line: String,
    #[serde(default, rename = "cwd")]
    written_cwd: Option<PathBuf>,
    #[serde(skip)]
    cwd: PathBuf,
    #[serde(default, deserialize_with = "lenient::positive")]
    timeout_seconds: Option<u64>,
    #[serde(default, deserialize_with = "lenient::positive")]
    expected_seconds: Option<u64>,
    #[serde(default, deserialize_with = "lenient::flag")]
    background: Option<bool>,
    #[serde(default, deserialize_with = "lenient::flag")]
    notify_on_finish: Option<bool>,
}

impl Command {
    pub fn prepare(arguments: &str, turn: &Turn) -> Result<Self, String> {
        let mut command: Self = parse_arguments(Tool::RunCommand.name(), arguments)?;
        if command.line.trim().is_empty() {
            return Err("run_command needs a command".into());
        }
        if command.background == Some(true) {
            turn.check_background()?;
        }
        let cwd = command.written_cwd.as_deref().unwrap_or(Path::new("."));
        command.cwd = turn
            .session
            .workspace()
            .resolve(cwd)
            .map_err(|e| format!("cwd {}: {e}", cwd.display()))?;
        Ok(command)
    }

    async fn run_in_foreground(
        self,
        turn: &Turn,
        call_id: &str,
        context: &Context,
    ) -> Result<Outcome, String> {
        let (config, pool) = (&turn.config, &turn.config.tools.background);
        // Where a command cannot go on in the background, it is not cut off so soon.
        let may_adopt = turn.check_background();
        let default =
            if may_adopt.is_ok() { FOREGROUND_SECONDS } else { pool.default_timeout_seconds };
        let limit = tasks::time_limit(self.timeout_seconds, None, default, config);
        let record = self.record(turn, call_id, pool.max_timeout_seconds);
        let mut process = self.start(context)?;
        let mut output = Capture::new(config.tools.output_limits.run_command, context);
        let followed = async {
            if !turn.session.clients().shows_output() {
                return follow(&mut process, |bytes| output.push(bytes)).await;
            }
            let mut live = LiveOutput::new(&turn.session.feed, call_id, &config.secrets);
            live.follow(&mut process, &mut output).await
        };
        let failure = tokio::select! {
            exit = followed => {
                exit.map_or_else(Some, |exit| (!exit.success()).then(|| exit.to_string()))
            }
            () = turn.cancel.cancelled() => Some("cancelled".into()),
            () = tokio::time::sleep(limit) => match may_adopt.and_then(|()| claim(turn)) {
                Ok(slot) => return hand_over(turn, (process, output.finish()), record, slot, limit),
                Err(why) => Some(format!(
                    "stopped after {}; raise timeout_seconds if it needs longer ({why})",
                    duration(limit)
                )),
            },
        };
        process.stop(STOP_GRACE).await;
        let mut output = output.finish();
        if process.has_leftovers() {
            output = noted(&output, LEFTOVERS);
        }
        let stages = failed_stages(&mut process, &config.secrets);
        let mut exit = failure.clone().unwrap_or_else(|| "exit code 0".into());
        exit.extend(stages.iter().map(|stages| format!("; {stages}")));
        let outcome = match (failure, stages) {
            (None, None) if output.is_empty() => Outcome::success("[no output]"),
            (None, None) => Outcome::success(output),
            (None, Some(_)) => Outcome::success(noted(&output, &format!("[{exit}]"))),
            (Some(_), _) => Outcome::failure(noted(&output, &format!("[{exit}]"))),
        };
        Ok(Outcome { exit: Some(exit), ..outcome })
    }

    fn start(&self, context: &Context) -> Result<Process, String> {
        Process::start(&self.line, &self.cwd, context.sandbox.as_deref(), &context.config)
            .map_err(|error| format!("cannot run a command in {}: {error}", self.cwd.display()))
    }

    fn record(&self, turn: &Turn, call_id: &str, timeout_seconds: u64) -> TaskRecord {
        let line = turn.config.secrets.redact(&self.line).into_owned();
        let label = clip(&one_line(&line), MAX_LABEL_CHARS).into_owned();
        TaskRecord {
            command: Some(line),
            cwd: Some(self.cwd.clone()),
            tool_call_id: Some(call_id.to_owned()),
            expected_seconds: self.expected_seconds,
            notify_on_finish: turn.notifies(self.notify_on_finish),
            timeout_seconds,
            ..TaskRecord::new(turn.session.id().clone(), TaskKind::Command, label)
        }
    }
}

#[async_trait::async_trait]
impl Action for Command {
    fn card(&self) -> Card {
        Card { tool: Tool::RunCommand.name().into(), subject: self.line.clone(), location: None }
    }

    fn need(&self) -> Need<'_> {
        Need::Command { line: &self.line, cwd: &self.cwd }
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        let Call { turn, id: call_id, context, .. } = call;
        if self.background != Some(true) {
            return self.run_in_foreground(turn, call_id, context).await;
        }
        let (slot, config) = (claim(turn)?, &turn.config);
        let default = config.tools.background.default_timeout_seconds;
        let limit = tasks::time_limit(self.timeout_seconds, self.expected_seconds, default, config);
        let record = self.record(turn, call_id, limit.as_secs());
        let task = adopt(&turn.session, (self.start(context)?, ""), record, slot, config)
            .map_err(|e| e.to_string())?;
        Ok(Outcome::success(format!(
            "Started background task {}.\n{}",
            task.id,
            tasks::what_happens_next(&task)
        )))
    }
}

fn claim(turn: &Turn) -> Result<Slot, String> {
    turn.session.engine.slots.claim(Claim::for_command(turn.session.id(), &turn.config)).now()
}

fn hand_over(
    turn: &Turn,
    (process, output): (Process, String),
    record: TaskRecord,
    slot: Slot,
    waited: Duration,
) -> Result<Outcome, String> {
    let task = adopt(&turn.session, (process, &output), record, slot, &turn.config)
        .map_err(|e| e.to_string())?;
    let (waited, next) = (duration(waited), tasks::what_happens_next(&task));
    let note = format!(
        "Still running after {waited}, so it goes on as background task {}.\n{next}",
        task.id
    );
    Ok(Outcome::success(noted(&output, &note)))
}

fn noted(output: &str, note: &str) -> String {
    if output.is_empty() { note.to_owned() } else { format!("{}\n{note}", output.trim_end()) }
}
