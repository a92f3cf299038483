//! What the editor and its user do, permission prompts aside.

use cucumber::gherkin::Step;
use cucumber::{given, then, when};
use serde_json::json;

use crate::kit::editor::Editor;
use crate::kit::matching::{fits, has, text_of};
use crate::kit::world::{Exit, World};

#[given(regex = r"^an editor starts coddy acp(.*)$")]
#[when(regex = r"^an(?:other)? editor starts coddy acp(.*)$")]
async fn start(world: &mut World, flags: String) {
    world.start_editor(&world.words(&flags), false).await;
}

#[given(regex = r"^an editor that advertises:(.*)$")]
async fn advertise(world: &mut World, rest: String, step: &Step) {
    world.capabilities = world.data(&rest, step);
}

#[given("an editor that offers its buffers")]
async fn start_with_files(world: &mut World) {
    world.start_editor(&[], true).await;
}

#[given(regex = r"^an editor whose user fills in every form with:(.*)$")]
async fn start_with_forms(world: &mut World, rest: String, step: &Step) {
    let editor = Editor::start(&world.sandbox, &[]);
    editor.desk.send_modify(|desk| desk.form = Some(world.data(&rest, step)));
    world.greet(editor, false).await;
}

#[given(regex = r#"^the unsaved buffer of ("[^"]+") holds (.+)$"#)]
async fn unsaved_buffer(world: &mut World, path: String, text: String) {
    let (path, text) = (world.path(&path), world.phrase(&text));
    world.editor().await.desk.send_modify(|desk| {
        desk.buffers.as_mut().expect("an editor that offers its buffers").insert(path, text);
    });
}

#[given(regex = r"^the editor answers no read until (\d+) are waiting$")]
async fn gather_reads(world: &mut World, count: usize) {
    world.editor().await.desk.send_modify(|desk| desk.reads_to_gather = count);
}

#[when("the user leaves that turn running and opens a new session")]
async fn second_session(world: &mut World) {
    world.editor().await.turn = None;
    world.new_session().await;
}

#[given("a session")]
#[when("the editor opens a new session")]
async fn new_session(world: &mut World) {
    world.new_session().await;
}

#[when(regex = r#"^a new editor (load|resume)s the session( ".+"|)$"#)]
async fn reopen(world: &mut World, method: String, id: String) {
    world.end_of_turn().await;
    if !id.is_empty() {
        world.session = Some(world.phrase(&id));
    }
    world.start_editor(&[], false).await;
    let params =
        json!({"sessionId": world.session, "cwd": world.sandbox.workspace, "mcpServers": []});
    world.call(&format!("session/{method}"), params).await;
}

#[when(regex = r"^the editor requests (\S+):(.*)$")]
async fn request(world: &mut World, method: String, rest: String, step: &Step) {
    let params = world.data(&rest, step);
    world.request(&method, params).await;
}

#[when(regex = r"^the editor writes (a line that is not UTF-8|a line of 65 MiB|the line .+)$")]
async fn bad_line(world: &mut World, which: String) {
    let line = match which.as_str() {
        "a line that is not UTF-8" => b"{\"jsonrpc\": \"2.0\", \"method\": \"\xff\xfe\"}".to_vec(),
        "a line of 65 MiB" => vec![b'x'; 65 << 20],
        quoted => world.phrase(quoted).into_bytes(),
    };
    let editor = world.editor().await;
    let earlier = editor.view(|view| view.anonymous_errors.len());
    editor.desk.borrow().send_line(line);
    world.response =
        editor.until("an error", |view| view.anonymous_errors.get(earlier).cloned()).await;
}

#[given(regex = r"^the user sets (\w+) to (.+)$")]
#[when(regex = r"^the user sets (\w+) to (.+)$")]
async fn set_option(world: &mut World, option: String, value: String) {
    let value = world.phrase(&value);
    let params = json!({"sessionId": world.session().await, "configId": option, "value": value});
    world.call("session/set_config_option", params).await;
}

#[when(regex = r"^the user says (.+)$")]
async fn say(world: &mut World, text: String) {
    world.say(&world.phrase(&text)).await;
}

