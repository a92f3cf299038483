//! Parsing into a tree whose size is bounded whatever the aliases expand to.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

/// What a document may expand to, counting its text and `NODE_BYTES` for each value.
const MAX_EXPANDED_BYTES: usize = 4 << 20;
const NODE_BYTES: usize = 64;

/// The scanner's time is length times nesting, and its own limit applies only afterwards.
const MAX_DEPTH: usize = 128;

const MAX_UNTRUSTED_BYTES: usize = 64 << 10;
const MAX_UNTRUSTED_BRACKETS: usize = 256;
const MAX_UNTRUSTED_EXPANDED_BYTES: usize = 256 << 10;

#[derive(Debug, Clone, PartialEq)]
pub enum Node {
    Null,
    Scalar(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct SyntaxError {
    pub line: usize,
    pub problem: String,
    /// The text may be well formed, but is too large or too deep.
    pub is_over_limit: bool,
}

pub fn parse(text: &str) -> Result<Node, SyntaxError> {
    parse_within(text, MAX_EXPANDED_BYTES)
}

/// For a stranger's text, which can hide its depth behind closing brackets in quotes.
pub fn parse_untrusted(text: &str) -> Result<Node, SyntaxError> {
    let brackets = text.bytes().filter(|c| matches!(c, b'[' | b'{'));
    if text.len() > MAX_UNTRUSTED_BYTES || brackets.count() > MAX_UNTRUSTED_BRACKETS {
        let problem = format!(
            "it has more than {} KiB or {MAX_UNTRUSTED_BRACKETS} opening brackets",
            MAX_UNTRUSTED_BYTES >> 10
        );
        return Err(SyntaxError { line: 1, problem, is_over_limit: true });
    }
    parse_within(text, MAX_UNTRUSTED_EXPANDED_BYTES)
}

fn parse_within(text: &str, max_bytes: usize) -> Result<Node, SyntaxError> {
    check_depth(text)?;
    let budget = Cell::new(Some(max_bytes));
    Builder(&budget).deserialize(serde_yaml::Deserializer::from_str(text)).map_err(|error| {
        let problem = match budget.get() {
            Some(_) => error.to_string(),
            None => format!("the document expands to more than {} KiB", max_bytes >> 10),
        };
        SyntaxError {
            line: error.location().map_or(1, |location| location.line()),
            is_over_limit: budget.get().is_none() || problem.contains("limit exceeded"),
            problem,
        }
    })
}

fn check_depth(text: &str) -> Result<(), SyntaxError> {
    let (mut depth, mut line) = (0_usize, 1);
    for byte in text.bytes() {
        match byte {
            b'[' | b'{' if depth == MAX_DEPTH => {
                let problem = format!("brackets are nested more than {MAX_DEPTH} deep");
                return Err(SyntaxError { line, problem, is_over_limit: true });
            }
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'\n' => line += 1,
            _ => {}
        }
    }
    Ok(())
}

impl Node {
    /// Empty unless it is a mapping.
    pub fn entries(&self) -> &[(String, Node)] {
        if let Node::Map(entries) = self { entries } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// The mappings in the list under `key`.
    pub(crate) fn mappings_in(&self, key: &str) -> Vec<&Node> {
        let Some(Node::List(items)) = self.get(key) else { return Vec::new() };
        items.iter().filter(|item| matches!(item, Node::Map(_))).collect()
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Node::Scalar(text) = self { Some(text) } else { None }
    }
}

/// Holds the bytes that are left to spend, or `None` once they ran out.
#[derive(Clone, Copy)]
struct Builder<'a>(&'a Cell<Option<usize>>);

impl Builder<'_> {
    fn spend<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        self.0.set(self.0.get().and_then(|left| left.checked_sub(bytes + NODE_BYTES)));
        self.0.get().map(drop).ok_or_else(|| E::custom("too large"))
    }
}

impl<'de> DeserializeSeed<'de> for Builder<'_> {
    type Value = Node;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        self.spend(0)?;
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_as_text {
    ($($method:ident: $kind:ty),+) => {
        $(fn $method<E: de::Error>(self, value: $kind) -> Result<Node, E> {
            Ok(Node::Scalar(value.to_string()))
        })+
    };
}

impl<'de> Visitor<'de> for Builder<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value without a !tag")
    }

    visit_as_text!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128, visit_f64: f64);

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        self.spend(text.len())?;
        Ok(Node::Scalar(text.to_owned()))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Node::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let (mut entries, mut merged) = (Vec::new(), Vec::new());
        let mut keys = std::collections::HashSet::new();
        while let Some(key) = access.next_key::<String>()? {
            self.spend(key.len())?;
            match (key.as_str(), access.next_value_seed(self)?) {
                ("<<", Node::List(bases)) => merged.extend(bases),
                ("<<", base) => merged.push(base),
                (_, value) if keys.insert(key.clone()) => entries.push((key, value)),
                _ => return Err(de::Error::custom(format!("the key {key:?} appears twice"))),
            }
        }
        for base in merged {
            let Node::Map(base) = base else {
                return Err(de::Error::custom("`<<` can only merge a mapping"));
            };
            entries.extend(base.into_iter().filter(|(key, _)| keys.insert(key.clone())));
        }
        Ok(Node::Map(entries))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_keys_yield_to_written_ones() {
        let tree = parse("base: &b {x: 1, y: 2}\nrow: {<<: *b, y: 3}").unwrap();
        let value = |key| tree.get("row").and_then(|row| row.get(key)).and_then(Node::as_str);
        assert_eq!((value("x"), value("y")), (Some("1"), Some("3")));
    }

    #[test]
    fn aliases_cannot_expand_without_bound() {
        let text = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(1_000));
        assert!(parse(&text).unwrap_err().problem.contains("more than 4096 KiB"));
    }

    #[test]
    fn depth_is_bounded_and_breadth_is_not() {
        let error = parse(&format!("a: 1\nb: {}", "[".repeat(100_000))).unwrap_err();
        assert_eq!(error.to_string(), "line 2: brackets are nested more than 128 deep");
        assert!(parse(&"- {a: [1]}\n".repeat(1_000)).is_ok());
    }
}
