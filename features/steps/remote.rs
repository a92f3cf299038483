//! Clients of a host's `/acp`, and the network on the way there.

use cucumber::gherkin::Step;
use cucumber::{given, then, when};
use futures_util::{SinkExt, StreamExt, stream};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::model::turn;
use crate::kit::editor::Editor;
use crate::kit::editor::view::{Prompt, View};
use crate::kit::proxy::Condition;
use crate::kit::wait::within_deadline;
use crate::kit::world::World;

const CUT_SEED: u64 = 5;

/// Behind a proxy, if the step says so. It offers its buffers, as Zed does.
#[given(regex = r"^a remote editor( behind a proxy|)(?: with (.+))?$")]
async fn remote_editor(world: &mut World, route: String, flags: String) {
    let flags = format!("{} {flags}", world.remote_flags(!route.is_empty()));
    let flags = world.words(&flags);
    let editor = Editor::start(world.laptop(), &flags);
    world.greet(editor, true).await;
}

/// Unlike `a new editor loads the session`, this does not wait for a turn to end.
#[when("another remote editor loads the session")]
async fn load(world: &mut World) {
    remote_editor(world, String::new(), String::new()).await;
    let cwd = world.laptop().workspace.clone();
    let params = json!({"sessionId": world.session, "cwd": cwd, "mcpServers": []});
    world.call("session/load", params).await;
}

#[when("the user turns to the other editor")]
fn other_editor(world: &mut World) {
    world.editors.reverse();
}

#[when(regex = r"^the connection (drops|stalls|is back)$")]
fn network(world: &mut World, change: String) {
    world.proxy.as_ref().expect("a proxy").line.send_modify(|line| {
        line.condition = match change.as_str() {
            "drops" => Condition::Down,
            "stalls" => Condition::Stalled,
            _ => Condition::Up,
        }
    });
}

#[when(regex = r#"^the model streams (\d+) MiB and then says "([^"]+)"$"#)]
async fn flood(world: &mut World, mebibytes: usize, last: String) {
    let piece = format!("and say {}\n", "x".repeat(32 << 10));
    turn(world, &format!("say Here.\n{}and say {last}", piece.repeat(mebibytes * 32))).await;
}

/// Unlike `the turn fails`, this allows a prompt on screen meanwhile.
#[then("the turn is broken off")]
async fn broken_off(world: &mut World) {
    world.response = world.editor().await.response_to_turn().await;
}

/// `{n}` in the script is a number that no other round has.
#[then(regex = r"^(\d+) cuts change nothing that the editor sees of (\d+) rounds of:$")]
async fn cuts_change_nothing(world: &mut World, cuts: usize, rounds: usize, step: &Step) {
    let (round, line) =
        (world.block("", step), world.proxy.as_ref().expect("a proxy").line.clone());
    let (mut random, mut uncut_bytes) = (fastrand::Rng::with_seed(CUT_SEED), None);
    let mut transcripts = Vec::new();
    for run in 0..2 {
        world.new_session().await;
        line.send_modify(|line| {
            line.carried = 0;
            while let Some(bytes) = uncut_bytes.filter(|_| line.cuts.len() < cuts) {
                line.cuts.insert(random.usize(1..bytes));
            }
        });
        let asked_before = world.editor().await.view(|view| view.prompts.len());
        let numbered = (0..rounds).map(|n| round.replace("{n}", &format!("{run}.{n}.")));
        turn(world, &numbered.collect::<String>()).await;
        let editor = world.editor().await;
        let end = editor.response_to_turn().await;
        assert_eq!(end["result"]["stopReason"], "end_turn", "{end}");
        let lines = editor.view(|view| transcript(view, editor.seen_before, asked_before));
        // A child's prompt shows its task, which has the number of the run.
        let unnumbered = lines.iter().map(|line| line.replace(&format!(" {run}."), " "));
        transcripts.push(Vec::from_iter(unnumbered));
        uncut_bytes = Some(line.borrow().carried);
    }
    assert!(line.borrow().cuts.is_empty(), "not every cut was made");
    assert_eq!(transcripts[0], transcripts[1]);
}

