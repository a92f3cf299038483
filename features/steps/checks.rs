//! Checks, each of which reads `<subject> <verb> <what is expected>`.

use cucumber::gherkin::Step;
use cucumber::then;
use serde_json::Value;

use super::subjects::look_at;
use crate::kit::matching::{fits, has, items, text_of};
use crate::kit::world::World;

/// A list of names holds a phrase as an item, and anything else holds it as part of its text.
fn holds(subject: &Value, phrase: &str) -> bool {
    match items(subject) {
        names @ [Value::String(_), ..] => names.iter().any(|name| fits(&text_of(name), phrase)),
        _ => fits(&text_of(subject), &format!("*{phrase}*")),
    }
}

fn check(passes: bool, subject: &Value, problem: &str) {
    assert!(passes, "{problem}:\n{:.3000}", text_of(subject));
}

#[then(regex = r#"^([^:]+?) (contain|lack)s? (["'].*["'])$"#)]
async fn contains(world: &mut World, subject: String, verb: String, phrases: String) {
    let subject = look_at(world, &subject).await;
    for phrase in world.phrases(&phrases) {
        let passes = holds(&subject, &phrase) == (verb == "contain");
        check(passes, &subject, &format!("this should {verb} {phrase:?}"));
    }
}

#[then(regex = r#"^([^:]+?) contains? (["'].*["']) (\d+) times?$"#)]
async fn contains_times(world: &mut World, subject: String, phrase: String, times: usize) {
    let subject = look_at(world, &subject).await;
    let found = text_of(&subject).matches(&world.phrase(&phrase)).count();
    check(found == times, &subject, &format!("found {found} times in"));
}

#[then(regex = r#"^([^:]+?) reads? (["'].*["'])$"#)]
async fn reads(world: &mut World, subject: String, text: String) {
    let subject = look_at(world, &subject).await;
    let text_found = text_of(&subject);
    assert!(fits(&text_found, &world.phrase(&text)), "it reads {text_found:?}");
}

#[then(regex = r"^([^:]+?) reads:$")]
async fn reads_lines(world: &mut World, subject: String, step: &Step) {
    let subject = look_at(world, &subject).await;
    check(fits(text_of(&subject).trim(), world.block("", step).trim()), &subject, "it reads");
}

#[then(regex = r#"^([^:]+?) are exactly (["'].*["'])$"#)]
async fn are_exactly(world: &mut World, subject: String, names: String) {
    assert_eq!(look_at(world, &subject).await, Value::from(world.phrases(&names)));
}

#[then(regex = r"^([^:]+?) match(?:es)?:(.*)$")]
async fn matches(world: &mut World, subject: String, rest: String, step: &Step) {
    let subject = match look_at(world, &subject).await {
        Value::String(text) => serde_json::from_str(&text).expect("JSON"),
        data => data,
    };
    check(has(&subject, &world.data(&rest, step)), &subject, "no match in");
}

#[then(regex = r#"^("[^"]+") (exists|does not exist)$"#)]
async fn exists(world: &mut World, path: String, verb: String) {
    world.end_of_turn().await;
    assert_eq!(world.path(&path).exists(), verb == "exists");
}
