//! The file and search tools as actions. Their arguments stand with their work, in `coddy_tools`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use coddy_catalog::Tool;
use coddy_store::{Card, Diff, Outcome};
use coddy_tools::{Context, FileAction, FileCall};
pub(super) use coddy_tools::{Edit, Glob, Grep, PrintTree, Read, Write};

use super::{BuiltIn, Named, Prepared};
use crate::permission::Need;
use crate::turn::{Action, Call};

/// How long a cancel waits for a write, so that its result says what became of the file.
const WRITE_GRACE: Duration = Duration::from_millis(500);

macro_rules! file_tools {
    ($($tool:ident),+) => {$(
        impl BuiltIn for $tool {
            fn prepare(self, call: &Call<'_>) -> Prepared {
                Ok(Box::new(FileAction::prepare(Self::TOOL, FileCall::$tool(self), &call.context)?))
            }
        }
    )+};
}

file_tools!(Read, Glob, Grep, PrintTree, Write, Edit);

#[async_trait::async_trait]
impl Action for FileAction {
    fn card(&self) -> Card {
        self.card()
    }

    fn need(&self) -> Need<'_> {
        let need = if self.writes() { Need::Write } else { Need::Read };
        need(self.path(), self.access())
    }

    async fn preview(&self, call: &Call<'_>) -> Result<Option<Diff>, String> {
        self.preview(&for_changing(call)).await
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        let writes = self.writes();
        let changing = writes.then(|| for_changing(call));
        let context = changing.as_ref().unwrap_or(&call.context);
        unless_given_up(FileAction::run(*self, context), writes, call).await
    }

    async fn run_for_script(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        let paths = unless_given_up(self.list(&call.context), false, call).await??;
        let outcome = Outcome::success(format!("Files that match: {}", paths.len()));
        Ok(Outcome { value: Some(Box::new(paths.into())), ..outcome })
    }
}

/// A refused change shows the nearest lines and paths, but none that `read` would not show unasked.
pub(super) fn for_changing(call: &Call<'_>) -> Context {
    let (rules, reads) = (call.turn.rules.clone(), call.may_read());
    let is_hidden = move |path: &Path| !reads || rules.on_path(Tool::Read, path).next().is_some();
    Context { hidden: Some(Arc::new(is_hidden)), ..call.context.clone() }
}

pub(super) async fn unless_given_up<T>(
    work: impl Future<Output = T>,
    writes: bool,
    call: &Call<'_>,
) -> Result<T, String> {
    let given_up = async {
        call.turn.cancel.cancelled().await;
        if writes {
            tokio::time::sleep(WRITE_GRACE).await;
        }
    };
    tokio::select! {
        biased;
        outcome = work => Ok(outcome),
        () = given_up => Err("Cancelled while it ran. Check the current state.".into()),
    }
}
