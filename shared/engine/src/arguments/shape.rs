//! What a JSON schema expects in one place, through its alternatives and its local references.

use serde_json::Value;

/// A server's schema may refer to itself without end.
const MAX_ALTERNATIVES: usize = 64;

pub(super) struct Shape<'a> {
    root: &'a Value,
    /// Empty where nothing is known.
    alternatives: Vec<&'a Value>,
}

impl<'a> Shape<'a> {
    pub fn of(root: &'a Value) -> Self {
        Self::gather(root, vec![root])
    }

    fn gather(root: &'a Value, mut waiting: Vec<&'a Value>) -> Self {
        let mut alternatives = Vec::new();
        for _ in 0..MAX_ALTERNATIVES {
            let Some(schema) = waiting.pop() else { return Self { root, alternatives } };
            let before = waiting.len();
            let reference = schema["$ref"].as_str().and_then(|it| it.strip_prefix('#'));
            waiting.extend(reference.and_then(|pointer| root.pointer(pointer)));
            for key in ["anyOf", "oneOf", "allOf"] {
                waiting.extend(schema[key].as_array().into_iter().flatten());
            }
            if waiting.len() == before || !schema["type"].is_null() || is_of(schema, "object") {
                alternatives.push(schema);
            }
        }
        Self { root, alternatives: Vec::new() }
    }

    /// Whether some alternative is of this JSON type.
    pub fn names(&self, kind: &str) -> bool {
        self.alternatives.iter().any(|schema| is_of(schema, kind))
    }

    pub fn takes_text(&self) -> bool {
        let is_open = |schema: &&Value| schema["type"].is_null() && !is_of(schema, "object");
        self.alternatives.is_empty()
            || self.names("string")
            || self.alternatives.iter().any(is_open)
    }

    /// The schemas of built-in tools have no alternatives.
    pub fn only(&self) -> Option<&'a Value> {
        self.alternatives.first().copied()
    }

    pub fn property(&self, name: &str) -> Self {
        self.inner(|schema| schema["properties"].get(name).or(schema.get("additionalProperties")))
    }

    pub fn item(&self) -> Self {
        self.inner(|schema| schema.get("items"))
    }

    fn inner(&self, pick: impl Fn(&'a Value) -> Option<&'a Value>) -> Self {
        let picked = self.alternatives.iter().copied().filter_map(pick);
        Self::gather(self.root, picked.filter(|schema| **schema != false).collect())
    }
}

fn is_of(schema: &Value, kind: &str) -> bool {
    match &schema["type"] {
        Value::Array(kinds) => kinds.iter().any(|it| it == kind),
        Value::Null => kind == "object" && schema["properties"].is_object(),
        one => one == kind,
    }
}
