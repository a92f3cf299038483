//! The steps of one `edit` in a notebook.

use std::fmt::Write;
use std::ops::Range;

use coddy_config::text::clip;

use super::layout::Layout;
use super::{Notebook, decode, view};
use crate::Context;
use crate::files::edit::Step;
use crate::files::replace::{Miss, Replaced};

const KINDS: [&str; 3] = ["code", "markdown", "raw"];
const MAX_LISTED_CELLS: usize = 40;
const MAX_LISTED_CHARS: usize = 60;
const ID_DIGITS: usize = 8;

/// A part of the notebook's text, and what takes its place.
type Splice = (Range<usize>, String);

pub struct Revision {
    /// As they were before the first step, so that all steps mean the same cells. A new cell's
    /// is empty.
    names: Vec<String>,
}

impl Revision {
    /// `None` if it is not a notebook.
    pub fn of(file: &[u8]) -> Option<Self> {
        Some(Self { names: Notebook::parse(file)?.names() })
    }

    pub fn apply(
        &mut self,
        step: &Step,
        file: &[u8],
        reader: Option<&Context>,
    ) -> Result<Replaced, String> {
        let notebook = Notebook::parse(file).ok_or("it is no longer a notebook.")?;
        let at = step.cell.as_deref().map(|name| self.find(name, &notebook, reader)).transpose()?;
        let (kind, source) = (step.cell_type.as_deref(), step.replacement().new);
        if kind.is_some_and(|kind| !KINDS.contains(&kind)) {
            return Err(format!("cellType is one of {}.", KINDS.join(", ")));
        }
        let splice = match (step.action.as_deref().unwrap_or("replace"), at) {
            ("replace", _) if !step.old().is_empty() && kind.is_none() => {
                return in_sources(&notebook, step, at, reader);
            }
            _ if !step.old().is_empty() => {
                return Err("oldString changes text in a cell. Leave it out for a whole cell, or \
                            leave out action and cellType."
                    .into());
            }
            ("replace", Some(at)) => replace(&notebook, at, kind, source)?,
            ("insert", _) => {
                // After the cells that earlier steps put there, so that they keep their order.
                let start = at.map_or(0, |at| at + 1);
                let at = start + self.names[start..].iter().take_while(|it| it.is_empty()).count();
                self.names.insert(at, String::new());
                insert(&notebook, at, kind.unwrap_or("code"), source)
            }
            ("delete", Some(at)) => {
                self.names.remove(at);
                delete(&notebook, at)
            }
            ("replace" | "delete", None) => return Err("give cell, as read names it.".into()),
            _ => return Err("action is one of replace, insert, delete.".into()),
        };
        Ok(Replaced { content: spliced(&notebook, vec![splice]), places: 1, notes: Vec::new() })
    }

    /// The names that the steps have changed or added.
    pub fn news(self, file: &[u8]) -> Option<String> {
        let notebook = Notebook::parse(file)?;
        let names = self.names.iter().zip(notebook.names()).filter(|(old, new)| *old != new);
        let news = names.take(MAX_LISTED_CELLS).map(|(old, new)| match old.as_str() {
            "" => format!("{new} is new"),
            old => format!("{old} is now {new}"),
        });
        let news = Vec::from_iter(news).join(", ");
        (!news.is_empty()).then(|| format!("Cell {news}. Nothing was run."))
    }

    fn find(
        &self,
        name: &str,
        notebook: &Notebook<'_>,
        reader: Option<&Context>,
    ) -> Result<usize, String> {
        self.names.iter().position(|known| known == name.trim()).ok_or_else(|| {
            let mut problem = format!(
                "it has no cell {}. A cell's name changes with its source, so read a changed one \
                 before you replace it.",
                clip(name, MAX_LISTED_CHARS)
            );
            let Some(reader) = reader else { return problem };
            let cells = self.names.iter().zip(&notebook.cells).filter(|(name, _)| !name.is_empty());
            for (name, cell) in cells.take(MAX_LISTED_CELLS) {
                let start = reader.config.secrets.redact(cell.source.lines().next().unwrap_or(""));
                _ = write!(problem, "\n{name}\t{}", clip(&start, MAX_LISTED_CHARS));
            }
            problem
        })
    }
}

