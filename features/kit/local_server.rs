//! A stand-in for Ollama, llama.cpp, vLLM or LM Studio on loopback.
//!
//! The bodies of Ollama and llama.cpp are those of 0.24.0 and build 9222, with fewer fields. Its one
//! model is `smol`. It delegates or reads when it is told to, and repeats the latest result.

use axum::body::Bytes;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::loopback::{self, reply};
use super::matching::{items, text_of};

const OLLAMA_DEFAULT_CONTEXT: u64 = 4_096;
const TRAINED_CONTEXT: u64 = 65_536;

pub struct LocalServer {
    pub url: String,
    pub state: watch::Sender<State>,
    _server: loopback::Task,
}

#[derive(Default)]
pub struct State {
    pub program: String,
    /// What it was started with, or for Ollama the Modelfile's `num_ctx`.
    pub context: Option<u64>,
    pub lacks_tools: bool,
    /// A request on the OpenAI route gets no answer.
    pub is_slow: bool,
    pub loads_on_demand: bool,
    /// The path and the body of each request.
    pub requests: Vec<(String, Value)>,
}

impl LocalServer {
    pub fn start(program: String, context: Option<u64>) -> Self {
        let state = watch::Sender::new(State { program, context, ..State::default() });
        let shared = state.clone();
        let routes = axum::Router::new().fallback(move |uri: Uri, body: Bytes| async move {
            let body: Value = serde_json::from_slice(&body).unwrap_or_default();
            shared.send_modify(|state| state.requests.push((uri.path().into(), body.clone())));
            if shared.borrow().is_slow && uri.path() == "/v1/chat/completions" {
                std::future::pending::<()>().await;
            }
            shared.borrow().answer(uri.path(), &body)
        });
        let (url, _server) = loopback::serve(routes);
        Self { url, state, _server }
    }
}

impl State {
    fn answer(&self, path: &str, body: &Value) -> Response {
        let mut response = match self.program.as_str() {
            "Ollama" => self.ollama(path, body),
            _ => self.compatible(path, body),
        };
        let name = match self.program.as_str() {
            "llama.cpp" | "an older llama.cpp" => "llama.cpp",
            "vLLM" => "uvicorn",
            _ => return response,
        };
        response.headers_mut().insert("server", name.parse().unwrap());
        response
    }

    fn ollama(&self, path: &str, body: &Value) -> Response {
        let model = text_of(&body["model"]);
        let refuse = |status, error: String| reply(status, json!({"error": error}));
        match path {
            "/v1/models" => list(json!({"id": "smol:latest", "owned_by": "library"})),
            "/api/tags" => reply(200, json!({"models": [{"name": "smol:latest"}]})),
            "/api/ps" => reply(200, json!({"models": []})),
            _ if model.trim_end_matches(":latest") != "smol" => {
                refuse(404, format!("model '{model}' not found"))
            }
            "/api/show" => self.show(),
            // It cuts the prompt to fit, and the model answers what is left.
            "/v1/chat/completions" => events(&json!({"content": "I lost the thread."})),
            "/api/chat" if self.lacks_tools && body.get("tools").is_some() => {
                refuse(400, "registry.ollama.ai/library/smol:latest does not support tools".into())
            }
            "/api/chat" => {
                let context = body["options"]["num_ctx"].as_u64().or(self.context);
                if tokens(body) <= context.unwrap_or(OLLAMA_DEFAULT_CONTEXT).min(TRAINED_CONTEXT) {
                    lines(&next_message(body), tokens(body))
                } else if body["truncate"] == false {
                    refuse(400, "the input length exceeds the context length".into())
                } else {
                    lines(&json!({"content": "I lost the thread."}), OLLAMA_DEFAULT_CONTEXT)
                }
            }
            _ => StatusCode::NOT_FOUND.into_response(),
        }
    }

    /// Loading ends after the question that was asked beside the first request.
    fn is_loaded(&self) -> bool {
        let questions = self.requests.iter().filter(|(path, _)| path == "/api/v0/models");
        !self.loads_on_demand || questions.count() > 1
    }

