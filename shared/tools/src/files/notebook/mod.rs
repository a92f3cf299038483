//! Jupyter notebooks, format 4. They are read as places in their text and never written anew, so
//! what an edit leaves alone keeps its bytes.

mod layout;
mod revision;
mod view;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;

use coddy_config::text::without_bom;
use serde::Deserialize;
use serde_json::value::RawValue;

pub use self::revision::Revision;
pub use self::view::{HOW_TO_EDIT, view};

const NAME_DIGITS: usize = 5;

pub fn is_named_so(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ipynb"))
}

struct Notebook<'a> {
    text: &'a str,
    list: &'a RawValue,
    cells: Vec<Cell<'a>>,
    /// Required from format 4.5 on, and forbidden before.
    has_ids: bool,
}

struct Cell<'a> {
    raw: &'a RawValue,
    fields: BTreeMap<String, &'a RawValue>,
    raw_source: &'a RawValue,
    kind: String,
    source: String,
}

/// The format takes a text whole, or as a list of its lines.
#[derive(Deserialize)]
#[serde(untagged)]
enum Text {
    Whole(String),
    Lines(Vec<String>),
}

impl Text {
    fn joined(self) -> String {
        match self {
            Self::Whole(text) => text,
            Self::Lines(lines) => lines.concat(),
        }
    }
}

impl<'a> Notebook<'a> {
    fn parse(file: &'a [u8]) -> Option<Self> {
        let text = str::from_utf8(file).ok()?;
        let top: BTreeMap<String, &RawValue> = serde_json::from_str(without_bom(text)).ok()?;
        let number = |key| decode::<u32>(top.get(key)?);
        let list = *top.get("cells").filter(|_| number("nbformat") == Some(4))?;
        let cells = decode::<Vec<&RawValue>>(list)?.into_iter().map(Cell::parse);
        let has_ids = number("nbformat_minor").is_some_and(|minor| minor >= 5);
        Some(Self { text, list, cells: cells.collect::<Option<_>>()?, has_ids })
    }

    fn place_of(&self, part: &RawValue) -> Range<usize> {
        let start = part.get().as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.get().len()
    }

    /// What the model calls each cell. A name comes from the source, unlike a number or an id, so
    /// a cell that has changed or moved since it was read is never replaced by mistake.
    fn names(&self) -> Vec<String> {
        let mut uses = HashMap::new();
        let name = |cell: &Cell<'_>| {
            let id = cell.fields.get("id").map_or("", |id| id.get());
            let digest = coddy_store::digest([id, &cell.kind, &cell.source].join("\n").as_bytes());
            let name = format!("c{}", &digest[..NAME_DIGITS]);
            match *uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => name,
                count => format!("{name}-{count}"),
            }
        };
        self.cells.iter().map(name).collect()
    }
}

impl<'a> Cell<'a> {
    fn parse(raw: &'a RawValue) -> Option<Self> {
        let fields: BTreeMap<String, &RawValue> = decode(raw)?;
        let (kind, raw_source) = (decode(fields.get("cell_type")?)?, *fields.get("source")?);
        Some(Self { raw, fields, raw_source, kind, source: decode::<Text>(raw_source)?.joined() })
    }
}

fn decode<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Option<T> {
    serde_json::from_str(raw.get()).ok()
}
