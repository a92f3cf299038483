//! A client that asks too much, or answers nothing.

use agent_client_protocol_schema::v1::FileSystemCapabilities;
use coddy_store::{Part, SessionId};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

use super::editor::ClientBuffers;
use super::*;
use crate::testing::engine;

/// Sends one request `count` times at once, and returns the responses.
async fn responses(engine: Arc<Engine>, count: usize, method: &str, params: Value) -> Vec<Value> {
    let request = |id| format!("{}\n", json!({"id": id, "method": method, "params": params}));
    let (input, mut output) = (String::from_iter((0..count).map(request)), String::new());
    let (mut ours, theirs) = duplex(64 << 10);
    let lines = (input.as_bytes(), theirs);
    let serving = Agent::alone(engine, Terms::default()).run(lines, std::future::pending());
    tokio::join!(serving, ours.read_to_string(&mut output)).1.unwrap();
    output.lines().map(|line| line.parse().unwrap()).collect()
}

#[tokio::test(start_paused = true)]
async fn the_request_past_a_limit_is_refused() {
    let server = json!({"name": "a", "command": "a", "args": [], "env": []});
    for (count, method, servers, cause) in [
        (
            4097,
            "session/delete",
            0,
            "4096 requests are open, which is the limit; wait for responses",
        ),
        (9, "session/resume", 0, "the session is still loading; wait for that response"),
        (1, "session/new", 65, "a session takes 64 MCP servers at most; turn some off"),
        (1, "session/load", 65, "a session takes 64 MCP servers at most; turn some off"),
    ] {
        let (home, engine) = engine("");
        let session = engine.new_session(home.path()).unwrap();
        let id = if method == "session/delete" { "gone" } else { session.id().as_str() };
        let params =
            json!({"sessionId": id, "cwd": home.path(), "mcpServers": vec![&server; servers]});
        let all = responses(engine, count, method, params).await;
        let refused = all
            .iter()
            .filter_map(|it| Some((it["id"].as_u64()?, it["error"]["message"].as_str()?)));
        assert_eq!(Vec::from_iter(refused), [(count as u64 - 1, cause)]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_that_reads_nothing_is_no_longer_read() {
    let (_home, engine) = engine("");
    let ((mut ours, input), (_unread, output)) = (duplex(4096), duplex(4096));
    let flood = format!("{}\n", json!({"id": "x".repeat(64 << 10), "method": "none"})).repeat(64);
    let hour = std::time::Duration::from_secs(3600);
    let serving =
        Agent::alone(engine, Terms::default()).run((input, output), std::future::pending());
    tokio::select! {
        () = serving => panic!("the connection ended"),
        sent = tokio::time::timeout(hour, ours.write_all(flood.as_bytes())) => assert!(sent.is_err()),
    }
}

#[tokio::test(start_paused = true)]
async fn only_so_many_busy_chats_are_listed() {
    let (home, engine) =
        engine("providers: [{name: p, type: replay, script: s.yaml}]\nmodels: [{model: p/m}]");
    std::fs::write(home.path().join("s.yaml"), "[{pace_ms: 9000, replies: [{text: a}]}]").unwrap();
    for _ in 0..65 {
        let session = engine.new_session(home.path()).unwrap();
        coddy_engine::ops::prompt(&session, vec![Part::Text("a".into())]).unwrap();
    }
    let all = responses(engine, 1, "_coddy/sessions/busy", json!({})).await;
    assert_eq!(all[0]["result"]["sessions"].as_array().unwrap().len(), 64);
}

#[tokio::test(start_paused = true)]
async fn an_editor_that_never_answers_is_given_up() {
    let offer = FileSystemCapabilities::new().read_text_file(true).write_text_file(true);
    let editor = ClientBuffers::offered(&offer, &Arc::default(), &SessionId::mint()).unwrap();
    let began = tokio::time::Instant::now();
    let answers = tokio::join!(editor.read("/a".as_ref()), editor.write("/a".as_ref(), ""));
    assert_eq!(answers, (None, Err("the editor did not answer".into())));
    assert_eq!(began.elapsed().as_secs(), 30);
}
