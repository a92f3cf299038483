//! The six tools of the memory run.

use std::io;

use coddy_catalog::Pace;
use coddy_config::Mode;
use coddy_store::Outcome;
use coddy_tools::notes::{self, Place};
use coddy_tools::{Context, lenient};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Named, Unasked};
use crate::turn::Call;

/// Find notes by their words.
#[derive(Deserialize, JsonSchema)]
pub(super) struct MemorySearch {
    query: String,
    #[serde(default, deserialize_with = "lenient::text")]
    #[schemars(extend("enum" = ["global", "project", "both"]))]
    scope: Option<String>,
}

impl Unasked for MemorySearch {
    const REDACTS: bool = true;
    const SUBJECT: &str = "query";

    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        offload(call, move |context| notes::search(&self.query, self.scope.as_deref(), context))
            .await
    }
}

/// Save a note. With relative_path it replaces the one that is there.
#[derive(Deserialize, JsonSchema)]
pub(super) struct MemorySave {
    title: String,
    body: String,
    #[schemars(extend("enum" = ["global", "project"]))]
    scope: String,
    #[serde(default, deserialize_with = "lenient::text")]
    relative_path: Option<String>,
}

impl Unasked for MemorySave {
    const REDACTS: bool = true;

    async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
        let mode = call.turn.settings.mode;
        let save = move |context: &Context| {
            let place = (&*self.scope, self.relative_path.as_deref());
            notes::save((&self.title, &self.body), place, mode, context)
        };
        offload(call, save).await
    }
}

/// A tool that takes one path, and does `$work` there.
macro_rules! path_tool {
    ($tool:ident, $work:path, $description:literal) => {
        #[derive(Deserialize, JsonSchema)]
        #[schemars(description = $description)]
        pub(super) struct $tool {
            /// Such as global:style.md or project:
            path: String,
        }

        impl Unasked for $tool {
            const REDACTS: bool = true;
            const SUBJECT: &str = "path";

            async fn run(self, call: &Call<'_>) -> Result<Outcome, String> {
                at_path(self.path, Self::TOOL.pace(), $work, call).await
            }
        }
    };
}

path_tool!(MemoryList, notes::list, "List a folder of notes.");
path_tool!(MemoryRead, notes::read, "Read a note.");
path_tool!(MemoryMkdir, notes::make, "Make a folder for notes.");
path_tool!(MemoryDelete, notes::delete, "Delete a note, or the notes of a folder.");

async fn at_path(
    path: String,
    pace: Pace,
    work: fn(&Place) -> io::Result<String>,
    call: &Call<'_>,
) -> Result<Outcome, String> {
    let may_change_project = call.turn.settings.mode == Mode::Agent;
    let checked = move |context: &Context| {
        let place = Place::parse(&path, context)?;
        if pace == Pace::Change {
            place.check_change(may_change_project)?;
        }
        work(&place).map_err(|error| format!("{place}: {error}"))
    };
    offload(call, checked).await
}

async fn offload(
    call: &Call<'_>,
    work: impl FnOnce(&Context) -> Result<String, String> + Send + 'static,
) -> Result<Outcome, String> {
    Ok(Outcome::success(call.turn.config.secrets.redact(&call.context.offload(work).await?)))
}
