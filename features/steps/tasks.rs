//! Work that goes on in the background, watched as a client would watch it.

use cucumber::gherkin::Step;
use cucumber::{given, then, when};
use serde_json::{Value, json};

use super::model::{errand, turn};
use crate::kit::matching::{fits, text_of};
use crate::kit::wait::within_deadline;
use crate::kit::world::World;

/// The description keeps the errand out of the task's label, where it would be a cue.
#[when(regex = r"^a background child replies:(.*)$")]
async fn background_child(world: &mut World, rest: String, step: &Step) {
    let prompt = errand(world, &world.block(&rest, step));
    let arguments =
        json!({"agent": "general", "prompt": prompt, "description": "chore", "background": true});
    turn(world, &format!("call spawn_agent {arguments}")).await;
    world.end_of_turn().await;
}

#[given(regex = r"^a woken model replies:(.*)$")]
fn woken_model(world: &mut World, rest: String, step: &Step) {
    world.model.script("These tasks have ended", &world.block(&rest, step));
}

/// A quiet task announces nothing, so this asks again as soon as it has an answer.
async fn watch(world: &mut World, task: &str, what: &str, is_there: impl Fn(&Value) -> bool) {
    let params = json!({"sessionId": world.session, "taskId": task});
    let editor = world.editor().await;
    within_deadline(what, async {
        while !is_there(&editor.request("_coddy/tasks/output", params.clone()).await["result"]) {}
    })
    .await;
}

#[when(regex = r"^the task (bg_\d+) (?:is|has) (\w+)$")]
#[then(regex = r"^the task (bg_\d+) (?:is|has) (\w+)$")]
async fn has_status(world: &mut World, task: String, status: String) {
    watch(world, &task, &status, |found| found["task"]["status"] == status).await;
}

#[when(regex = r"^the log of (bg_\d+) shows (.+)$")]
#[then(regex = r"^the log of (bg_\d+) shows (.+)$")]
async fn log_shows(world: &mut World, task: String, text: String) {
    let pattern = format!("*{}*", world.phrase(&text));
    watch(world, &task, &pattern, |found| fits(&text_of(&found["output"]), &pattern)).await;
}

/// Unlike `the user is asked`, this outwaits the end of the turn.
#[when(regex = r"^a prompt appears for (.+)$")]
#[then(regex = r"^a prompt appears for (.+)$")]
async fn prompt_appears(world: &mut World, title: String) {
    let title = world.phrase(&title);
    let editor = world.editor().await;
    editor.until(&title, |view| fits(&view.open_prompt()?.title(), &title).then_some(())).await;
}

/// Unlike `the turn ends`, this allows a prompt on screen.
#[when("the turn ends with the prompt still open")]
async fn ends_while_asking(world: &mut World) {
    let editor = world.editor().await;
    editor.response_to_turn().await;
    assert!(editor.view(|view| view.open_prompt().is_some()), "the prompt was withdrawn");
}

#[when(regex = r"^(\d+) prompts? (?:is|are) open$")]
async fn prompts_open(world: &mut World, count: usize) {
    let editor = world.editor().await;
    let open = editor.until("the prompts", |view| {
        (view.prompts.iter().filter(|prompt| prompt.open).count() == count).then_some(())
    });
    open.await;
}