/// Leaves out what differs between any two runs: ids, and a child's report and running figures.
fn transcript(view: &View, updates_before: usize, prompts_before: usize) -> Vec<String> {
    let is_steady = |update: &&Value| {
        let kind = update["sessionUpdate"].as_str().unwrap_or_default();
        !matches!(kind, "usage_update" | "available_commands_update")
            && (update["content"].is_array() || update["_meta"]["coddy"]["task"].is_null())
    };
    let mut lines: Vec<String> = Vec::new();
    for update in view.updates[updates_before..].iter().filter(is_steady) {
        let (kind, content) = (update["sessionUpdate"].to_string(), &update["content"]);
        match (content["text"].as_str(), lines.last_mut()) {
            // Where text is split depends on how the model's stream was read.
            (Some(text), Some(last)) if last.starts_with(&kind) => last.push_str(text),
            (Some(text), _) => lines.push(kind + text),
            (None, _) => {
                let content = Some(content.to_string()).filter(|text| !text.contains("sess_"));
                lines.push(format!("{kind} {} {content:?}", update["status"]));
            }
        }
    }
    lines.extend(view.prompts[prompts_before..].iter().map(Prompt::title));
    lines
}

async fn connect(world: &World, path: &str) -> Result<WebSocketStream<TcpStream>, Error> {
    let port = world.host.as_ref().expect("a host").port();
    let stream = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    let url = format!("ws://127.0.0.1:{port}{}", world.expand(path));
    Ok(tokio_tungstenite::client_async(url, stream).await?.0)
}

#[then(regex = r"^a WebSocket to (\S+) is refused with (\d+)$")]
async fn refused(world: &mut World, path: String, status: u16) {
    match connect(world, &path).await.map(drop) {
        Err(Error::Http(response)) => assert_eq!(response.status(), status),
        other => panic!("the handshake ended with {other:?}"),
    }
}

#[when(regex = r"^a WebSocket to (\S+) is cut$")]
async fn cut(world: &mut World, path: String) {
    connect(world, &path).await.unwrap();
}

/// Each one that is taken is cut at once.
#[then(regex = r"^a WebSocket to (\S+) is soon refused with (\d+)$")]
async fn soon_refused(world: &mut World, path: String, status: u16) {
    let is_refusal = |end| matches!(end, Err(Error::Http(response)) if response.status() == status);
    let tries = async { while !is_refusal(connect(world, &path).await) {} };
    within_deadline("the refusal", tries).await;
}

#[then(regex = r"^after (\d+) WebSockets to (\S+) the next is refused with (\d+)$")]
async fn too_many(world: &mut World, count: usize, path: String, status: u16) {
    coddy_tools::shell::raise_descriptor_limit();
    // Many at a time, so that the first are not dropped as silent before the last is made.
    let sockets = stream::iter(0..count).map(|_| connect(world, &path)).buffered(256);
    let _held: Vec<_> = sockets.map(Result::unwrap).collect().await;
    refused(world, path, status).await;
}

/// The response is the prompt's, with the `text` that was streamed.
#[when(regex = r#"^a plain WebSocket client says "([^"]+)"$"#)]
async fn plain_client(world: &mut World, prompt: String) {
    let mut socket = connect(world, "/acp?access_token={token}").await.unwrap();
    let mut text = String::new();
    let mut call = async |method: &str, params: Value| {
        let request = json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
        socket.send(Message::text(format!("{request:#}"))).await.unwrap();
        loop {
            let frame = within_deadline("a frame", socket.next()).await.unwrap().unwrap();
            assert!(!frame.is_binary(), "a client that did not ask for counts was sent one");
            let message: Value = serde_json::from_slice(&frame.into_data()).unwrap_or_default();
            text.extend(message["params"]["update"]["content"]["text"].as_str());
            if message["id"] == method {
                break message;
            }
        }
    };
    call("initialize", json!({"protocolVersion": 1})).await;
    let new = call("session/new", json!({"cwd": world.sandbox.workspace, "mcpServers": []})).await;
    let blocks = json!([{"type": "text", "text": prompt}]);
    let params = json!({"sessionId": new["result"]["sessionId"], "prompt": blocks});
    world.response = call("session/prompt", params).await;
    world.response["result"]["text"] = text.into();
}
