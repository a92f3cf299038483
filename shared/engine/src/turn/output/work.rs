//! Bounds on what a schema may cost. The validator has none and cannot be stopped, so its work
//! is estimated from above before it starts.

use std::collections::{HashMap, HashSet};

use coddy_config::text::{clip, one_line};
use regex::RegexBuilder;
use serde_json::Value;

const MAX_STEPS: usize = 1_000_000;
/// Of subschemas that are entered at one time, each of which takes room on the stack.
const MAX_NESTING: usize = 128;
/// For entering a subschema, which may leave an error in memory.
const STEPS_TO_ENTER: usize = 4;
const BYTES_PER_STEP: usize = 16;
const MAX_PATTERNS: usize = 64;
const MAX_PATTERN_BYTES: usize = 512;
/// The sizes that a compiled pattern may have, with the steps that it then takes for a byte.
const PATTERN_SIZES: [(usize, usize); 3] = [(16 << 10, 1), (128 << 10, 8), (1 << 20, 64)];
/// They are ASCII in a schema, and would be counted at the size of Unicode's.
const CLASSES: [(&str, &str); 4] = [
    (r"\w", "[[:word:]]"),
    (r"\W", "[[:^word:]]"),
    (r"\d", "[[:digit:]]"),
    (r"\D", "[[:^digit:]]"),
];

/// The keywords that hold subschemas, by what those are applied to.
const FOR_SAME_VALUE: &[&str] =
    &["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"];
const FOR_ANY_PROPERTY: &[&str] = &["patternProperties", "unevaluatedProperties"];
const FOR_ANY_ITEM: &[&str] = &["additionalItems", "unevaluatedItems", "contains"];
const FOR_OTHERS: &[&str] = &[
    "properties",
    "additionalProperties",
    "propertyNames",
    "items",
    "prefixItems",
    "contentSchema",
    "$defs",
    "definitions",
];
/// Those of them whose subschemas have names.
const NAMING: &[&str] = &[
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
];

/// What is known of a schema whose references and patterns are within bounds.
#[derive(Default)]
pub(super) struct Costs {
    /// The JSON pointer behind each reference.
    pointers: HashMap<String, String>,
    /// The steps that each pattern takes for a byte.
    patterns: HashMap<String, usize>,
}

impl Costs {
    pub fn of(root: &Value) -> Result<Self, String> {
        let mut costs = Self::default();
        let (mut waiting, mut found, mut seen) = (vec![root], Vec::new(), HashSet::new());
        while let Some(schema) = waiting.pop() {
            if !schema.is_object() || !seen.insert(std::ptr::from_ref(schema)) {
                continue;
            }
            if let Some(word) = ["$dynamicRef", "$recursiveRef"].iter().find(|it| has(schema, it)) {
                return Err(format!("{word} is not supported; use $ref"));
            }
            if let Some(reference) = schema["$ref"].as_str() {
                waiting.push(costs.add_reference(reference, root)?);
            }
            for pattern in schema["pattern"].as_str().into_iter().chain(name_patterns(schema)) {
                costs.add_pattern(pattern)?;
            }
            for keywords in [FOR_SAME_VALUE, FOR_ANY_PROPERTY, FOR_ANY_ITEM, FOR_OTHERS] {
                waiting.extend(subschemas(schema, keywords));
            }
            found.push(schema);
        }
        let has_id = |schema: &&Value| schema["$id"].is_string() || schema["id"].is_string();
        if !costs.pointers.is_empty() && found.iter().skip(1).any(has_id) {
            return Err("an inner $id changes what $ref means; leave it out".into());
        }
        let mut walk = Walk { root, costs: &costs, steps_left: MAX_STEPS };
        if found.iter().any(|schema| walk.enter(schema, &Value::Null, 0, 0).is_none()) {
            return Err("its $refs form a circle that enters no property or item, or multiply \
                        into too many checks; write it more simply"
                .into());
        }
        Ok(costs)
    }

    pub fn allow(&self, root: &Value, value: &Value) -> bool {
        Walk { root, costs: self, steps_left: MAX_STEPS }.enter(root, value, 0, 0).is_some()
    }

