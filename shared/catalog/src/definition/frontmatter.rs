//! The keys between a file's two `---` lines, however they are spelled.

use coddy_config::yaml::{self, Node};
use serde::de::DeserializeOwned;

use super::layout::Layout;
use super::{keys, recovery, tool_names};
use crate::diagnostic::Findings;

const MAX_LIST_ENTRIES: usize = 512;

/// A value, with its key as written.
pub(super) type Entry<T = Node> = (String, T);

pub(super) struct Frontmatter {
    /// The keys that have not been taken yet, each with the name under which it is read.
    entries: Vec<(Option<&'static str>, Entry)>,
    pub findings: Findings,
}

impl Frontmatter {
    pub fn read(layout: &Layout) -> Result<Self, Findings> {
        let mut findings = Findings::default();
        let entries = match yaml::parse_untrusted(layout.keys) {
            Ok(Node::Map(entries)) => entries,
            Ok(Node::Null) => Vec::new(),
            Ok(_) => {
                let cause = "its frontmatter is not made of `key: value` lines";
                return Err(Findings::of_error(cause.into()));
            }
            Err(error) => {
                // YAML also counts a lone carriage return as the end of a line.
                let above = error.line.saturating_sub(1).min(layout.keys.lines().count());
                let place = findings.at("").on_line(layout.first_line + above);
                if error.is_over_limit {
                    place.error(format!("its frontmatter is refused: {}", error.problem));
                    return Err(findings);
                }
                place.hint("the frontmatter is not valid YAML, so its keys are read one by one");
                recovery::entries(layout, &mut findings)
            }
        };
        Ok(Self::of(entries, findings))
    }

    pub fn of(entries: Vec<Entry>, findings: Findings) -> Self {
        let entries = entries.into_iter().map(|entry| (keys::meaning(&entry.0), entry)).collect();
        Self { entries, findings }
    }

    /// Removes `key` in every spelling, the native one first. A blank value counts as absent.
    pub fn take_all(&mut self, key: &str) -> Vec<Entry> {
        let spellings = self.entries.extract_if(.., |(meaning, _)| *meaning == Some(key));
        let mut found: Vec<_> = spellings.map(|(_, entry)| entry).collect();
        if let [(written, _)] = found.as_slice()
            && keys::is_native(key)
        {
            self.findings.at(written).respell(key);
        }
        found.retain(|(_, value)| !is_blank(value));
        found.sort_by_key(|(written, _)| written != key);
        found
    }

    /// The native spelling beats another. Where no rule picks between two bounds, neither is used.
    pub fn take(&mut self, key: &str) -> Option<Entry> {
        let mut found = self.take_all(key).into_iter();
        let (winner, value) = found.next()?;
        for (loser, _) in found.filter(|(_, other)| *other != value) {
            let is_tie = key == "tools" || winner != key || loser == key;
            if is_tie && keys::restricts(key) {
                self.findings.at(&loser).error("it is set twice; keep one");
            } else {
                self.findings.at(&loser).warn(format!("ignored, as {winner} is set"));
            }
        }
        Some((winner, value))
    }

    /// A bad value is an error where the key bounds the child, and is otherwise ignored.
    pub fn entry<T: DeserializeOwned>(&mut self, key: &str) -> Option<Entry<T>> {
        let (written, value) = self.take(key)?;
        match T::deserialize(value) {
            Ok(value) => return Some((written, value)),
            Err(error) if keys::restricts(key) => {
                self.findings.at(&written).error(error.to_string())
            }
            Err(error) => self.findings.at(&written).warn(format!("{error}; the key is ignored")),
        }
        None
    }

    pub fn value<T: DeserializeOwned>(&mut self, key: &str) -> Option<T> {
        self.entry(key).map(|(_, value)| value)
    }

    /// The names in a YAML list, or in one string with commas.
    pub fn names(&mut self, key: &str, value: &Node) -> Vec<String> {
        let items = if let Node::List(items) = value { items } else { std::slice::from_ref(value) };
        if items.iter().any(|item| item.as_str().is_none()) {
            self.findings.at(key).error("expected a list of names, such as [a, b]");
        }
        let mut names = items.iter().filter_map(Node::as_str).flat_map(split_names);
        let kept = names.by_ref().take(MAX_LIST_ENTRIES).map(str::to_owned).collect();
        if names.next().is_some() {
            self.findings.at(key).error(format!("it has more than {MAX_LIST_ENTRIES} entries"));
        }
        kept
    }

    /// Reports the keys that nobody took.
    pub fn finish(&mut self) -> Findings {
        for (_, (key, value)) in self.entries.iter().filter(|(_, (_, value))| !is_blank(value)) {
            let place = self.findings.at(key);
            // A map of tools that has lost its indentation.
            let is_stray_rule = matches!(value.as_str(), Some("false" | "deny" | "ask"))
                && tool_names::is_known(key);
            if keys::restricts(key) || is_stray_rule {
                place.error(
                    "this looks like a restriction, which would not be enforced; state it with \
                     tools, disallowed_tools or permission_mode instead",
                );
            } else if keys::is_cosmetic(key) {
                place.hint("this key has no effect");
            } else {
                place.warn("this key is not known, and has no effect");
            }
        }
        std::mem::take(&mut self.findings)
    }
}

fn is_blank(value: &Node) -> bool {
    *value == Node::Null || value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// Splits at commas and line ends outside parentheses, so `Task(a, write)` never grants `write`.
/// Spaces split only between tools (`Read Grep`), so `Web Search Pro` stays one unknown name.
fn split_names(text: &str) -> impl Iterator<Item = &str> {
    split_outside_parentheses(text, &[',', '\n']).flat_map(|entry| {
        let are_tools = entry.contains(' ')
            && split_outside_parentheses(entry, &[' ']).all(tool_names::is_known);
        split_outside_parentheses(entry, if are_tools { &[' '] } else { &[] })
    })
}

fn split_outside_parentheses<'a>(
    text: &'a str,
    separators: &'static [char],
) -> impl Iterator<Item = &'a str> + use<'a> {
    let mut depth = 0_usize;
    let is_separator = move |c| {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && separators.contains(&c)
    };
    text.split(is_separator).map(str::trim).filter(|entry| !entry.is_empty())
}
