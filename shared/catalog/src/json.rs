//! JSON as people write it: with comments, trailing commas or a byte order mark.

use std::collections::BTreeSet;

use coddy_config::text::without_bom;
use jsonc_parser::ast;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Text that is blank, or holds only comments, gives the default.
pub fn lenient_json<T: DeserializeOwned + Default>(bytes: &[u8]) -> Result<T, String> {
    let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8 text; save it as UTF-8")?;
    let parsed =
        jsonc_parser::parse_to_serde_value::<Option<T>>(without_bom(text), &Default::default());
    parsed.map(Option::unwrap_or_default).map_err(|error| error.to_string())
}

/// The keys that one object has twice. A parser keeps only the last.
pub(crate) fn repeated_keys(bytes: &[u8]) -> BTreeSet<String> {
    let text = without_bom(str::from_utf8(bytes).unwrap_or_default());
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
    let mut waiting = Vec::from_iter(parsed.ok().and_then(|parsed| parsed.value));
    let mut repeated = BTreeSet::new();
    while let Some(value) = waiting.pop() {
        match value {
            ast::Value::Array(array) => waiting.extend(array.elements),
            ast::Value::Object(object) => {
                let mut seen = BTreeSet::new();
                for property in object.properties {
                    repeated.extend(seen.replace(property.name.into_string()));
                    waiting.push(property.value);
                }
            }
            _ => {}
        }
    }
    repeated
}

/// A program is given only text, and people write `5000` and `true` without quotes.
pub(crate) fn spell_out(value: &mut Value) {
    if value.is_number() || value.is_boolean() {
        *value = value.to_string().into();
    }
}
