use std::sync::Arc;

use coddy_config::Env;
use futures_util::stream;
use serde_json::json;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::*;
use crate::testing::*;
use crate::{ModelError, Piece, Providers, ReplyStream};

const STREAM_HEAD: &str =
    "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";

/// A model and its server, whose every move the test makes.
struct Rig {
    model: Model,
    listener: TcpListener,
    connection: Option<BufReader<TcpStream>>,
    _home: TempDir,
}

impl Rig {
    /// `HOST` in the provider's keys stands for the server.
    async fn new(provider: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let provider = provider.replace("HOST", &listener.local_addr().unwrap().to_string());
        let row = "model: p/m, price: {input: 2, output: 10, cache_read: 1}";
        let (home, env) =
            (tempfile::tempdir().unwrap(), Env::from_iter([("P_API_KEY", "sk-variable")]));
        let model = model_of(&config(home.path(), &provider, row, env));
        Self { model, listener, connection: None, _home: home }
    }

    /// Makes a request and answers it. Returns its head, in lower case.
    async fn exchange(&mut self, response: &str) -> (String, Result<ReplyStream, ModelError>) {
        let mut request = self.model.open_request("", &[], None);
        request.push(&user("Hi"));
        let serve = async {
            while self.connection.is_none() {
                let mut connection = BufReader::new(self.listener.accept().await.unwrap().0);
                // A loopback server that was slow once is asked for its models.
                if !connection.fill_buf().await.unwrap().starts_with(b"GET") {
                    self.connection = Some(connection);
                }
            }
            let (connection, mut head) = (self.connection.as_mut().unwrap(), String::new());
            while connection.read_line(&mut head).await.unwrap() > 2 {}
            let mut sent = vec![0; body(&request).len()];
            connection.read_exact(&mut sent).await.unwrap();
            assert_eq!(sent, body(&request).as_bytes());
            assert!(head.contains(&format!("content-length: {}\r\n", sent.len())), "{head}");
            connection.write_all(response.as_bytes()).await.unwrap();
            if response.is_empty() {
                self.connection = None;
            }
            head.to_lowercase()
        };
        let both = async { tokio::join!(serve, self.model.stream(&request)) };
        tokio::time::timeout(Duration::from_secs(60), both).await.unwrap()
    }

    async fn refusal(&mut self, status: &str, body: &str) -> (String, ModelError) {
        let response = format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let (head, reply) = self.exchange(&response).await;
        (head, reply.err().unwrap())
    }

    async fn wait_for_close(&mut self) {
        let read = self.connection.as_mut().unwrap().read(&mut [0]).await;
        assert_eq!(read.unwrap_or(0), 0);
    }
}

fn chunk(data: &str) -> String {
    format!("{:x}\r\n{data}\r\n", data.len())
}

fn words(count: usize) -> String {
    STREAM_HEAD.to_owned() + &chunk(&delta(json!({"content": "a"}))).repeat(count)
}

const OPENAI: &str = "type: openai, api_base: 'http://HOST/v1/'";

#[tokio::test]
async fn chunks_of_one_write_are_one_piece_and_the_connection_serves_again() {
    let mut rig = Rig::new(OPENAI).await;
    let tokens = json!({"prompt_tokens": 3, "completion_tokens": 1, "prompt_cache_hit_tokens": 2});
    let last = finish("stop") + &events([json!({"usage": tokens})]) + "data: [DONE]\n\n";
    for _ in 0..3 {
        let (head, reply) = rig.exchange(&(words(50) + &chunk(&last) + &chunk(""))).await;
        assert!(head.starts_with("post /v1/chat/completions "), "{head}");
        assert!(head.contains("authorization: bearer sk-variable\r\n"), "{head}");
        let mut reply = reply.unwrap();
        assert_eq!(reply.next().await, Ok(Piece::Text("a".repeat(50))));
        let Ok(Piece::Done(completion)) = reply.next().await else { panic!("no completion") };
        assert_eq!(completion.usage.unwrap().cost, Some(14e-6));
    }
}

#[tokio::test]
async fn a_response_that_stays_open_delays_nothing() {
    let mut rig = Rig::new(OPENAI).await;
    let mut reply = rig.exchange(&(words(1) + &chunk("data: [DONE]\n\n"))).await.1.unwrap();
    assert_eq!(reply.next().await, Ok(Piece::Text("a".into())));
    assert!(matches!(reply.next().await, Ok(Piece::Done(_))));
    rig.wait_for_close().await;
}

