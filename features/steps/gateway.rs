//! A bot on Telegram or Pachca. The owner and a colleague are listed, and a stranger is not.

use cucumber::gherkin::Step;
use cucumber::{given, then, when};
use serde_json::json;

use crate::kit::matching::fits;
use crate::kit::messenger::{Act, Deed, GROUP, Message, Messenger, State, TOKEN};
use crate::kit::sandbox::read;
use crate::kit::wait::until;
use crate::kit::world::World;

fn messenger(world: &World) -> &Messenger {
    world.messenger.as_ref().expect("a bot")
}

fn user(person: &str) -> i64 {
    ["the owner", "a colleague", "a stranger"].iter().position(|it| *it == person).unwrap() as i64
        + 1
}

/// The latest message that fits, with its id.
async fn message(world: &World, what: &str, is_it: impl Fn(&Message) -> bool) -> (usize, Message) {
    let find = |state: &State| state.messages.iter().cloned().enumerate().rfind(|it| is_it(&it.1));
    until(&messenger(world).state, what, find).await
}

/// It runs once a host is started.
#[given(regex = r"^a (Telegram|Pachca) bot$")]
fn bot(world: &mut World, service: String) {
    let service = service.to_lowercase();
    let messenger = Messenger::start(&service);
    world.sandbox.variables.insert(format!("{}_BOT_TOKEN", service.to_uppercase()), TOKEN.into());
    let admins = ["the owner", "a colleague"].map(user);
    let settings = json!({"enable": true, "api_base": messenger.url, "admins": admins, "poll_interval_seconds": 1});
    world.sandbox.configure(json!({"gateways": {service: settings}}));
    world.messenger = Some(messenger);
}

#[given(regex = r#"^([a-z ]+) (writes|replies) (to the bot|in the group) (".*")$"#)]
#[when(regex = r#"^([a-z ]+) (writes|replies) (to the bot|in the group) (".*")$"#)]
async fn write(world: &mut World, person: String, verb: String, place: String, text: String) {
    let (state, user, text) = (&messenger(world).state, user(&person), world.phrase(&text));
    if world.host.is_some() {
        until(state, "the bot's first poll", |state| (state.polls > 0).then_some(())).await;
    }
    let chat = if place == "in the group" { GROUP } else { user };
    state.send_modify(|state| {
        let reply_to = (verb == "replies").then(|| state.messages.len() - 1);
        state.acts.push(Act { user, chat, deed: Deed::Write { text, reply_to } });
    });
}

#[when(regex = r"^(the owner|a colleague|a stranger) taps (Allow|Always|Reject) in the chat$")]
async fn tap(world: &mut World, person: String, label: String) {
    let (id, asking) = message(world, "buttons", |message| !message.buttons.is_empty()).await;
    let (_, data) = asking.buttons.into_iter().find(|button| button.0.starts_with(&label)).unwrap();
    let act = Act { user: user(&person), chat: asking.chat, deed: Deed::Tap { message: id, data } };
    messenger(world).state.send_modify(|state| state.acts.push(act));
}

/// `shows` is a message without buttons, and `asks` one with Allow and Reject.
#[when(regex = r#"^the chat (shows|asks) (["'].*["'])$"#)]
#[then(regex = r#"^the chat (shows|asks) (["'].*["'])$"#)]
async fn shows(world: &mut World, verb: String, phrase: String) {
    let pattern = format!("*{}*", world.phrase(&phrase));
    let labels: &[&str] = if verb == "asks" { &["Allow", "Reject"] } else { &[] };
    let is_it = |message: &Message| {
        fits(&message.text, &pattern)
            && message.buttons.iter().map(|it| it.0.as_str()).eq(labels.iter().copied())
    };
    let (_, found) = message(world, &format!("the chat to show {pattern}"), is_it).await;
    assert!(!found.is_active, "this is more than text: {found:?}");
}

/// Waits for the last of them.
#[then(regex = r"^the bot has sent exactly:(.*)$")]
async fn all_messages(world: &mut World, rest: String, step: &Step) {
    let patterns: Vec<String> = serde_json::from_value(world.data(&rest, step)).unwrap();
    let last = patterns.last().unwrap();
    message(world, last, |message| fits(&message.text, last)).await;
    let sent = messenger(world).state.borrow().messages.clone();
    let all_fit = sent.iter().zip(&patterns).all(|(sent, pattern)| fits(&sent.text, pattern));
    assert!(all_fit && sent.len() == patterns.len(), "{sent:#?}");
}

#[then(regex = r#"^the bot's messages add up to (".*")$"#)]
fn joined(world: &mut World, phrase: String) {
    let state = messenger(world).state.borrow();
    let whole: String = state.messages.iter().map(|message| message.text.as_str()).collect();
    assert!(fits(&whole, &world.phrase(&phrase)), "{whole}");
}

#[when("the bot has fetched everything")]
async fn fetched(world: &mut World) {
    let is_done = |state: &State| (state.filed == state.acts.len()).then_some(());
    until(&messenger(world).state, "the bot to come back for more", is_done).await;
}

#[given(regex = r"^the messenger (.+)$")]
#[when(regex = r"^the messenger (.+)$")]
fn misbehave(world: &mut World, trouble: String) {
    messenger(world).state.send_modify(|state| match trouble.as_str() {
        "drops the next poll" => state.drops_poll = true,
        "answers the next message with 429" => state.limits_next_write = true,
        "hands old updates out again" => state.forgets_confirmations = true,
        "takes no messages" => state.is_down_for_writes = true,
        "takes messages again" => state.is_down_for_writes = false,
        other => panic!("the messenger never {other}"),
    });
}

/// Makes the session of the bot's only chat `{session}`, for other surfaces to open.
#[when("the chat's session is the scenario's")]
fn adopt(world: &mut World) {
    let files = ["telegram", "pachca"]
        .map(|it| world.sandbox.home.join(format!("sessions/gateway_{it}.json")));
    let state = read(files.iter().find(|file| file.exists()).unwrap());
    let state: serde_json::Value = serde_json::from_str(&state).unwrap();
    let chat = state["chats"].as_object().unwrap().values().next().unwrap();
    world.session = chat["session"].as_str().map(Into::into);
}
