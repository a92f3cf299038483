//! What the model's server takes and refuses, whatever the model would have said.

use std::collections::{HashMap, HashSet};

use cucumber::gherkin::Step;
use cucumber::{given, then, when};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::kit::matching::fits;
use crate::kit::model::cache::{Cache, LEAST_TOKENS};
use crate::kit::model::{Aversion, HANDWRITTEN, Minds, tunnel};
use crate::kit::wait::within_deadline;
use crate::kit::world::World;

#[given(
    regex = r#"^the server refuses requests that hold ("(?:[^"\\]|\\.)*"|'[^']*') with (\d+) (.+)$"#
)]
#[when(
    regex = r#"^the server refuses requests that hold ("(?:[^"\\]|\\.)*"|'[^']*') with (\d+) (.+)$"#
)]
async fn refuses_text(world: &mut World, text: String, code: u16, message: String) {
    refuse(world, Minds::Text(world.phrase(&text)), code, &message).await;
}

#[given(regex = r"^the server refuses requests over (\d+) bytes with (\d+) (.+)$")]
#[when(regex = r"^the server refuses requests over (\d+) bytes with (\d+) (.+)$")]
async fn refuses_size(world: &mut World, bytes: usize, code: u16, message: String) {
    refuse(world, Minds::MoreBytesThan(bytes), code, &message).await;
}

async fn refuse(world: &World, minds: Minds, code: u16, message: &str) {
    world.end_of_turn().await;
    let aversion = Aversion { minds, code, message: world.phrase(message) };
    world.model.state.send_modify(|state| state.aversions.push(aversion));
}

#[given("the server takes every request again")]
#[when("the server takes every request again")]
async fn relents(world: &mut World) {
    world.end_of_turn().await;
    world.model.state.send_modify(|state| state.aversions.clear());
}

#[then(regex = r"^the server has refused (\d+) requests?$")]
async fn refused(world: &mut World, count: usize) {
    world.end_of_turn().await;
    assert_eq!(world.model.state.borrow().refused, count);
}

#[given("the server counts tokens and keeps a prompt cache")]
fn keeps_a_cache(world: &mut World) {
    world.model.state.send_modify(|state| state.cache = Some(Cache::default()));
}

#[given("the server also answers at OpenAI's own address")]
fn stands_in_for_openai(world: &mut World) {
    let certificate = tunnel::certificate().display().to_string();
    let variables = [("HTTPS_PROXY", world.model.url.clone()), ("SSL_CERT_FILE", certificate)];
    world.sandbox.variables.extend(variables.map(|(name, value)| (name.to_owned(), value)));
}

#[then("each request reads all of the one before it in its session from the cache")]
async fn reads_the_cache(world: &mut World) {
    world.end_of_turn().await;
    let state = world.model.state.borrow();
    let (mut latest, mut readers) = (HashMap::new(), HashSet::new());
    for request in &state.requests {
        let session = request.user_texts().remove(0);
        let before = latest.insert(session.clone(), request.usage);
        if let Some(before) = before.filter(|before| before.input >= LEAST_TOKENS) {
            assert!(request.usage.cached >= before.input, "{:?} after {before:?}", request.usage);
            readers.insert(session);
        }
    }
    assert_eq!(readers.len(), latest.len(), "a session never read from the cache");
}

/// Sends a request in coddy's place, to show that a rule bites.
#[then(regex = r#"^the server answers (\d+) (".*") to (/\S+):(.*)$"#)]
async fn answers(
    world: &mut World,
    code: u16,
    said: String,
    path: String,
    rest: String,
    #[step] step: &Step,
) {
    let body = world.data(&rest, step).to_string();
    let mut stream =
        TcpStream::connect(world.model.url.trim_start_matches("http://")).await.unwrap();
    let head = format!("POST {path} HTTP/1.1\r\nHost: test\r\nAnthropic-Version: 2023-06-01");
    let request =
        format!("{head}\r\n{HANDWRITTEN}: yes\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut response = String::new();
    within_deadline("the server's answer", stream.read_to_string(&mut response)).await.unwrap();
    let expected = format!("HTTP/1.1 {code} *{}*", world.phrase(&said));
    assert!(fits(&response, &expected), "{response}");
    world.model.state.send_modify(|state| state.faults.clear());
}
