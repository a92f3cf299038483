//! A script that talks to the host over REST and SSE. What it gets back is `the response`.

use cucumber::gherkin::Step;
use cucumber::{given, then, when};
use futures_util::{StreamExt, stream};
use reqwest::{Client, RequestBuilder, Response};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

use crate::kit::http::{EventStream, client, data};
use crate::kit::matching::{has, items, text_of};
use crate::kit::openapi::Document;
use crate::kit::wait::within_deadline;
use crate::kit::world::World;

const SESSION_HEADER: &str = "x-coddy-session-id";

fn bare(world: &World, client: &Client, route: &str) -> RequestBuilder {
    let (method, path) = route.split_once(' ').unwrap();
    client.request(method.parse().unwrap(), world.expand(&format!("{{host}}{path}")))
}

/// With the token, and with the scenario's session once it has one.
fn request(world: &World, route: &str, body: &str) -> RequestBuilder {
    let request = bare(world, &client(), route).bearer_auth(world.expand("{token}"));
    let request = request.header(SESSION_HEADER, world.session.as_deref().unwrap_or_default());
    request.body(body.replace("{call}", &world.http.call))
}

async fn send(world: &mut World, request: RequestBuilder) -> Response {
    let response = within_deadline("the host's response", request.send()).await.unwrap();
    if let Some(id) = response.headers().get(SESSION_HEADER) {
        world.session = Some(id.to_str().unwrap().to_owned());
    }
    response
}

/// Every refusal must be JSON with a message.
async fn exchange(world: &mut World, request: RequestBuilder) -> u16 {
    let response = send(world, request).await;
    let status = response.status().as_u16();
    let body = data(&within_deadline("the body", response.text()).await.unwrap());
    assert!(status < 400 || body["error"]["message"].is_string(), "{status}: {body}");
    world.response = json!({"result": body});
    status
}

#[when(regex = r"^([A-Z]+ /\S*) gets (\d+)(?: for:(.*))?$")]
#[then(regex = r"^([A-Z]+ /\S*) gets (\d+)(?: for:(.*))?$")]
async fn gets(world: &mut World, route: String, expected: u16, body: String, #[step] step: &Step) {
    let request = request(world, &route, &world.block(&body, step));
    assert_eq!(exchange(world, request).await, expected, "{}", world.response);
    if let Some(document) = world.http.document.as_mut().filter(|_| expected != 204) {
        document.check_reply(&route, &world.response["result"]);
    }
}

#[given("that replies are checked against the OpenAPI document")]
async fn fetch_document(world: &mut World) {
    exchange(world, request(world, "GET /openapi.json", "")).await;
    world.http.document = Some(Document::new(world.response["result"].take()));
}

#[then(regex = r"^every reply has a schema with named fields, but for (.+)$")]
fn all_typed(world: &mut World, free_form: String) {
    let document = world.http.document.as_ref().unwrap();
    let has_fields = |schema: &Value| {
        let name = schema["$ref"].as_str().and_then(|name| document.json.pointer(&name[1..]));
        name.is_some_and(|it| it["properties"].is_object() || it["allOf"].is_array())
    };
    let untyped = document.replies().into_iter().filter(|(_, schema)| !has_fields(schema));
    assert_eq!(untyped.map(|(name, _)| name).collect::<Vec<_>>().join(" and "), free_form);
}

/// `{digest}` is that of the definition in the reply before.
#[then(regex = r"^the editor gets the documented reply to (\S+):(.*)$")]
async fn documented_reply(world: &mut World, method: String, rest: String, step: &Step) {
    let rest = rest.replace("{digest}", &text_of(&world.response["result"]["item"]["digest"]));
    world.call(&method, world.data(&rest, step)).await;
    world.http.document.as_mut().unwrap().check_reply(&method, &world.response["result"]);
}

#[then("the extras of the editor's updates are as documented")]
async fn documented_extras(world: &mut World) {
    let extras = |update: &Value| update.pointer("/_meta/coddy").cloned();
    let all = world.editor().await.view(|view| view.updates.iter().filter_map(extras).collect());
    let one = json!({"$ref": "#/components/schemas/Extras", "unevaluatedProperties": false});
    world.http.document.as_ref().unwrap().check(&json!({"items": one, "minItems": 1}), &all);
}

#[then(regex = r"^the frames are as documented for (.+)$")]
fn documented_frames(world: &mut World, route: String) {
    let frames = items(&world.response["result"]["frames"]);
    assert!(!frames.is_empty());
    for frame in frames.iter().filter(|it| !it["data"].is_null() && it["data"] != "[DONE]") {
        world.http.document.as_ref().unwrap().check_frame(&route, frame);
    }
}

#[then("no documented reply is left unchecked")]
fn all_checked(world: &mut World) {
    assert_eq!(world.http.document.as_ref().unwrap().unchecked, Default::default());
}

