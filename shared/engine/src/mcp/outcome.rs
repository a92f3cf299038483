//! A server's result, as the model gets it.

use coddy_store::Outcome;
use coddy_tools::image_from_base64;
use serde_json::Value;

/// An outcome has room for one image, and some providers refuse one in an error.
pub(crate) fn outcome_of(result: &Value) -> Outcome {
    let (ok, mut image) = (result["isError"] != true, None);
    let block = |block: &Value| {
        if ok && image.is_none() && block["type"] == "image" {
            image = block["data"].as_str().and_then(image_from_base64);
            if image.is_some() {
                return "[an image]".to_owned();
            }
        }
        let text = [&block["text"], &block["resource"]["text"], &block["uri"]];
        let kind = block["type"].as_str().unwrap_or_default();
        let text = text.into_iter().find_map(Value::as_str);
        text.map_or_else(|| format!("[{kind} content is left out]"), str::to_owned)
    };
    let mut blocks: Vec<_> =
        result["content"].as_array().into_iter().flatten().map(block).collect();
    let structured = &result["structuredContent"];
    if !structured.is_null() && !is_repeated(structured, &blocks) {
        blocks.push(structured.to_string());
    }
    let text = if blocks.is_empty() { "[no output]".into() } else { blocks.join("\n") };
    Outcome { ok, text, image, ..Outcome::default() }
}

/// Servers are told to repeat structured content as text. The Python SDK also wraps what is no
/// object as `{"result": …}`, and gives each item of a list a block.
fn is_repeated(structured: &Value, blocks: &[String]) -> bool {
    let says = |text: &String, value: &Value| {
        value == text || text.parse::<Value>().is_ok_and(|parsed| parsed == *value)
    };
    let is_said = |value: &Value| {
        blocks.iter().any(|text| says(text, value))
            || value.as_array().is_some_and(|items| {
                !items.is_empty()
                    && items.len() == blocks.len()
                    && blocks.iter().zip(items).all(|(text, item)| says(text, item))
            })
    };
    let alone = structured.as_object().filter(|fields| fields.len() == 1);
    is_said(structured) || alone.and_then(|fields| fields.get("result")).is_some_and(is_said)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_kind_of_result_becomes_text() {
        let mixed = json!([
            {"type": "text", "text": "a"},
            {"type": "image", "data": "AAAA"},
            {"type": "resource", "resource": {"text": "b"}},
        ]);
        let both = |texts: &[&str], structured: Value| {
            let blocks = texts.iter().map(|text| json!({"type": "text", "text": text}));
            json!({"content": Vec::from_iter(blocks), "structuredContent": structured})
        };
        for (result, expected) in [
            (both(&["One"], json!({"n": 1})), "One\n{\"n\":1}"),
            (both(&[r#"{"b": 2, "a": 1}"#], json!({"a": 1, "b": 2})), r#"{"b": 2, "a": 1}"#),
            (both(&["a"], json!({"result": "a"})), "a"),
            (both(&["a", "2"], json!({"result": ["a", 2]})), "a\n2"),
            (both(&["a"], json!({"result": "a", "n": 1})), "a\n{\"result\":\"a\",\"n\":1}"),
            (both(&[], json!({"result": []})), r#"{"result":[]}"#),
            (json!({"content": mixed}), "a\n[image content is left out]\nb"),
            (json!({"content": [], "structuredContent": {"n": 1}}), r#"{"n":1}"#),
            (json!({}), "[no output]"),
        ] {
            assert_eq!(outcome_of(&result).text, expected);
        }
    }
}
