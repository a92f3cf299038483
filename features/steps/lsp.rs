//! What an author does in an editor that runs the language server.

use cucumber::when;
use serde_json::{Value, json};

use crate::kit::matching::items;
use crate::kit::sandbox;
use crate::kit::text_editor::TextEditor;
use crate::kit::wait::within_deadline;
use crate::kit::world::{Exit, World};

fn editor(world: &mut World) -> &mut TextEditor {
    world.text_editor.as_mut().expect("an open file")
}

/// What the editor shows becomes the response, for checks to look at.
async fn look(world: &mut World) {
    let editor = editor(world);
    editor.catch_up().await;
    let shown = json!({"diagnostics": editor.diagnostics, "messages": editor.messages});
    world.response = json!({"result": shown});
}

/// Like real editors, this one hides a byte order mark.
#[when(regex = r#"^the author opens ("[^"]+")$"#)]
async fn opens(world: &mut World, path: String) {
    let path = world.path(&path);
    let text = sandbox::read(&path).trim_start_matches('\u{feff}').to_owned();
    world.text_editor = Some(TextEditor::open(&world.sandbox, path, text).await);
    look(world).await;
}

#[when(regex = r"^the author opens (\d+) more beside it$")]
async fn opens_more(world: &mut World, count: usize) {
    let editor = editor(world);
    for number in 0..count {
        editor.path.set_file_name(format!("{number}.md"));
        editor.announce().await;
        // Reads what the server has said, so that no pipe fills.
        editor.request("textDocument/hover", Value::Null).await;
    }
    look(world).await;
}

#[when(regex = r#"^the author changes ("[^"]+" to ".*")$"#)]
async fn changes(world: &mut World, phrases: String) {
    let phrases = world.phrases(&phrases);
    let text = editor(world).text.replace(&phrases[0], &phrases[1]);
    editor(world).change(text).await;
    look(world).await;
}

#[when("the author saves")]
fn saves(world: &mut World) {
    let editor = editor(world);
    sandbox::write(&editor.path, &editor.text);
}

#[when(regex = r"^the author asks for (completion|hover|actions) on line (\d+)$")]
async fn asks(world: &mut World, what: String, line: usize) {
    world.response = editor(world).ask(&what.replace("actions", "codeAction"), line).await;
    if what == "actions" {
        editor(world).actions = world.response["result"].clone();
    }
}

#[when(regex = r#"^the author picks "([^"]+)"$"#)]
async fn picks(world: &mut World, title: String) {
    let editor = editor(world);
    let action = items(&editor.actions).iter().find(|action| action["title"] == *title);
    let action = action.unwrap_or_else(|| panic!("the actions are {}", editor.actions)).clone();
    if let Some(files) = action["edit"]["changes"].as_object() {
        for edit in files.values().flat_map(items) {
            editor.apply(edit).await;
        }
        return look(world).await;
    }
    world.response = editor.request("workspace/executeCommand", action["command"].clone()).await;
}

#[when(regex = r"^the author's editor (says exit|closes the pipe)$")]
async fn leaves(world: &mut World, how: String) {
    let editor = editor(world);
    if how == "says exit" {
        editor.request("shutdown", Value::Null).await;
        editor.notify("exit", Value::Null).await;
    }
    // Taken out, as `wait` would close it.
    let _input = editor.process.stdin.take().filter(|_| how == "says exit");
    let status = within_deadline("the server to end", editor.process.wait()).await.unwrap().code();
    world.exit = Some(Exit { status, stdout: String::new(), stderr: String::new() });
}