#[when(regex = r"^the stream (\w+) is opened by ([A-Z]+ /\S*)( where it was cut|)(?: for:(.*))?$")]
async fn open(world: &mut World, name: String, route: String, resumes: String, body: String) {
    let mut request = request(world, &route, &world.expand(&body));
    if !resumes.is_empty() {
        request = request.header("last-event-id", &world.http.last_event_id);
    }
    let stream = EventStream::new(send(world, request).await);
    world.http.streams.insert(name, stream);
}

#[when(regex = r"^the stream (\w+) delivers:(.*)$")]
#[then(regex = r"^the stream (\w+) delivers:(.*)$")]
async fn delivers(world: &mut World, name: String, rest: String, #[step] step: &Step) {
    let (pattern, mut passed) = (world.data(&rest, step), Vec::new());
    while let Some(frame) = world.http.streams.get_mut(&name).unwrap().next().await {
        if !frame["id"].is_null() {
            world.http.last_event_id = frame["id"].to_string();
        }
        if has(&frame, &pattern) {
            let shown = [&frame["data"]["toolCallId"], &frame["data"]["toolCall"]["toolCallId"]];
            if let Some(id) = shown.into_iter().find_map(Value::as_str) {
                world.http.call = id.to_owned();
            }
            return;
        }
        passed.push(frame);
    }
    panic!("the stream ended after {}", json!(passed));
}

/// `the response` becomes the text and the frames that were still to come.
#[when(regex = r"^the stream (\w+) ends$")]
#[then(regex = r"^the stream (\w+) ends$")]
async fn ends(world: &mut World, name: String) {
    let (mut stream, mut frames) = (world.http.streams.remove(&name).unwrap(), Vec::new());
    while let Some(frame) = stream.next().await {
        frames.push(frame);
    }
    let texts = frames.iter().map(|frame| &frame["data"]["choices"][0]["delta"]["content"]);
    let text: String = texts.filter_map(Value::as_str).collect();
    world.response = json!({"result": {"text": text, "frames": frames}});
}

#[when(regex = r"^the stream (\w+) is cut$")]
fn cut(world: &mut World, name: String) {
    world.http.streams.remove(&name).unwrap();
}

#[when(regex = r#"^a client asks ("[^"]+") without a stream and leaves when the model starts$"#)]
async fn leaves(world: &mut World, input: String) {
    let body = format!(r#"{{"model": "agent", "input": {input}}}"#);
    let mut model = world.model.state.subscribe();
    tokio::select! {
        response = request(world, "POST /v1/responses", &body).send() => panic!("{response:?}"),
        _ = within_deadline("a request", model.wait_for(|state| !state.requests.is_empty())) => {}
    }
}

#[then(regex = r"^every documented route but /health gets (\d+) with (.+)$")]
async fn guarded(world: &mut World, expected: u16, fault: String) {
    exchange(world, request(world, "GET /openapi.json", "")).await;
    let (document, client) = (world.response["result"].take(), client());
    let (token, mut checked) = (world.expand("{token}"), 0);
    for (path, methods) in document["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys().filter(|_| path != "/health") {
            let route = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            let request = bare(world, &client, &route);
            let request = match fault.split_once(": ") {
                Some((name, value)) => request.bearer_auth(&token).header(name, value),
                None if fault == "a wrong token" => request.bearer_auth(&token[1..]),
                None => request,
            };
            assert_eq!(exchange(world, request).await, expected, "{route}");
            checked += 1;
        }
    }
    assert!(checked >= 20, "only {checked} routes are documented");
}

#[then(regex = r"^the host refuses the stream after (\d+) with (\d+)$")]
async fn too_many(world: &mut World, limit: usize, expected: u16) {
    let (client, route) = (client(), "GET /coddy/events?access_token={token}");
    for number in 0..limit {
        let stream = EventStream::new(send(world, bare(world, &client, route)).await);
        world.http.streams.insert(number.to_string(), stream);
    }
    let status = exchange(world, bare(world, &client, route)).await;
    assert_eq!(status, expected, "{}", text_of(&world.response));
}

/// `the response` becomes all that the last one is sent.
#[when(regex = r"^(\d+) connections are held open and one more is made$")]
async fn crowd(world: &mut World, count: usize) {
    coddy_tools::shell::raise_descriptor_limit();
    let port = world.host.as_ref().expect("a host").port();
    let connect = async |_| TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    // Many at a time, so that the first are not dropped as silent before the last is made.
    let _held: Vec<_> = stream::iter(0..count).map(connect).buffered(256).collect().await;
    let (mut last, mut sent) = (connect(count).await, String::new());
    within_deadline("the refusal", last.read_to_string(&mut sent)).await.unwrap();
    world.response = json!({"result": sent});
}

/// Asks until no run is in flight, and makes the job's session the scenario's.
#[when(regex = r"^the job (\S+) has come to rest$")]
async fn job_rests(world: &mut World, job: String) {
    let route = format!("GET /coddy/scheduler/jobs/{job}");
    within_deadline("the end of the run", async {
        while exchange(world, request(world, &route, "")).await != 200
            || world.response["result"]["running"] == true
        {}
    })
    .await;
    world.session = world.response["result"]["session_id"].as_str().map(str::to_owned);
}
