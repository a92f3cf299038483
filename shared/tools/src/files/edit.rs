//! What `edit` makes of a file's bytes: all of its steps, or none. Nothing here touches the disk.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::notebook::Revision;
use super::replace::{Replaced, Replacement};
use crate::{Context, lenient};

const MAX_STEPS: usize = 100;
/// How many failed steps a refusal explains.
const MAX_EXPLAINED: usize = 3;

/// Replace oldString with newString in a file. Copy oldString exactly, with its indentation and
/// without line numbers. It must occur once, unless replaceAll. Or give several edits: in order,
/// all or none.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[schemars(extend("unlisted" = ["cell", "action", "cellType"]))]
pub struct Edit {
    #[schemars(extend("aliases" = super::PATH_ALIASES))]
    pub(crate) path: String,
    #[serde(flatten)]
    only: Step,
    #[schemars(extend("aliases" = ["replacements"]))]
    edits: Option<Vec<Step>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("unlisted" = ["cell", "action", "cellType"]))]
pub struct Step {
    #[schemars(extend("aliases" = ["old_str", "old_text"]))]
    old_string: Option<String>,
    #[schemars(extend("aliases" = ["new_str", "new_text", "new_source"]))]
    pub new_string: Option<String>,
    #[serde(default, deserialize_with = "lenient::flag")]
    replace_all: Option<bool>,
    // The rest is for notebooks, and `read` tells of it when it shows one.
    #[serde(default, deserialize_with = "cell_name")]
    #[schemars(extend("aliases" = ["cell_id"]))]
    pub cell: Option<String>,
    #[serde(default, deserialize_with = "lenient::text")]
    #[schemars(extend("aliases" = ["edit_mode"]))]
    pub action: Option<String>,
    #[serde(default, deserialize_with = "lenient::text")]
    pub cell_type: Option<String>,
}

impl Step {
    pub fn old(&self) -> &str {
        self.old_string.as_deref().unwrap_or_default()
    }

    pub fn replacement(&self) -> Replacement<'_> {
        let new = self.new_string.as_deref().unwrap_or_default();
        Replacement { old: self.old(), new, everywhere: self.replace_all == Some(true) }
    }

    fn is_about_cells(&self) -> bool {
        self.cell.is_some() || self.action.is_some() || self.cell_type.is_some()
    }

    fn is_blank(&self) -> bool {
        self.old().is_empty() && self.replacement().new.is_empty() && !self.is_about_cells()
    }

    fn missing_field(&self) -> Option<&'static str> {
        let deletes_cell = self.action.as_deref() == Some("delete");
        if self.old_string.is_none() && !self.is_about_cells() {
            return Some("oldString");
        }
        (self.new_string.is_none() && !deletes_cell).then_some("newString")
    }
}

impl Edit {
    fn steps(&self) -> &[Step] {
        let several = self.edits.as_deref().filter(|steps| !steps.is_empty());
        several.unwrap_or(std::slice::from_ref(&self.only))
    }

    /// What is wrong with the arguments, whatever the file holds.
    pub(crate) fn problem(&self) -> Option<String> {
        let is_list = self.edits.as_ref().is_some_and(|steps| !steps.is_empty());
        if is_list && (!self.only.is_blank() || self.only.replace_all == Some(true)) {
            return Some("with `edits`, every argument but `path` belongs inside them".into());
        }
        if self.steps().len() > MAX_STEPS {
            return Some(format!("`edits` has more than {MAX_STEPS} items"));
        }
        self.steps().iter().enumerate().find_map(|(at, step)| {
            let place = if is_list { format!("`edits[{at}]`: ") } else { String::new() };
            Some(format!("{place}missing field `{}`", step.missing_field()?))
        })
    }

    /// About how many bytes it works through in a file of this size.
    pub(super) fn work(&self, size: usize) -> usize {
        self.steps().iter().map(|step| size + step.replacement().new.len()).sum()
    }

    /// A refusal shows lines of the file only if there is a `reader`, who may read it.
    pub(super) fn apply(
        &self,
        file: &[u8],
        is_notebook: bool,
        reader: Option<&Context>,
    ) -> Result<Replaced, String> {
        let steps = self.steps();
        let mut notebook = is_notebook.then(|| Revision::of(file)).flatten();
        let mut all = Replaced { content: file.to_vec(), ..Replaced::default() };
        let mut failures = Vec::new();
        for (at, step) in steps.iter().enumerate() {
            let done = match &mut notebook {
                Some(notebook) => notebook.apply(step, &all.content, reader),
                None => in_text(step, &all.content, reader),
            };
            match done {
                Ok(Replaced { content, places, notes }) => {
                    (all.content, all.places) = (content, all.places + places);
                    all.notes.extend(notes);
                }
                Err(why) if steps.len() == 1 => return Err(why),
                Err(why) => failures.push(format!("Edit {} of {}: {why}", at + 1, steps.len())),
            }
            if failures.len() == MAX_EXPLAINED {
                break;
            }
        }
        if !failures.is_empty() {
            return Err(format!(
                "no edit was made, so send them all again. Each sees the text that those before \
                 it leave.\n{}",
                failures.join("\n")
            ));
        }
        all.notes.extend(notebook.and_then(|notebook| notebook.news(&all.content)));
        Ok(all)
    }
}

/// A number names no cell, and is answered with the names.
fn cell_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Number(number) => Ok(Some(number.to_string())),
        other => lenient::text(other).map_err(serde::de::Error::custom),
    }
}

fn in_text(step: &Step, file: &[u8], reader: Option<&Context>) -> Result<Replaced, String> {
    if step.is_about_cells() {
        return Err("it is no valid notebook, so it has no cells. Give oldString and newString \
                    alone."
            .into());
    }
    step.replacement().apply(file).map_err(|miss| {
        let text = String::from_utf8_lossy(super::line_ends::split_bom(file).1);
        miss.explain(&text, step.old(), reader)
    })
}