/// Replaces text in the cell at `only`, or in whichever holds it.
fn in_sources(
    notebook: &Notebook<'_>,
    step: &Step,
    only: Option<usize>,
    reader: Option<&Context>,
) -> Result<Replaced, String> {
    let (replacement, names) = (step.replacement(), notebook.names());
    let source = |at: usize| notebook.cells[at].source.as_bytes();
    let mut cells = only.map_or_else(|| Vec::from_iter(0..names.len()), |at| vec![at]);
    let is_exact = cells.iter().any(|&at| replacement.is_exactly_in(source(at)));
    cells.retain(|&at| !is_exact || replacement.is_exactly_in(source(at)));
    let tried = cells.into_iter().map(|at| (at, replacement.apply(source(at))));
    let found = Vec::from_iter(tried.filter(|(_, done)| !matches!(done, Err(Miss::NotFound))));
    if found.is_empty() {
        return outside_sources(notebook, step).ok_or_else(|| {
            let view = reader.map(|it| view::render(notebook, &names, it)).unwrap_or_default();
            Miss::NotFound.explain(&view, step.old(), reader)
        });
    }
    if found.len() > 1 && !(is_exact && replacement.everywhere) {
        let listed = found.iter().take(MAX_LISTED_CELLS).map(|(at, _)| &*names[*at]);
        return Err(format!(
            "oldString is in several cells ({}). Give cell, or add neighbouring lines.",
            Vec::from_iter(listed).join(", ")
        ));
    }
    let (layout, mut all, mut splices) = (Layout::of(notebook), Replaced::default(), Vec::new());
    for (at, done) in found {
        let cell = &notebook.cells[at];
        let done = done.map_err(|miss| {
            format!("in cell {}, {}", names[at], miss.explain(&cell.source, step.old(), reader))
        })?;
        let source = layout.source(&String::from_utf8_lossy(&done.content), Some(cell));
        splices.push((notebook.place_of(cell.raw_source), source));
        all.places += done.places;
        all.notes.extend(done.notes.iter().map(|note| format!("Cell {}: {note}", names[at])));
    }
    Ok(Replaced { content: spliced(notebook, splices), ..all })
}

/// An edit of the JSON itself, as for the name of the kernel, if the cells stay where they are.
fn outside_sources(notebook: &Notebook<'_>, step: &Step) -> Option<Replaced> {
    let (replacement, file) = (step.replacement(), notebook.text.as_bytes());
    let is_json = replacement.old.contains('"') && replacement.is_exactly_in(file);
    let done = is_json.then(|| replacement.apply(file))?.ok()?;
    let count = Notebook::parse(&done.content)?.cells.len();
    (step.cell.is_none() && count == notebook.cells.len()).then_some(done)
}

fn replace(
    notebook: &Notebook<'_>,
    at: usize,
    kind: Option<&str>,
    source: &str,
) -> Result<Splice, String> {
    let (layout, cell) = (Layout::of(notebook), &notebook.cells[at]);
    let Some(kind) = kind.filter(|kind| *kind != cell.kind) else {
        return Ok((notebook.place_of(cell.raw_source), layout.source(source, Some(cell))));
    };
    let field = |key: &str| cell.fields.get(key).map(|raw| raw.get());
    if field("attachments").is_some_and(|all| all.contains('"')) {
        return Err("that cell has attachments, which a new cellType would lose. Insert a cell \
                    instead."
            .into());
    }
    let written = layout.cell(kind, field("id"), field("metadata").unwrap_or("{}"), source);
    Ok((notebook.place_of(cell.raw), written))
}

fn insert(notebook: &Notebook<'_>, at: usize, kind: &str, source: &str) -> Splice {
    let layout = Layout::of(notebook);
    let ids = notebook.cells.iter().filter_map(|cell| decode::<String>(cell.fields.get("id")?));
    // No cell has the digest of all the ids, and a preview shows the id that is then written.
    let digest = coddy_store::digest((String::from_iter(ids) + source).as_bytes());
    let id = notebook.has_ids.then(|| format!("\"{}\"", &digest[..ID_DIGITS]));
    let (cell, line) = (layout.cell(kind, id.as_deref(), "{}", source), layout.line(2));
    let place = |at: usize| notebook.cells.get(at).map(|cell| notebook.place_of(cell.raw));
    match (place(at), at.checked_sub(1).and_then(place)) {
        (Some(next), _) => (next.start..next.start, format!("{cell},{line}")),
        (None, Some(last)) => (last.end..last.end, format!(",{line}{cell}")),
        (None, None) => {
            (notebook.place_of(notebook.list), layout.group(['[', ']'], [cell].into_iter(), 1))
        }
    }
}

fn delete(notebook: &Notebook<'_>, at: usize) -> Splice {
    let own = notebook.place_of(notebook.cells[at].raw);
    let place = |at: usize| notebook.cells.get(at).map(|cell| notebook.place_of(cell.raw));
    match (place(at + 1), at.checked_sub(1).and_then(place)) {
        (Some(next), _) => (own.start..next.start, String::new()),
        (None, Some(before)) => (before.end..own.end, String::new()),
        (None, None) => (notebook.place_of(notebook.list), "[]".into()),
    }
}

/// The splices are in the order of the text.
fn spliced(notebook: &Notebook<'_>, splices: Vec<Splice>) -> Vec<u8> {
    let (mut text, mut done) = (String::new(), 0);
    for (place, new) in splices {
        text.extend([&notebook.text[done..place.start], &new]);
        done = place.end;
    }
    (text + &notebook.text[done..]).into_bytes()
}