    fn add_reference<'a>(&mut self, reference: &str, root: &'a Value) -> Result<&'a Value, String> {
        let fragment = reference.strip_prefix('#').map(percent_encoding::percent_decode_str);
        let pointer = fragment.and_then(|it| it.decode_utf8().ok());
        let Some((target, pointer)) = pointer.and_then(|it| Some((root.pointer(&it)?, it))) else {
            return Err(format!(
                "the $ref {:?} is no path in this schema, such as #/$defs/name, and nothing is \
                 fetched",
                clip(reference, 80)
            ));
        };
        self.pointers.insert(reference.to_owned(), pointer.into_owned());
        Ok(target)
    }

    fn add_pattern(&mut self, pattern: &str) -> Result<(), String> {
        if self.patterns.contains_key(pattern) {
            return Ok(());
        }
        if self.patterns.len() == MAX_PATTERNS || pattern.len() > MAX_PATTERN_BYTES {
            return Err(format!(
                "it may have {MAX_PATTERNS} patterns of {MAX_PATTERN_BYTES} bytes each"
            ));
        }
        let ascii = CLASSES.iter().fold(pattern.to_owned(), |it, (from, to)| it.replace(from, to));
        let mut why = "it is too large; use maxLength in place of long repeats".to_owned();
        for (size, steps) in PATTERN_SIZES {
            match RegexBuilder::new(&ascii).size_limit(size).build() {
                Ok(_) => {
                    self.patterns.insert(pattern.to_owned(), steps);
                    return Ok(());
                }
                Err(regex::Error::Syntax(error)) => {
                    why = one_line(error.rsplit("error: ").next().unwrap_or_default());
                    break;
                }
                Err(_) => {}
            }
        }
        Err(format!("the pattern {:?} cannot be used: {why}", clip(pattern, 80)))
    }
}

/// Goes wherever the validator might. `None` is out of bounds.
struct Walk<'a> {
    root: &'a Value,
    costs: &'a Costs,
    steps_left: usize,
}

impl Walk<'_> {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(steps)?;
        Some(())
    }

    fn spend_on_match(&mut self, pattern: &str, text: &str) -> Option<()> {
        self.spend((text.len() + 1) * self.costs.patterns.get(pattern)?)
    }

    /// `depth` is that of `value`, whose path each error holds.
    fn enter(&mut self, schema: &Value, value: &Value, depth: usize, nesting: usize) -> Option<()> {
        let length = |keyword: &str| schema[keyword].as_array().map_or(0, Vec::len);
        let named = |keyword: &str| schema[keyword].as_object().map_or(0, |all| all.len());
        let lists = length("enum") + length("required") + named("dependentRequired");
        self.spend(STEPS_TO_ENTER + depth + lists / 4)?;
        if nesting == MAX_NESTING {
            return None;
        }
        let (root, costs) = (self.root, self.costs);
        let pointer = schema["$ref"].as_str().and_then(|it| costs.pointers.get(it));
        let target = pointer.and_then(|it| root.pointer(it));
        for inner in target.into_iter().chain(subschemas(schema, FOR_SAME_VALUE)) {
            self.enter(inner, value, depth, nesting + 1)?;
        }
        let (depth, nesting) = (depth + 1, nesting + 1);
        match value {
            Value::String(text) => {
                self.spend(text.len() / BYTES_PER_STEP)?;
                if let Some(pattern) = schema["pattern"].as_str() {
                    self.spend_on_match(pattern, text)?;
                }
                // The validator parses such a text again for each escape in it.
                if schema["format"] == "regex" {
                    self.spend(text.len() * text.matches('\\').count())?;
                }
            }
            Value::Array(items) => {
                self.spend(items.len())?;
                if has(schema, "uniqueItems") {
                    self.spend(value.to_string().len())?;
                }
                let for_any = subschemas(schema, FOR_ANY_ITEM);
                for (at, item) in items.iter().enumerate() {
                    let for_all = schema.get("items").filter(|it| !it.is_array());
                    let own = schema["prefixItems"].get(at).into_iter();
                    let own = own.chain(schema["items"].get(at)).chain(for_all);
                    for inner in own.chain(for_any.iter().copied()) {
                        self.enter(inner, item, depth, nesting)?;
                    }
                }
            }
            Value::Object(fields) => {
                let for_any = subschemas(schema, FOR_ANY_PROPERTY);
                for (name, field) in fields {
                    self.spend(1 + name.len() / BYTES_PER_STEP)?;
                    name_patterns(schema).try_for_each(|it| self.spend_on_match(it, name))?;
                    if let Some(inner) = schema.get("propertyNames") {
                        self.enter(inner, &name.as_str().into(), depth, nesting)?;
                    }
                    let own = schema["properties"].get(name).or(schema.get("additionalProperties"));
                    for inner in own.into_iter().chain(for_any.iter().copied()) {
                        self.enter(inner, field, depth, nesting)?;
                    }
                }
            }
            _ => {}
        }
        Some(())
    }
}

fn has(schema: &Value, keyword: &str) -> bool {
    schema.get(keyword).is_some()
}

fn name_patterns(schema: &Value) -> impl Iterator<Item = &str> {
    schema["patternProperties"].as_object().into_iter().flatten().map(|(it, _)| it.as_str())
}

fn subschemas<'a>(schema: &'a Value, keywords: &[&str]) -> Vec<&'a Value> {
    let mut found = Vec::new();
    for keyword in keywords {
        match schema.get(keyword) {
            Some(Value::Object(named)) if NAMING.contains(keyword) => found.extend(named.values()),
            Some(Value::Array(listed)) => found.extend(listed),
            one => found.extend(one),
        }
    }
    found
}

/// The levels of arrays and objects.
pub(super) fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
