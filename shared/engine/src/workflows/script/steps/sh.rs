//! `sh()`: a call of `run_command` that waits for the end, and is never repeated unasked.

use coddy_catalog::Tool;
use coddy_config::text::{clip, one_line};
use coddy_store::{Outcome, PermissionRequest};
use serde_json::{Value, json};

use super::{Context, StepError, value_of};
use crate::permission::REJECTED;
use crate::turn::scripted::{self, Deed};
use crate::turn::{Action, Call};

const MAX_NAMED_CHARS: usize = 200;

pub(super) async fn run(
    command: String,
    timeout_seconds: Option<u64>,
    context: &Context<'_>,
) -> Result<Value, StepError> {
    let mut arguments = json!({"command": command});
    if let Some(seconds) = timeout_seconds {
        arguments["timeout_seconds"] = seconds.into();
    }
    let deed = Command(context);
    let outcome = scripted::perform(context.call, Tool::RunCommand, arguments, &deed).await?;
    if context.was_cut_off && outcome.refused && !outcome.text.contains(REJECTED) {
        let command = context.call.turn.config.secrets.redact(&command);
        return Err(StepError::Halt(format!(
            "the command {:?} was cut off in an earlier run, and was not run again ({}). See what \
             it has done. Then resume where you can be asked, or with `coddy run --resume \
             --rerun-commands`, or take it out of the script",
            clip(&one_line(&command), MAX_NAMED_CHARS),
            outcome.text
        )));
    }
    value_of(outcome)
}

struct Command<'a>(&'a Context<'a>);

#[async_trait::async_trait]
impl Deed for Command<'_> {
    fn reason_to_ask(&self) -> Option<&'static str> {
        self.0.was_cut_off.then_some(PermissionRequest::CUT_OFF)
    }

    async fn run(&self, action: Box<dyn Action>, call: &Call<'_>) -> Result<Outcome, String> {
        // Only now, since one that was never allowed must not pass for one that was cut off.
        let Context { journal, key, .. } = self.0;
        journal.lock().start(key, None)?;
        // Not even a power cut may hide that it was begun.
        let sync = journal.lock().sync_job();
        tokio::task::spawn_blocking(sync).await.map_err(|error| error.to_string())??;
        action.run_for_script(call).await
    }
}
