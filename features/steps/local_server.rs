//! A model server of the user's own, and what it was asked.

use cucumber::gherkin::Step;
use cucumber::{given, then};
use serde_json::{Value, json};
use tokio::net::TcpSocket;

use crate::kit::local_server::LocalServer;
use crate::kit::matching::has;
use crate::kit::world::World;

fn server(world: &World) -> &LocalServer {
    world.local_server.as_ref().expect("a local server")
}

#[given(
    regex = r"^(Ollama|llama\.cpp|an older llama\.cpp|vLLM|LM Studio) serves a model(?: with a context of|) ?(\d*)$"
)]
fn serves(world: &mut World, program: String, context: String) {
    let server = LocalServer::start(program, context.parse().ok());
    world.sandbox.variables.insert("OLLAMA_HOST".into(), server.url.clone());
    world.local_server = Some(server);
}

#[given(regex = r"^that model (.+)$")]
fn trait_of_model(world: &mut World, words: String) {
    server(world).state.send_modify(|state| match words.as_str() {
        "has no tools" => state.lacks_tools = true,
        "takes minutes to read a prompt on the OpenAI route" => state.is_slow = true,
        "is loaded by the first request" => state.loads_on_demand = true,
        other => panic!("no model {other}"),
    });
}

#[given("Ollama is not running")]
fn not_running(world: &mut World) {
    let reserved = TcpSocket::new_v4().unwrap();
    reserved.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = reserved.local_addr().unwrap().to_string();
    world.sandbox.variables.insert("OLLAMA_HOST".into(), address);
    world.reserved_port = Some(reserved);
}

#[given(regex = r"^the session uses that server as type (\w+), with the model (.+)$")]
fn configured(world: &mut World, kind: String, row: String, step: &Step) {
    let base = format!("{}/v1", server(world).url);
    let row = world.data(&row, step);
    world.sandbox.configure(json!({
        "providers": [{"name": "local", "type": kind, "api_base": base}],
        "agent": {"model": row["model"]},
        "models": [row],
    }));
}

async fn requests_to(world: &World, path: &str) -> Vec<Value> {
    world.end_of_turn().await;
    let state = server(world).state.borrow();
    state.requests.iter().filter(|(to, _)| to == path).map(|(_, body)| body.clone()).collect()
}

#[then(regex = r"^the local server was asked for (\S+) (\d+) times?$")]
async fn asked(world: &mut World, path: String, times: usize) {
    assert_eq!(requests_to(world, &path).await.len(), times);
}

#[then(regex = r"^each request to (/\S+) has (.+)$")]
async fn each_has(world: &mut World, path: String, part: String, step: &Step) {
    let (requests, part) = (requests_to(world, &path).await, world.data(&part, step));
    assert!(!requests.is_empty(), "no request went to {path}");
    for request in requests {
        assert!(has(&request, &part), "{:.1000}", request.to_string());
    }
}