#[when(regex = r"^the user adds (.+)$")]
async fn add(world: &mut World, text: String) {
    let (session, text) = (world.session().await, world.phrase(&text));
    let editor = world.editor().await;
    let prompt = json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]});
    let id = editor.send("session/prompt", prompt);
    editor.added.push(id);
    // Requests are taken in order, so after this response the agent has the prompt.
    editor.request("_coddy/session/state", json!({"sessionId": session})).await;
}

#[then(regex = r"^what was added (?:ends with (\w+)|fails)$")]
async fn added_ends(world: &mut World, reason: String) {
    for id in std::mem::take(&mut world.editor().await.added) {
        let editor = world.editor().await;
        let response = editor.until("its response", |view| view.responses.get(&id).cloned()).await;
        let actual = response["result"]["stopReason"].as_str().unwrap_or_default();
        assert!(actual == reason, "the response is {response}");
        world.response = response;
    }
}

#[given(regex = r"^the user has said (.+)$")]
async fn has_said(world: &mut World, text: String) {
    say(world, text).await;
    turn_ends(world, "end_turn".into()).await;
}

#[when(regex = r"^the user sends the blocks:(.*)$")]
async fn send_blocks(world: &mut World, rest: String, step: &Step) {
    world.prompt(world.data(&rest, step)).await;
}

#[when(regex = r"^the user cancels( the child|)$")]
async fn cancel(world: &mut World, child: String) {
    let session = if child.is_empty() { world.session().await } else { world.expand("{child}") };
    world.editor().await.cancel(&session);
}

#[then(regex = r"^the editor is offered the commands (.+)$")]
async fn commands_offered(world: &mut World, names: String) {
    let names: Vec<_> = world.phrases(&names).iter().map(|name| json!({"name": name})).collect();
    let offers = |update: &serde_json::Value| {
        names.iter().all(|name| has(&update["availableCommands"], &json!([name])))
    };
    world.editor().await.until("the commands", |view| view.updates.iter().position(offers)).await;
}

/// Unlike a check of `the updates`, this does not wait for the end of the turn.
#[then(regex = r"^the editor gets an update with (.+)$")]
async fn gets_update(world: &mut World, part: String, step: &Step) {
    let pattern = world.data(&part, step);
    world
        .editor()
        .await
        .until(&part, |view| view.updates.iter().position(|it| has(it, &pattern)))
        .await;
}

#[when(regex = r"^the terminal shows (.+)$")]
#[then(regex = r"^the terminal shows (.+)$")]
async fn terminal_shows(world: &mut World, text: String) {
    let text = world.phrase(&text);
    world.editor().await.until(&text, |view| view.terminal().find(&text)).await;
}

#[when("the editor quits")]
async fn quit(world: &mut World) {
    let (status, stderr) = world.editor().await.quit().await;
    world.exit = Some(Exit { status: status.code(), stdout: String::new(), stderr });
}

#[when("the agent is killed with SIGKILL")]
async fn kill(world: &mut World) {
    world.editor().await.kill().await;
}

#[when(regex = r"^the editor shows (.+)$")]
#[then(regex = r"^the editor shows (.+)$")]
async fn shows(world: &mut World, text: String) {
    let text = world.phrase(&text);
    let editor = world.editor().await;
    let start = editor.seen_before;
    editor.until(&text, |view| view.text("agent_message_chunk", start).find(&text)).await;
}

#[when(regex = r"^(\d+) running cards? shows? (.+)$")]
#[then(regex = r"^(\d+) running cards? shows? (.+)$")]
async fn cards_show(world: &mut World, count: usize, phrases: String) {
    let phrases = world.phrases(&phrases);
    let shows = |title: &String| phrases.iter().all(|phrase| fits(title, &format!("*{phrase}*")));
    let editor = world.editor().await;
    let titled = editor.until("such titles", |view| {
        let titles = view.open_cards().map(|card| text_of(&card.call["title"]));
        (titles.filter(shows).count() == count).then_some(())
    });
    titled.await;
}

#[when(regex = r"^the turn ends with (\w+)$")]
#[then(regex = r"^the turn ends with (\w+)$")]
async fn turn_ends(world: &mut World, reason: String) {
    let response = world.end_of_turn().await.expect("a turn");
    assert!(response["result"]["stopReason"] == reason, "the response is {response}");
}

#[then("the turn fails")]
async fn turn_fails(world: &mut World) {
    world.response = world.end_of_turn().await.expect("a turn");
    assert!(world.response.get("error").is_some(), "the response is {}", world.response);
}
