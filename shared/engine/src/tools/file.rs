//! The file and search tools as actions. Their arguments stand with their work, in `coddy_tools`.

use std::time::Duration;

use coddy_store::{Card, Diff, Outcome};
pub(super) use coddy_tools::{Edit, Glob, Grep, PrintTree, Read, Write};
use coddy_tools::{FileAction, FileCall};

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
        self.preview(&call.context).await
    }

    async fn run(self: Box<Self>, call: &Call<'_>) -> Result<Outcome, String> {
        let writes = self.writes();
        let given_up = async {
            call.turn.cancel.cancelled().await;
            if writes {
                tokio::time::sleep(WRITE_GRACE).await;
            }
        };
        tokio::select! {
            biased;
            outcome = FileAction::run(*self, &call.context) => Ok(outcome),
            () = given_up => Err("Cancelled while it ran. Check the current state.".into()),
        }
    }
}
