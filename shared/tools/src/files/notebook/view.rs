//! A notebook as the model is shown it: its sources whole, and a little of each output.

use std::collections::BTreeMap;
use std::fmt::Write;

use coddy_config::text::clip;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Cell, Notebook, Text, decode};
use crate::{Context, Scrubber};

const MAX_OUTPUT_LINES: usize = 12;
const MAX_OUTPUT_LINE_CHARS: usize = 200;

pub const HOW_TO_EDIT: &str = "[A notebook, shown by cell. In edit, oldString and newString work on \
    the sources. For a whole cell, give edit cell (its name) and action: replace or insert (after \
    that cell, or first without one), with newString and cellType (code, markdown), or delete.]";

#[derive(Deserialize)]
struct Output<'a> {
    text: Option<Text>,
    #[serde(default, borrow)]
    data: BTreeMap<String, &'a RawValue>,
    ename: Option<String>,
    evalue: Option<String>,
    #[serde(default)]
    traceback: Vec<String>,
}

/// `None` if it is not a notebook.
pub fn view(file: &[u8], context: &Context) -> Option<String> {
    let notebook = Notebook::parse(file)?;
    Some(render(&notebook, &notebook.names(), context))
}

pub(super) fn render(notebook: &Notebook<'_>, names: &[String], context: &Context) -> String {
    let mut view = String::new();
    for (cell, name) in notebook.cells.iter().zip(names) {
        _ = writeln!(view, "[cell {name}: {}]", cell.kind);
        cell.source.lines().for_each(|line| _ = writeln!(view, "{line}"));
        let printed = printed(cell, context);
        let lines = Vec::from_iter(printed.lines());
        let left_out = lines.len().saturating_sub(MAX_OUTPUT_LINES);
        for (at, line) in lines.iter().enumerate() {
            match at.checked_sub(MAX_OUTPUT_LINES / 2).filter(|past| *past < left_out) {
                None => _ = writeln!(view, "[out] {}", clip(line, MAX_OUTPUT_LINE_CHARS)),
                Some(0) => _ = writeln!(view, "[out] … {left_out} more lines"),
                Some(_) => {}
            }
        }
    }
    if view.is_empty() { "[No cells.]\n".into() } else { view }
}

/// All of a cell's outputs as text, without colours and secrets.
fn printed(cell: &Cell<'_>, context: &Context) -> String {
    let outputs = cell.fields.get("outputs").and_then(|raw| decode::<Vec<&RawValue>>(raw));
    let mut parts = Vec::new();
    for output in outputs.into_iter().flatten().filter_map(decode::<Output<'_>>) {
        parts.extend(output.text.map(Text::joined));
        let plain = output.data.get("text/plain").and_then(|raw| decode::<Text>(raw));
        parts.extend(plain.map(Text::joined));
        let others = output.data.keys().filter(|kind| *kind != "text/plain");
        parts.extend(others.map(|kind| format!("({kind}, not shown)")));
        if let Some(name) = output.ename.filter(|_| output.traceback.is_empty()) {
            parts.push(format!("{name}: {}", output.evalue.unwrap_or_default()));
        }
        parts.extend(output.traceback);
    }
    let text = Vec::from_iter(parts.iter().map(|part| part.trim_end_matches('\n'))).join("\n");
    let mut scrubber = Scrubber::new(context.config.secrets.clone());
    let text = scrubber.push(strip_ansi_escapes::strip_str(text.replace('\t', " ")).as_bytes());
    text + &scrubber.finish()
}
