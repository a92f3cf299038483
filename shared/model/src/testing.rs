//! What the tests of every provider share.

use std::path::Path;
use std::sync::Arc;

use coddy_config::{Config, ConfigSource, Env, Overrides};
use coddy_store::{Image, Message, Part, Reply, ToolCall, ToolResult, ToolSpec, Usage};
use serde_json::{Value, json};

use crate::api::Api;
pub(crate) use crate::decoded::*;
use crate::request::Form;
use crate::{Completion, ErrorKind, Finish, Model, ModelRequest, Providers};

/// A provider that is spoken to on Chat Completions, which OpenAI's own address is not.
pub const GATEWAY: &str = "type: openai, api_base: 'https://llm.example.com/v1'";

/// One provider `p` and one model, each given as the keys of a YAML mapping.
pub fn config(home: &Path, provider: &str, row: &str, env: Env) -> Arc<Config> {
    let overrides = Overrides { home: Some(home.into()), ..Overrides::default() };
    let text = format!("providers: [{{name: p, {provider}}}]\nmodels: [{{{row}}}]");
    Arc::new(ConfigSource::new(env, overrides).unwrap().resolve(&text).unwrap())
}

pub fn model_of(config: &Arc<Config>) -> Model {
    Providers::default().model(config, &config.models[0].model).unwrap()
}

pub fn model(provider: &str, row: &str) -> Model {
    model_of(&config(tempfile::tempdir().unwrap().path(), provider, row, Env::default()))
}

pub fn body(encoded_request: &ModelRequest) -> String {
    let Form::Encoded(encoded) = &encoded_request.0 else {
        panic!("a replayed request has no body")
    };
    String::from_utf8(encoded.body().concat()).unwrap()
}

pub fn refit(encoded_request: &ModelRequest, refusal: &str) -> bool {
    matches!(&encoded_request.0, Form::Encoded(encoded) if encoded.refit(refusal))
}

pub fn request(model: &Model, tools: &[ToolSpec], history: &[Message]) -> Value {
    let mut encoded_request = model.open_request("Be brief.", tools, None);
    history.iter().for_each(|message| encoded_request.push(message));
    serde_json::from_str(&body(&encoded_request)).unwrap()
}

/// The keys of a request that depend on the model and the level.
pub fn options(model: &Model, level: Option<&str>) -> Value {
    let mut request: Value =
        serde_json::from_str(&body(&model.open_request("", &[], level))).unwrap();
    let is_common = |key: &str| {
        ["model", "messages", "stream", "stream_options", "prompt_cache_key"].contains(&key)
    };
    request.as_object_mut().unwrap().retain(|key, _| !is_common(key));
    request
}

pub fn tool() -> ToolSpec {
    let parameters = json!({"type": "object", "properties": {"path": {"type": "string"}}});
    ToolSpec { name: "read".into(), description: "Reads.".into(), parameters }
}

pub fn user(text: &str) -> Message {
    Message::User(vec![Part::Text(text.into())])
}

pub fn call(id: &str, name: &str, arguments: &str) -> ToolCall {
    ToolCall { id: id.into(), provider_id: None, name: name.into(), arguments: arguments.into() }
}

pub fn said(text: &str) -> Message {
    Message::Assistant(Reply { text: text.into(), ..Reply::default() })
}

/// A PNG of one pixel.
pub const DOT: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";

pub fn dot() -> Image {
    Image { media_type: "image/png".into(), base64: DOT.into() }
}

/// A reply of the model `p/m`.
pub fn calling(calls: Vec<ToolCall>) -> Message {
    Message::Assistant(Reply { model: "p/m".into(), calls, ..Reply::default() })
}

pub fn result(id: &str, ok: bool, text: &str) -> ToolResult {
    ToolResult { id: id.into(), ok, text: text.into(), ..ToolResult::default() }
}

pub fn usage(input_tokens: u64, output_tokens: u64, cache_read_tokens: u64) -> Option<Usage> {
    Some(Usage { input_tokens, output_tokens, cache_read_tokens, ..Usage::default() })
}

/// Everything in a history that some server would reject if it were sent as it is.
pub fn awkward_history() -> Vec<Message> {
    let image = dot();
    let attachment = Part::Attachment { uri: "file:///a.md".into(), text: "```\n".into() };
    let provider_id = Some("f.read:0".to_owned());
    vec![
        Message::User(vec![Part::Text("Look".into()), attachment]),
        Message::Assistant(Reply { text: "\n".into(), ..Reply::default() }),
        Message::User(vec![Part::Text(" ".into()), Part::Image(image.clone())]),
        calling(vec![
            ToolCall {
                provider_id: provider_id.clone(),
                ..call("f.read:0-2", "read", r#"{"a":1}"#)
            },
            call("b", "no such", r#"{"a"#),
        ]),
        Message::Results(vec![
            ToolResult { provider_id, image: Some(image), ..result("f.read:0-2", true, "") },
            result("b", false, "cut short"),
        ]),
        user("Go on"),
    ]
}

/// As the session would keep it.
pub fn kept(decoded: Decoded, model: &str) -> Message {
    let Completion { calls, sealed, .. } = decoded.end.unwrap();
    let (model, reasoning) = (model.into(), decoded.thought);
    Message::Assistant(Reply { model, text: decoded.text, reasoning, sealed, calls })
}

pub fn finished(finish: Finish) -> Result<Completion, ErrorKind> {
    Ok(Completion { finish, ..Completion::default() })
}

pub async fn decode_whole(api: &Api, body: &str) -> Decoded {
    decode_parts(api, [body.as_bytes()]).await
}

/// Also checks that the result is the same however the body is split.
pub async fn decode(api: &Api, body: &str) -> Decoded {
    decode_split(api, body.as_bytes(), &[1, 2, 3, 7, 100, 1_000]).await
}

pub fn events(data: impl IntoIterator<Item = Value>) -> String {
    data.into_iter().map(|data| format!("data: {data}\n\n")).collect()
}

/// A Chat Completions event.
pub fn delta(delta: Value) -> String {
    events([json!({"choices": [{"delta": delta, "finish_reason": null}]})])
}

pub fn finish(reason: &str) -> String {
    events([json!({"choices": [{"delta": {}, "finish_reason": reason}]})])
}
