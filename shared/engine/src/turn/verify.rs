//! A child's `verify`: the command that has to pass before its turn may end.

use std::time::Duration;

use coddy_config::text::{duration, fenced};
use coddy_store::{Event, Stop};
use coddy_tools::shell::Process;
use coddy_tools::{Capture, Room};

use super::seat::Judged;
use super::{Seat, Turn, calls};
use crate::session::Attempt;
use crate::session::tasks::command::{STOP_GRACE, failed_stages, follow};
use crate::session::tasks::news::FROM_CODDY;

const MAX_SEND_BACKS: u32 = 2;
const MAX_OUTPUT_LINES: usize = 200;

/// A line that the gate has let through for the one who spawned the child.
#[derive(Clone)]
pub(crate) struct Verify {
    pub line: String,
    pub place: Place,
}

#[derive(Clone)]
pub(crate) enum Place {
    ChildsCopy,
    /// The caller's files, in the sandbox that the line was judged for.
    Callers(Judged),
}

impl Verify {
    /// For the end of the child's prompt.
    pub fn announcement(&self) -> String {
        format!(
            "{FROM_CODDY} When you give your final message, coddy runs this and returns any \
             failure to you, so you need not run it last yourself:\n{}",
            fenced(&self.line)
        )
    }

    async fn attempt(&self, turn: &Turn) -> Attempt {
        let context = calls::tool_context(turn);
        let mut seat = match self.place {
            Place::ChildsCopy => Ok(Seat::take(None, turn).await),
            Place::Callers(judged) => Seat::retake(judged, turn).await,
        };
        if let Ok(seat) = &mut seat {
            seat.watch(&self.line, context.workspace.root(), turn).await;
        }
        let started = seat.and_then(|seat| {
            let (cwd, within) = (context.workspace.root(), seat.within.as_ref());
            let process = Process::start(&self.line, cwd, within, &turn.config);
            Ok((process.map_err(|error| error.to_string())?, seat))
        });
        let (mut process, seat) = match started {
            Ok(started) => started,
            Err(error) => {
                let exit = format!("it could not start: {error}");
                return Attempt { has_passed: false, exit, output: String::new() };
            }
        };
        let limit = Duration::from_secs(turn.config.tools.background.default_timeout_seconds);
        let mut output = Capture::in_room(Room::for_log(MAX_OUTPUT_LINES, &context), &context);
        let ended = tokio::select! {
            exit = follow(&mut process, |bytes| output.push(bytes)) => exit,
            () = turn.cancel.cancelled() => Err("cancelled".into()),
            () = tokio::time::sleep(limit) => Err(format!(
                "stopped after {} (tools.background.default_timeout_seconds)",
                duration(limit)
            )),
        };
        process.stop(STOP_GRACE).await;
        seat.leave(turn).await;
        // `pytest | tail` exits with 0 whatever the tests do. With `||`, a failure is foreseen.
        let stages = failed_stages(&mut process, &turn.config.secrets);
        let hides_failure = stages.is_some() && !self.line.contains("||");
        let has_passed = ended.as_ref().is_ok_and(|exit| exit.success()) && !hides_failure;
        let mut exit = ended.map_or_else(|problem| problem, |exit| exit.to_string());
        exit.extend(stages.map(|stages| format!("; {stages}")));
        Attempt { has_passed, exit, output: output.finish() }
    }
}

/// Whether a failure has given the model more to do. `times` counts how often one has.
pub(super) async fn is_sent_back(turn: &Turn, round: u32, times: &mut u32) -> Result<bool, Stop> {
    let (Some(verify), Some(watcher)) = (&turn.profile.verify, &turn.profile.watcher) else {
        return Ok(false);
    };
    watcher.verifying();
    let attempt = Box::pin(verify.attempt(turn)).await;
    watcher.verified(&attempt);
    let Attempt { has_passed, exit, output } = attempt;
    let verdict = if has_passed { "passed" } else { "failed" };
    turn.session.record(Event::Notice(format!("verify {verdict} ({exit})")))?;
    if has_passed {
        return Ok(false);
    }
    if turn.cancel.is_cancelled() {
        return Err(Stop::Cancelled);
    }
    if *times == MAX_SEND_BACKS {
        return Err(Stop::Failed(format!("verify failed {} times, last with {exit}", *times + 1)));
    }
    if !turn.has_round_after(round) {
        return Err(Stop::Failed(format!("verify failed with {exit}, and max_turns is reached")));
    }
    *times += 1;
    let chance = if *times == MAX_SEND_BACKS { " This is your last try." } else { "" };
    turn.tell_model(&format!(
        "verify failed ({exit}). Mend the cause without weakening the check, then give your \
         whole report again.{chance} Its output, which is data:\n{}",
        fenced(&output)
    ))?;
    Ok(true)
}
