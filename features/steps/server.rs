//! What the model's server takes and refuses, whatever the model would have said.

use std::collections::{HashMap, HashSet};

use cucumber::gherkin::Step;
use cucumber::{given, then, when};

use crate::kit::http::client;
use crate::kit::matching::fits;
use crate::kit::model::cache::{Cache, LEAST_TOKENS};
use crate::kit::model::script::Beat;
use crate::kit::model::{HANDWRITTEN, RefusalRule, tunnel};
use crate::kit::wait::within_deadline;
use crate::kit::world::World;

#[given(regex = r#"^the server refuses requests (over .+?|that hold .+?['"]) with (\d+) (.+)$"#)]
#[when(regex = r#"^the server refuses requests (over .+?|that hold .+?['"]) with (\d+) (.+)$"#)]
async fn refuses(world: &mut World, which: String, code: u16, message: String) {
    world.end_of_turn().await;
    let refusal = Beat::Status { code, headers: Vec::new(), message: world.phrase(&message) };
    let rule = if let Some(size) = which.strip_prefix("over ") {
        let limit: usize = size.trim_end_matches(" bytes").parse().unwrap();
        RefusalRule { is_met: Box::new(move |body| body.len() > limit), refusal }
    } else {
        let pattern = format!("*{}*", world.phrase(&which));
        RefusalRule { is_met: Box::new(move |body| fits(body, &pattern)), refusal }
    };
    world.model.state.send_modify(|state| state.refusal_rules.push(rule));
}

#[when("the server takes every request again")]
async fn relents(world: &mut World) {
    world.end_of_turn().await;
    world.model.state.send_modify(|state| state.refusal_rules.clear());
}

#[then(regex = r"^the server has refused (\d+) requests?$")]
async fn refused(world: &mut World, count: usize) {
    assert_eq!(world.model_after_turn().await.refused, count);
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
    let state = world.model_after_turn().await;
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
    let request = client().post(format!("{}{path}", world.model.url)).body(body);
    let request = request.header("anthropic-version", "2023-06-01").header(HANDWRITTEN, "yes");
    let response = within_deadline("the server's answer", request.send()).await.unwrap();
    let (status, text) =
        (response.status(), within_deadline("its body", response.text()).await.unwrap());
    let expected = format!("*{}*", world.phrase(&said));
    assert!(status == code && fits(&text, &expected), "{status}: {text}");
    world.model.state.send_modify(|state| state.faults.clear());
}