#[tokio::test]
async fn dropping_a_reply_closes_its_connection() {
    let mut rig = Rig::new(OPENAI).await;
    drop(rig.exchange(&words(1)).await.1.unwrap());
    rig.wait_for_close().await;
}

#[tokio::test]
async fn text_comes_before_the_fault_that_followed_it() {
    let mut rig = Rig::new(OPENAI).await;
    let mut reply = rig.exchange(&words(5)).await.1.unwrap();
    rig.connection = None;
    assert_eq!(reply.next().await, Ok(Piece::Text("aaaaa".into())));
    assert_eq!(reply.next().await.unwrap_err().kind, ErrorKind::Interrupted);

    let hung_up = rig.exchange("").await.1.err().unwrap();
    assert_eq!(hung_up.kind, ErrorKind::Unavailable { retry_after: None });
}

#[tokio::test]
async fn a_port_where_nothing_listens_is_unreachable() {
    let reserved = TcpSocket::new_v4().unwrap();
    reserved.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let base = format!("type: openai, api_base: 'http://{}'", reserved.local_addr().unwrap());
    let model = model(&base, "model: p/m");
    let error = model.stream(&model.open_request("", &[], None)).await.err().unwrap();
    assert_eq!(error.kind, ErrorKind::Unreachable, "{error}");
}

#[tokio::test]
async fn timeout_ms_limits_the_whole_request() {
    let rig = Rig::new(&format!("{OPENAI}, timeout_ms: 1")).await;
    let error = rig.model.stream(&rig.model.open_request("", &[], None)).await.err().unwrap();
    assert!(error.message.ends_with("raise this provider's timeout_ms"), "{error}");
}

#[tokio::test]
async fn a_refusal_is_explained_without_secrets_and_a_redirect_is_not_followed() {
    let provider = "type: anthropic, api_base: 'http://me:pw@HOST/v1?t=1', api_key: sk-literal";
    let mut rig = Rig::new(provider).await;
    let host = rig.listener.local_addr().unwrap();
    let said = json!({"error": {"message": "Slow\ndown, sk-literal\u{1b}."}}).to_string();
    let (head, error) = rig.refusal("429 Busy\r\nretry-after: 2", &said).await;
    assert!(head.starts_with("post /v1/messages?t=1 ") && head.contains("x-api-key: sk-literal"));
    let expected = ModelError {
        kind: ErrorKind::RateLimited { retry_after: Some(Duration::from_secs(2)) },
        message: format!(
            "provider \"p\" (http://{host}/v1): HTTP 429: Slow down, [redacted by \
             coddy]\\u{{1b}}; wait, or lower subagents.max_concurrent"
        ),
    };
    assert_eq!(error, expected);

    let (_, moved) = rig.refusal("307 Moved\r\nlocation: /elsewhere", "").await;
    assert!(moved.message.contains("HTTP 307: /elsewhere; redirects are not followed"), "{moved}");
    let (_, page) = rig.refusal("200 OK", &"<p>Sign in</p>".repeat(1_000)).await;
    assert!(page.message.contains("not a model's reply: <p>Sign in") && page.message.len() < 800);
}

#[tokio::test]
async fn a_404_points_at_v1_only_where_that_is_missing() {
    for (provider, has_hint) in [("type: openai, api_base: 'http://HOST'", true), (OPENAI, false)] {
        let (_, error) = Rig::new(provider).await.refusal("404 Not Found", "").await;
        assert_eq!(error.message.ends_with("ends in /v1"), has_hint, "{error}");
    }
}

#[tokio::test]
async fn a_configured_proxy_carries_the_request() {
    let mut rig = Rig::new(&format!("{OPENAI}, proxy: 'http://HOST'")).await;
    let (head, _) = rig.refusal("503 Busy", "").await;
    assert!(head.starts_with("post http://127.0.0.1:"), "{head}");
}

#[cfg(unix)]
#[tokio::test]
async fn a_key_command_runs_once_and_again_after_a_401() {
    let command = "printf 1 >> runs; read n < runs; echo sk-made-$$n; echo note";
    let mut rig = Rig::new(&format!("{OPENAI}, api_key_command: '{command}'")).await;
    let passing = |retry_after| ErrorKind::Unavailable { retry_after };
    for (status, key, kind) in [
        ("503 Busy", "sk-made-1", passing(None)),
        ("401 Expired", "sk-made-1", passing(Some(Duration::ZERO))),
        ("401 Wrong", "sk-made-11", ErrorKind::Unauthenticated),
    ] {
        let (head, error) = rig.refusal(status, key).await;
        assert!(head.contains(&format!("bearer {key}\r\n")), "{head}");
        assert_eq!((error.kind, error.message.contains("sk-made")), (kind, false));
    }

    let rig = Rig::new(&format!("{OPENAI}, api_key_command: 'echo sk-partial; exit 3'")).await;
    let error = rig.model.stream(&rig.model.open_request("", &[], None)).await.err().unwrap();
    assert!(error.message.contains("api_key_command: it failed (exit status: 3);"), "{error}");
}