    fn show(&self) -> Response {
        let size = self.context.map(|tokens| format!("num_ctx                        {tokens}\n"));
        let capabilities = ["completion", "tools"];
        let shown = json!({
            "parameters": size.unwrap_or_default() + "stop                           \"<|im_end|>\"",
            "model_info": {"general.architecture": "smollm3", "smollm3.context_length": TRAINED_CONTEXT},
            "capabilities": capabilities[..if self.lacks_tools { 1 } else { 2 }],
        });
        reply(200, shown)
    }

    fn compatible(&self, path: &str, body: &Value) -> Response {
        let context = self.context.expect("a context");
        match (self.program.as_str(), path) {
            ("llama.cpp", "/v1/models") => {
                let meta = json!({"n_ctx": context, "n_ctx_train": TRAINED_CONTEXT});
                list(json!({"id": "q4.gguf", "owned_by": "llamacpp", "meta": meta}))
            }
            ("an older llama.cpp", "/v1/models") => {
                let meta = json!({"n_ctx_train": TRAINED_CONTEXT});
                list(json!({"id": "q4.gguf", "owned_by": "llamacpp", "meta": meta}))
            }
            ("an older llama.cpp", "/props") => {
                reply(200, json!({"default_generation_settings": {"n_ctx": context}}))
            }
            ("vLLM", "/v1/models") => {
                list(json!({"id": "smol", "owned_by": "vllm", "max_model_len": context}))
            }
            ("LM Studio", "/v1/models") => {
                list(json!({"id": "smol", "owned_by": "organization_owner"}))
            }
            ("LM Studio", "/api/v0/models") if !self.is_loaded() => list(json!({
                "id": "smol", "state": "not-loaded", "max_context_length": TRAINED_CONTEXT,
            })),
            ("LM Studio", "/api/v0/models") => list(json!({
                "id": "smol", "state": "loaded",
                "max_context_length": TRAINED_CONTEXT, "loaded_context_length": context,
            })),
            (_, "/v1/chat/completions") if tokens(body) > context => {
                let (kind, size) = ("exceed_context_size_error", tokens(body));
                let message = format!(
                    "request ({size} tokens) exceeds the available context size ({context} \
                     tokens), try increasing it"
                );
                let error = json!({
                    "code": 400, "message": message, "type": kind,
                    "n_prompt_tokens": size, "n_ctx": context,
                });
                reply(400, json!({"error": error}))
            }
            (_, "/v1/chat/completions") => events(&json!({"content": "Hello."})),
            _ => StatusCode::NOT_FOUND.into_response(),
        }
    }
}

fn tokens(request: &Value) -> u64 {
    request.to_string().len() as u64 / 4
}

fn next_message(request: &Value) -> Value {
    let last = items(&request["messages"]).last().expect("a message");
    let said = text_of(&last["content"]);
    let (name, arguments) = if last["role"] == "tool" {
        return json!({"content": format!("{} gave: {said}", text_of(&last["tool_name"]))});
    } else if said.contains("Delegate") {
        ("spawn_agent", json!({"agent": "explore", "prompt": "Read marker.txt"}))
    } else if said.contains("Read marker.txt") {
        ("read", json!({"path": "marker.txt"}))
    } else {
        return json!({"thinking": "A greeting.", "content": "Hello."});
    };
    let function = json!({"index": 0, "name": name, "arguments": arguments});
    json!({"content": "", "tool_calls": [{"id": format!("call_{name}"), "function": function}]})
}

fn list(model: Value) -> Response {
    reply(200, json!({"object": "list", "data": [model]}))
}

fn lines(message: &Value, prompt_tokens: u64) -> Response {
    let first = json!({"model": "smol", "message": message, "done": false});
    let last = json!({
        "model": "smol", "message": {"role": "assistant", "content": ""}, "done": true,
        "done_reason": "stop", "prompt_eval_count": prompt_tokens, "eval_count": 10,
    });
    ([("content-type", "application/x-ndjson")], format!("{first}\n{last}\n")).into_response()
}

fn events(delta: &Value) -> Response {
    let choice = json!({"choices": [{"delta": delta, "finish_reason": "stop"}]});
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}});
    let body = format!("data: {choice}\n\ndata: {usage}\n\ndata: [DONE]\n\n");
    ([("content-type", "text/event-stream")], body).into_response()
}
