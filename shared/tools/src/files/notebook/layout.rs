//! New JSON for a notebook, laid out like the JSON around it.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::{Cell, Notebook, Text, decode};

pub struct Layout<'a> {
    /// Empty in a file of one line.
    line_end: &'static str,
    indent: &'a str,
}

impl<'a> Layout<'a> {
    pub fn of(notebook: &Notebook<'a>) -> Self {
        let (first, rest) = notebook.text.trim().split_once('\n').unwrap_or_default();
        let line_end = match first {
            "" => "",
            _ if first.ends_with('\r') => "\r\n",
            _ => "\n",
        };
        let indent = &rest[..rest.len() - rest.trim_start_matches([' ', '\t']).len()];
        Self { line_end, indent }
    }

    /// What stands before a value that is this deep: 2 for a cell.
    pub fn line(&self, depth: usize) -> String {
        format!("{}{}", self.line_end, self.indent.repeat(depth))
    }

    /// In the form of the `old` cell's source, whose lines keep their spelling.
    pub fn source(&self, source: &str, old: Option<&Cell<'_>>) -> String {
        let raw = old.map(|cell| cell.raw_source);
        if matches!(raw.and_then(decode), Some(Text::Whole(_))) {
            return string(source);
        }
        let old_lines = raw.and_then(decode::<Vec<&RawValue>>).into_iter().flatten();
        let spellings: HashMap<String, _> =
            old_lines.filter_map(|line| Some((decode(line)?, line.get()))).collect();
        let spell = |line| spellings.get(line).map_or_else(|| string(line), |&it| it.into());
        self.group(['[', ']'], source.split_inclusive('\n').map(spell), 3)
    }

    /// `id` and `metadata` are JSON. The keys are in Jupyter's order.
    pub fn cell(&self, kind: &str, id: Option<&str>, metadata: &str, source: &str) -> String {
        let (source, kind_text) = (self.source(source, None), string(kind));
        let if_code = |value| (kind == "code").then_some(value);
        let fields = [
            ("cell_type", Some(&*kind_text)),
            ("execution_count", if_code("null")),
            ("id", id),
            ("metadata", Some(metadata)),
            ("outputs", if_code("[]")),
            ("source", Some(&*source)),
        ];
        let fields = fields.into_iter().filter_map(|(key, it)| Some(format!("\"{key}\": {}", it?)));
        self.group(['{', '}'], fields, 2)
    }

    pub fn group(
        &self,
        [open, close]: [char; 2],
        items: impl Iterator<Item = String>,
        depth: usize,
    ) -> String {
        let items = Vec::from_iter(items.map(|item| self.line(depth + 1) + &item));
        let end = if items.is_empty() { String::new() } else { self.line(depth) };
        format!("{open}{}{end}{close}", items.join(","))
    }
}

fn string(text: &str) -> String {
    Value::from(text).to_string()
}
