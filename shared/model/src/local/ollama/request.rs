//! A Chat Completions request as one for `/api/chat`.
//!
//! It is translated as it is sent, because only then is it sure that the server is Ollama, and
//! what the model can do. That takes far less time than a local model needs for one token.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::Card;
use crate::error::{Failure, Result};

const NO_VISION: &str = "[An image is left out: this model cannot see images.]";

pub(super) fn translate(chat: &[u8], card: &Card, context_tokens: u64) -> Result<Vec<u8>> {
    let mut chat: Value = serde_json::from_slice(chat).map_err(|error| {
        Failure::fatal(format!("the request cannot be read: {error}"), "start a new session")
    })?;
    let mut options = json!({"num_ctx": context_tokens});
    for (from, to) in [
        ("max_tokens", "num_predict"),
        ("max_completion_tokens", "num_predict"),
        ("temperature", "temperature"),
    ] {
        if let Some(value) = chat.get(from) {
            options[to] = value.clone();
        }
    }
    let mut request = json!({
        "model": chat["model"],
        "stream": chat["stream"],
        "truncate": false,
        "shift": false,
        "options": options,
    });
    if let Some(effort) = chat["reasoning_effort"].as_str().filter(|_| !card.lacks("thinking")) {
        request["think"] = match effort {
            "none" => json!(false),
            "minimal" | "low" => json!("low"),
            "medium" => json!("medium"),
            _ => json!("high"),
        };
    }
    if let Some(tools) = chat.get_mut("tools") {
        request["tools"] = tools.take();
    }
    let mut history = History { card, tool_names: HashMap::new() };
    let messages = chat["messages"].as_array().into_iter().flatten();
    request["messages"] = messages.map(|message| history.message(message)).collect();
    Ok(request.to_string().into_bytes())
}

struct History<'a> {
    card: &'a Card,
    /// By the id of the call. Many templates know a result only by the name of its tool.
    tool_names: HashMap<&'a Value, &'a Value>,
}

impl<'a> History<'a> {
    fn message(&mut self, chat: &'a Value) -> Value {
        let (text, images) = self.content(&chat["content"]);
        let role = if chat["role"] == "developer" { &json!("system") } else { &chat["role"] };
        let mut message = json!({"role": role, "content": text});
        if !images.is_empty() {
            message["images"] = images.into();
        }
        if let Some(thinking) = chat.get("reasoning_content") {
            message["thinking"] = thinking.clone();
        }
        if let Some(calls) = chat["tool_calls"].as_array() {
            message["tool_calls"] = calls.iter().map(|call| self.call(call)).collect();
        }
        if let Some(id) = chat.get("tool_call_id") {
            message["tool_call_id"] = id.clone();
            message["tool_name"] = json!(self.tool_names.get(id));
        }
        message
    }

    fn content(&self, content: &'a Value) -> (String, Vec<&'a str>) {
        let (mut texts, mut images) = (Vec::from_iter(content.as_str()), Vec::new());
        for part in content.as_array().into_iter().flatten() {
            let url = part["image_url"]["url"].as_str();
            match url.and_then(|url| url.split_once(";base64,")) {
                Some(_) if self.card.lacks("vision") => texts.push(NO_VISION),
                Some((_, base64)) => images.push(base64),
                None => texts.extend(part["text"].as_str()),
            }
        }
        (texts.join("\n\n"), images)
    }

    fn call(&mut self, call: &'a Value) -> Value {
        let (id, function) = (&call["id"], &call["function"]);
        self.tool_names.insert(id, &function["name"]);
        let written = function["arguments"].as_str().unwrap_or_default();
        let arguments: Map<String, Value> = serde_json::from_str(written).unwrap_or_default();
        json!({"id": id, "function": {"name": function["name"], "arguments": arguments}})
    }
}

#[cfg(test)]
mod tests {
    use coddy_store::{Image, Message, Part, Reply};

    use super::*;
    use crate::local::ollama::OLLAMA;
    use crate::testing::*;

    fn translated(capabilities: &[&str], level: Option<&str>, history: &[Message]) -> Value {
        let row = "model: p/m, multimodal: true, max_tokens: 9, temperature: 0.5";
        let mut encoded_request =
            model("type: ollama", row).open_request("Be brief.", &[tool()], level);
        history.iter().for_each(|message| encoded_request.push(message));
        let capabilities = capabilities.iter().map(|name| name.to_string()).collect();
        let card = Card { context_tokens: 1, capabilities };
        serde_json::from_slice(&translate(body(&encoded_request).as_bytes(), &card, 8_000).unwrap())
            .unwrap()
    }

    #[tokio::test]
    async fn a_request_sets_its_context_and_returns_thoughts_and_calls() {
        let line = json!({"message": {"thinking": "Hm."}, "done": true});
        let sealed = decode(&OLLAMA, &line.to_string()).await.end.unwrap().sealed;
        let (calls, reasoning) = (vec![call("c1", "read", r#"{"path":"a"}"#)], "Hm.".into());
        let reply = Reply { model: "p/m".into(), reasoning, sealed, calls, ..Reply::default() };
        let results = Message::Results(vec![result("c1", true, "text")]);
        let history = [user("Read a"), Message::Assistant(reply), results];
        let function =
            json!({"name": "read", "description": "Reads.", "parameters": tool().parameters});
        let call = json!({"id": "c1", "function": {"name": "read", "arguments": {"path": "a"}}});
        let expected = json!({
            "model": "m", "stream": true, "truncate": false, "shift": false, "think": "low",
            "options": {"num_ctx": 8_000, "num_predict": 9, "temperature": 0.5},
            "tools": [{"type": "function", "function": function}],
            "messages": [
                {"role": "system", "content": "Be brief."},
                {"role": "user", "content": "Read a"},
                {"role": "assistant", "content": "", "thinking": "Hm.", "tool_calls": [call]},
                {"role": "tool", "content": "text", "tool_call_id": "c1", "tool_name": "read"},
            ],
        });
        assert_eq!(translated(&["tools", "thinking"], Some("low"), &history), expected);
    }

    #[test]
    fn thinking_and_images_go_only_to_a_model_that_has_them() {
        use base64::Engine;
        let mut png = std::io::Cursor::new(Vec::new());
        image::RgbImage::new(8, 8).write_to(&mut png, image::ImageFormat::Png).unwrap();
        let base64 = base64::engine::general_purpose::STANDARD.encode(png.into_inner());
        let image = Image { media_type: "image/png".into(), base64: base64.clone() };
        let history = [Message::User(vec![Part::Text("Look".into()), Part::Image(image)])];

        let able = translated(&["vision", "thinking"], Some("off"), &history);
        let seen = json!({"role": "user", "content": "Look", "images": [base64]});
        assert_eq!((able.get("think"), &able["messages"][1]), (Some(&json!(false)), &seen));
        let plain = translated(&["completion"], Some("high"), &history);
        let told = json!({"role": "user", "content": format!("Look\n\n{NO_VISION}")});
        assert_eq!((plain.get("think"), &plain["messages"][1]), (None, &told));
    }
}
