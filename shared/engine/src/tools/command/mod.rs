//! The `run_command` tool.

mod live_output;

use std::path::{Path, PathBuf};
use std::time::Duration;

use coddy_config::text::{clip, duration, one_line};
use coddy_store::{Card, Outcome, TaskKind, TaskRecord};
use coddy_tools::shell::Process;
use coddy_tools::{Capture, Room, lenient};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

pub(crate) use self::live_output::LiveOutput;
use super::{BuiltIn, Named, Prepared};
use crate::permission::Need;
use crate::session::tasks::command::{
    LEFTOVERS, STOP_GRACE, adopt, failed_stages, follow, seconds_allowed,
};
use crate::session::tasks::{self, Claim, MAX_LABEL_CHARS, Slot};
use crate::turn::{Action, Call, Needs, Seat, Turn};

const FOREGROUND_SECONDS: u64 = 30;

/// Run a command in a new shell, without input: cd and export do not last. One that outlasts its
/// timeout goes on in the background. Long output is cut to failures and the end, and saved.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("unlisted" = ["needs"]))]
pub(super) struct RunCommand {
    #[serde(rename = "command")]
    #[schemars(extend("aliases" = ["cmd"]))]
    line: String,
    #[serde(default, rename = "cwd")]
    #[schemars(extend("aliases" = ["workdir", "working_dir", "working_directory", "directory", "dir_path"]))]
    written_cwd: Option<PathBuf>,
    #[serde(skip)]
    cwd: PathBuf,
    /// Default 30, or none with background
    #[serde(default, deserialize_with = "lenient::positive")]
    timeout_seconds: Option<u64>,
    /// Return at once, with a task id. For servers
    #[serde(default, deserialize_with = "lenient::flag")]
    #[schemars(extend("aliases" = ["run_in_background", "is_background"]))]
    background: Option<bool>,
    #[serde(default, deserialize_with = "lenient::positive")]
    expected_seconds: Option<u64>,
    /// false: do not wake me
    #[serde(default, deserialize_with = "lenient::flag")]
    notify_on_finish: Option<bool>,
    // Listed only for a session that has a sandbox.
    #[serde(default, deserialize_with = "Needs::read")]
    #[schemars(with = "Option<String>")]
    needs: Option<Needs>,
    #[serde(skip)]
    seat: Seat,
    #[serde(skip)]
    is_for_script: bool,
}

impl BuiltIn for RunCommand {
    fn prepare(mut self, call: &Call<'_>) -> Prepared {
        if self.line.trim().is_empty() {
            return Err("run_command needs a command".into());
        }
        if self.background == Some(true) {
            call.turn.check_background()?;
        }
        if self.needs == Some(Needs::Host) && call.context.sandbox.is_some() {
            return Err("an isolated subagent cannot leave its sandbox; say in your report what \
                        has to be run on the host"
                .into());
        }
        let cwd = self.written_cwd.as_deref().unwrap_or(Path::new("."));
        let resolved = call.turn.session.workspace().resolve(cwd);
        self.cwd = resolved.map_err(|error| format!("cwd {}: {error}", cwd.display()))?;
        Ok(Box::new(self))
    }
}

impl RunCommand {
    async fn run_in_foreground(mut self, call: &Call<'_>) -> Result<Outcome, String> {
        let Call { turn, id: call_id, context, .. } = call;
        let (config, pool) = (&turn.config, &turn.config.tools.background);
        // Where a command cannot go on in the background, it is not cut off so soon.
        let may_adopt = match self.is_for_script {
            true => Err("a script's command never goes on in the background".into()),
            false => turn.check_background(),
        };
        let default =
            if may_adopt.is_ok() { FOREGROUND_SECONDS } else { pool.default_timeout_seconds };
        let limit = tasks::time_limit(self.timeout_seconds, None, default, config);
        let record = self.record(turn, call_id, None);
        let mut process = self.start(turn).await?;
        let room = Room::for_log(config.tools.output_limits.run_command, context);
        let kept = if self.is_for_script { Room::FOR_SCRIPT } else { room };
        let (mut output, mut code) = (Capture::in_room(kept, context), None);
        let followed = async {
            if !turn.session.clients.shows_output() {
                return follow(&mut process, |bytes| output.push(bytes)).await;
            }
            let mut live = LiveOutput::new(&turn.session.feed, call_id, &config.secrets);
            live.follow(&mut process, |bytes| output.push(bytes)).await
        };
        let failure = tokio::select! {
            exit = followed => {
                code = exit.as_ref().ok().and_then(|exit| exit.code);
                exit.map_or_else(Some, |exit| (!exit.success()).then(|| exit.to_string()))
            }
            () = turn.cancel.cancelled() => Some("cancelled".into()),
            () = tokio::time::sleep(limit) => match may_adopt.and_then(|()| claim(turn)) {
                Ok(slot) => {
                    let running = (process, output, self.seat);
                    return hand_over(turn, running, record, slot, limit);
                }
                Err(why) => Some(format!(
                    "stopped after {}; raise timeout_seconds if it needs longer ({why})",
                    duration(limit)
                )),
            },
        };
        process.stop(STOP_GRACE).await;
        let is_cut = output.is_cut();
        let (mut output, mut value) = (output.finish(), None);
        if self.is_for_script {
            let whole = match failure.as_ref().filter(|_| code.is_none()) {
                Some(failure) => noted(&output, &format!("[{failure}]")),
                None => output.clone(),
            };
            let mut result = json!({"ok": failure.is_none(), "code": code, "output": whole});
            if is_cut {
                result["truncated"] = true.into();
            }
            // One that was cut off has no result.
            value = (code.is_some() || !turn.cancel.is_cancelled()).then(|| Box::new(result));
            output = call.cut(&output, room);
        }
        if process.has_leftovers() {
            output = noted(&output, LEFTOVERS);
        }
        let stages = failed_stages(&mut process, &config.secrets);
        let mut exit = failure.clone().unwrap_or_else(|| "exit code 0".into());
        exit.extend(stages.iter().map(|stages| format!("; {stages}")));
        if let Some(hint) =
            self.seat.hint(&output).filter(|_| failure.is_some() || stages.is_some())
        {
            output = noted(&output, hint);
        }
        self.seat.leave(turn).await;
        let outcome = match (failure, stages) {
            (None, None) if output.is_empty() => Outcome::success("[no output]"),
            (None, None) => Outcome::success(output),
            (None, Some(_)) => Outcome::success(noted(&output, &format!("[{exit}]"))),
            (Some(_), _) => Outcome::failure(noted(&output, &format!("[{exit}]"))),
        };
        Ok(Outcome { exit: Some(exit), value, ..outcome })
    }

