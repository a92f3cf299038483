//! What a child did that its journal does not hold: commands and calls of MCP tools.

use std::collections::BTreeSet;
use std::path::Path;

use coddy_config::text::{clip, printable};

use crate::{Bundle, Event, Sample, StoreError};

const MAX_SHOWN_CHARS: usize = 120;
const REMOVING_WORDS: [&str; 12] = [
    "rm", "rmdir", "rmtree", "mv", "move", "remove", "rename", "unlink", "del", "delete", "trash",
    "clean",
];

#[derive(Default)]
pub(super) struct Commands {
    pub lines: Sample<String>,
    /// A file may have gone, so one that the child created may be all that is left of it.
    pub may_have_moved: bool,
}

impl Commands {
    /// From the transcripts, since a run that was killed has left no evidence. File tools
    /// account for the paths in `removed`.
    pub fn of(children: &[Bundle], removed: &BTreeSet<&Path>) -> Result<Self, StoreError> {
        let (mut cards, mut commands) = (Vec::new(), Self::default());
        for child in children {
            child.for_each_event(|event| match event {
                Event::CallStarted { id, card, .. } => cards.push((id, card, None)),
                Event::CallEnded { id, outcome } => {
                    if let Some(at) = cards.iter().rposition(|(started, ..)| *started == id) {
                        cards[at].2 = outcome.seen;
                        if outcome.refused {
                            cards.remove(at);
                        }
                    }
                }
                _ => {}
            })?;
        }
        for (_, card, seen) in cards {
            let is_lost = |path: &Path| !path.exists() && !removed.contains(path);
            commands.may_have_moved |= seen.is_some_and(|it| is_lost(it.path.as_ref()));
            let line = match &*card.tool {
                "run_command" => card.subject,
                tool if tool.contains("__") => card.tool,
                _ => continue,
            };
            let mut words = line.split(|letter: char| !letter.is_alphanumeric());
            commands.may_have_moved |=
                words.any(|it| REMOVING_WORDS.contains(&&*it.to_lowercase()));
            commands.lines.extend([printable(&clip(&line, MAX_SHOWN_CHARS)).replace('\n', " ")]);
        }
        commands.may_have_moved &= !commands.lines.is_empty();
        Ok(commands)
    }
}
