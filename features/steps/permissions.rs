//! Permission prompts and their answers.

use cucumber::gherkin::Step;
use cucumber::{given, then, when};

use crate::kit::editor::desk::selected;
use crate::kit::editor::view::Prompt;
use crate::kit::matching::{fits, items};
use crate::kit::world::World;

async fn open_prompt(world: &mut World) -> Prompt {
    let editor = world.editor().await;
    let turn = editor.turn;
    let asked = editor.until("a permission prompt", |view| {
        let ended = turn.and_then(|id| view.responses.get(&id)).cloned().map(Err);
        view.open_prompt().cloned().map(Ok).or(ended)
    });
    asked.await.unwrap_or_else(|response| panic!("the turn ended unasked: {response}"))
}

#[when(regex = r#"^the user is asked (["'].*)$"#)]
#[then(regex = r#"^the user is asked (["'].*)$"#)]
async fn asked(world: &mut World, title: String) {
    let actual = open_prompt(world).await.title();
    assert!(fits(&actual, &world.phrase(&title)), "the title is: {actual}");
}

#[when(regex = r"^the user answers (\w+)$")]
async fn answer(world: &mut World, option: String) {
    let prompt = open_prompt(world).await;
    let options = &prompt.params["options"];
    assert!(items(options).iter().any(|each| each["optionId"] == option), "on offer: {options}");
    world.editor().await.respond(&prompt, &selected(&option));
}

#[when(regex = r"^the editor responds to the prompt:(.*)$")]
async fn answer_verbatim(world: &mut World, rest: String, step: &Step) {
    let (prompt, response) = (open_prompt(world).await, world.data(&rest, step));
    world.editor().await.respond(&prompt, &response);
}

#[given(regex = r"^the user answers (\w+) to every prompt$")]
async fn answer_every_prompt(world: &mut World, option: String) {
    world.editor().await.desk.send_modify(|desk| {
        desk.standing_answer = Some(option);
        desk.answer_every_prompt();
    });
}

#[then("the prompt is withdrawn")]
async fn withdrawn(world: &mut World) {
    let editor = world.editor().await;
    editor.until("the withdrawal", |view| view.open_prompt().is_none().then_some(())).await;
}

#[then(regex = r"^the user was (?:not asked|asked (\d+) times?)$")]
async fn times_asked(world: &mut World, count: String) {
    world.end_of_turn().await;
    let editor = world.editor().await;
    let titles: Vec<_> = editor.view(|view| view.prompts.iter().map(Prompt::title).collect());
    assert!(titles.len() == count.parse().unwrap_or(0), "the prompts were: {titles:?}");
}

#[then("only one prompt was open at a time")]
async fn one_at_a_time(world: &mut World) {
    world.end_of_turn().await;
    assert_eq!(world.editor().await.view(|view| view.most_prompts_open), 1);
}