    async fn start(&mut self, turn: &Turn) -> Result<Process, String> {
        self.seat.watch(&self.line, &self.cwd, turn).await;
        self.seat.confirm(turn).await?;
        Process::start(&self.line, &self.cwd, self.seat.within.as_ref(), &turn.config)
            .map_err(|error| format!("cannot run a command in {}: {error}", self.cwd.display()))
    }

    fn record(&self, turn: &Turn, call_id: &str, given_seconds: Option<u64>) -> TaskRecord {
        let line = turn.config.secrets.redact(&self.line).into_owned();
        let label = clip(&one_line(&line), MAX_LABEL_CHARS).into_owned();
        TaskRecord {
            command: Some(line),
            cwd: Some(self.cwd.clone()),
            tool_call_id: Some(call_id.to_owned()),
            expected_seconds: self.expected_seconds,
            notify_on_finish: turn.notifies(self.notify_on_finish),
            timeout_seconds: seconds_allowed(given_seconds, &turn.session, &turn.config),
            ..TaskRecord::new(turn.session.id().clone(), TaskKind::Command, label)
        }
    }
}

#[async_trait::async_trait]
impl Action for RunCommand {
    fn card(&self) -> Card {
        Self::card_about(&self.line)
    }

    async fn arrange(&mut self, call: &Call<'_>) {
        self.seat = Seat::take(self.needs, call.turn).await;
    }

    fn need(&self) -> Need<'_> {
        Need::Command { line: &self.line, cwd: &self.cwd, reach: self.seat.reach() }
    }

    async fn run(mut self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        let Call { turn, id: call_id, .. } = call;
        if self.background != Some(true) {
            return self.run_in_foreground(call).await;
        }
        let (slot, config) = (claim(turn)?, &turn.config);
        let record = self.record(turn, call_id, self.timeout_seconds);
        let task = adopt(&turn.session, (self.start(turn).await?, ""), record, slot, config)?;
        self.seat.keep_for(task.id, turn);
        Ok(Outcome::success(format!(
            "Started background task {}.\n{}",
            task.id,
            tasks::what_happens_next(&task)
        )))
    }

    async fn run_for_script(mut self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        self.is_for_script = true;
        self.run_in_foreground(call).await
    }
}

fn claim(turn: &Turn) -> Result<Slot, String> {
    let claim = Claim::for_command(turn.session.id(), &turn.config);
    let cap = claim.session_cap;
    turn.session.engine.command_slots.claim(claim).now().map_err(|_| {
        format!(
            "this session already runs {cap} commands in the background, which is the limit \
             (tools.background.max_commands); wait for one with background_wait or stop one with \
             background_stop, and try again"
        )
    })
}

fn hand_over(
    turn: &Turn,
    (process, output, seat): (Process, Capture, Seat),
    record: TaskRecord,
    slot: Slot,
    waited: Duration,
) -> Result<Outcome, String> {
    let (output, whole) = output.finish_with_whole();
    let so_far = whole.as_ref().unwrap_or(&output);
    let task = adopt(&turn.session, (process, so_far), record, slot, &turn.config)?;
    seat.keep_for(task.id, turn);
    let (waited, next) = (duration(waited), tasks::what_happens_next(&task));
    let note = format!(
        "Still running after {waited}, so it goes on as background task {}.\n{next}",
        task.id
    );
    let read_to = Some(turn.session.notes.mark_log(task.id, so_far.len() as u64));
    Ok(Outcome { read_to, ..Outcome::success(noted(&output, &note)) })
}

fn noted(output: &str, note: &str) -> String {
    if output.is_empty() { note.to_owned() } else { format!("{}\n{note}", output.trim_end()) }
}
