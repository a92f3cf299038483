//! Asks the user before the project first goes to a runner.

use std::sync::Arc;
use std::time::Instant;

use coddy_config::{Config, RunnerSettings};
use coddy_store::{Card, Grant};
use coddy_tools::{sandbox, wait_in_line};

use super::placement::Placement;
use super::plan::Plan;
use super::relay::{Asker, Wish, bypassed};
use crate::Session;

/// The error is why the child may not start.
pub(super) async fn obtain(
    plan: &Plan,
    placement: &Placement,
    child: &Arc<Session>,
) -> Result<(), String> {
    let (runner, config) = (&placement.settings, &plan.config);
    let no_sandbox = match runner.is_coddy() {
        true => None,
        false => sandbox::probe(config).await.err(),
    };
    if !runner.ask && no_sandbox.is_none() {
        return Ok(());
    }
    let (chat, address) = (child.root(), runner.address(config));
    let digest = coddy_store::digest(
        format!("{:?}", (&address, &runner.setup, &runner.variables)).as_bytes(),
    );
    let grant = Grant::Runner { name: runner.name.clone(), digest };
    let is_granted = || no_sandbox.is_none() && chat.desk.grants().contains(&grant);
    if is_granted() {
        return Ok(());
    }
    let _paused = child.pause_clocks();
    let waiting = wait_in_line(&child.closing, chat.notes.refused_runners.lock());
    let mut refused = waiting.await.ok_or("the run was cancelled")?;
    if is_granted() {
        return Ok(());
    }
    // One no holds for all that were spawned by then.
    if let Some((_, why)) = refused.get(&runner.name).filter(|(at, _)| *at > placement.admitted) {
        return Err(why.clone());
    }
    let wish = Wish {
        id: format!("runner-{}", child.task().map(|task| task.id).unwrap_or_default()),
        card: Card {
            tool: "runner".into(),
            subject: format!("{}: {address}", runner.name),
            location: None,
        },
        reason: reason(runner, no_sandbox.as_ref(), config),
        implied: no_sandbox.is_none().then(|| grant.clone()),
        ..Wish::default()
    };
    let answer = Asker::new(plan, child).ask(wish, bypassed(child)).await.into_answer();
    if let Some(why) = answer.as_ref().err().filter(|_| !child.closing.is_cancelled()) {
        refused.insert(runner.name.clone(), (Instant::now(), why.clone()));
    }
    answer
}

fn reason(
    runner: &RunnerSettings,
    no_sandbox: Option<&sandbox::Unavailable>,
    config: &Config,
) -> String {
    let mut reason = match (runner.is_coddy(), &runner.host) {
        (true, Some(_)) => "the project's files go to that host, and from there to its model's provider",
        (true, None) => "the project's files go wherever that command leads, and from there to its model's provider",
        (false, _) => "that agent gets a copy of the project and the network, and sends what it reads to its own provider",
    }
    .to_owned();
    reason += "; secret and denied files are left out";
    reason.extend(runner.setup.iter().map(|line| format!("; its setup runs `{line}` there")));
    let given = runner.variables.iter().filter(|name| config.env.get(name).is_some());
    reason.extend(given.map(|name| format!("; it gets {name}")));
    match no_sandbox {
        Some(why) => {
            format!("{reason}; it can read your other files, since there is no sandbox: {why}")
        }
        None => reason + "; a yes holds for this chat",
    }
}