#[tokio::test]
async fn a_vendor_without_a_key_and_a_foreign_type_fail_before_any_request() {
    // Through the rig, so that nothing could leave this machine.
    let rig = Rig::new("type: anthropic, proxy: 'http://HOST'").await;
    let mut config = rig.model.config().clone();
    config.env = Env::default();
    let keyless = model_of(&Arc::new(config.clone()));
    let error = keyless.stream(&keyless.open_request("", &[], None)).await.err().unwrap();
    assert!(error.message.contains("P_API_KEY is not set in the environment"), "{error}");

    config.providers[0].kind = "devin".into();
    let error = Providers::default().model(&Arc::new(config), "p/m").err().unwrap();
    assert!(error.message.contains(r#"the type "devin" is not supported"#), "{error}");
}

#[cfg(unix)]
#[tokio::test]
async fn a_key_command_may_neither_flood_nor_hang() {
    let refusal = async |command: &str| {
        let rig = Rig::new(&format!("{OPENAI}, api_key_command: '{command}'")).await;
        rig.model.learn_key().await.unwrap_err().message
    };
    assert!(refusal("printf %065536d 0").await.contains("it printed too much for a key"));
    tokio::time::pause();
    assert!(refusal("exec /bin/sleep 600").await.contains("no key came in 30s"));
}

#[tokio::test(start_paused = true)]
async fn only_the_start_of_a_refusal_is_waited_for() {
    let model = Rig::new(OPENAI).await.model;
    let endpoint = Endpoint::at(&crate::chat::CHAT, "http://127.0.0.1").unwrap();
    let endless = stream::repeat(Bytes::from_static(&[b'x'; 1024])).boxed();
    for (body, seconds) in [(endless, 0), (stream::pending().boxed(), 5)] {
        let body = reqwest::Body::wrap_stream(body.map(Ok::<_, std::io::Error>));
        let response = http::Response::builder().status(400).body(body).unwrap();
        let began = tokio::time::Instant::now();
        let failure = model.link(&endpoint).rejected(response.into(), None).await;
        assert_eq!(began.elapsed().as_secs(), seconds);
        assert!(failure.cause.starts_with("HTTP 400") && failure.cause.len() < 65 << 10);
    }
}

#[tokio::test]
async fn a_server_that_is_asked_for_its_models_has_little_time_and_room() {
    let rig = Rig::new(OPENAI).await;
    let config = Arc::new(rig.model.config().clone());
    let (providers, provider) = (Providers::default(), rig.model.provider());
    let flood = async {
        let mut connection = rig.listener.accept().await.unwrap().0;
        connection.readable().await.unwrap();
        connection.write_all(STREAM_HEAD.as_bytes()).await.unwrap();
        while connection.write_all(chunk(&" ".repeat(1 << 20)).as_bytes()).await.is_ok() {}
    };
    let error = tokio::join!(flood, providers.served(&config, provider)).1.unwrap_err();
    assert!(error.message.contains("answer is larger than 4 MiB"), "{error}");

    tokio::time::pause();
    let error = providers.served(&config, provider).await.unwrap_err();
    assert!(error.message.contains("no answer to /v1/models came in 3"), "{error}");
}

#[test]
fn a_local_model_is_waited_for_longer_unless_a_limit_is_set() {
    let limits = |settings: &coddy_config::AgentSettings| {
        (settings.llm_first_token_timeout_ms, settings.llm_stream_idle_timeout_ms)
    };
    let at = |base| model(&format!("type: openai, api_base: '{base}'"), "model: p/m");
    assert_eq!(limits(&at("https://models.test/v1").timeouts()), (90_000, 300_000));
    assert_eq!(limits(&at("http://localhost/v1").timeouts()), (1_800_000, 1_800_000));
    let set = coddy_config::AgentSettings { llm_first_token_timeout_ms: 5, ..Default::default() };
    assert_eq!(limits(&for_local_model(&set)), (5, 1_800_000));
}
