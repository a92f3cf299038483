//! `spawn_agent` with `detached`: an independent chat with the caller's capabilities.

use coddy_store::{Input, RunSpec};

use super::messages;
use crate::Setting;
use crate::runs::plan::count_spawn;
use crate::runs::{check_size, choices, hooks};
use crate::session::{Cause, start_turn};
use crate::turn::Turn;

/// Runs before the operator is asked, so that nobody approves a call that cannot work.
pub fn check(spec: &RunSpec, waits: bool, turn: &Turn) -> Result<(), String> {
    if turn.session.run().is_some() {
        return Err("only a chat session may start a detached one; leave out detached".into());
    }
    if !turn.session.can_wake() {
        return Err(
            "a detached session would end with this unattended run; leave out detached".into()
        );
    }
    let has_role = spec.agent.as_ref().is_some_and(|agent| agent != "general");
    let is_limited = !spec.write_scope.is_empty()
        || spec.token_budget.is_some()
        || spec.cost_budget.is_some()
        || spec.verify.is_some()
        || spec.output_schema.is_some()
        || spec.runner.is_some()
        || spec.isolated;
    let has_history = spec.resume.is_some() || spec.fork || !spec.files.is_empty();
    if has_role || is_limited || has_history {
        return Err("a detached session is a new chat: it takes agent \"general\", and no \
                    resume, fork, files, isolation, runner, verify, output_schema, write_scope or budget"
            .into());
    }
    if waits || spec.timeout_seconds.is_some() {
        return Err("a detached session does not report back and has no time limit: leave out \
                    wait and timeout_seconds, or else detached"
            .into());
    }
    check_size("prompt", &spec.prompt)?;
    model_and_level(spec, turn).map(drop)
}

fn model_and_level(spec: &RunSpec, turn: &Turn) -> Result<(String, Option<String>), String> {
    let find = |id: &String| choices::named_model(id, turn, &turn.config);
    let named = spec.model.as_ref().map(find).transpose()?;
    let model = named.as_ref().unwrap_or(turn.model.row());
    let inherited = turn.settings.reasoning.as_ref().filter(|_| named.is_none());
    Ok((
        model.model.clone(),
        model.reasoning(spec.reasoning.as_ref().or(inherited).map(String::as_str))?,
    ))
}

pub async fn start(spec: RunSpec, turn: &Turn) -> Result<String, String> {
    count_spawn(turn)?;
    let (model, level) = model_and_level(&spec, turn)?;
    let (caller, capabilities) = (&turn.session, turn.capabilities(&turn.config));
    let permission_mode = match capabilities.permission_mode() {
        // A stricter mode is stored, so that opening the session later does not widen it.
        mode if mode < turn.config.tools.permission_mode => Setting::PermissionMode(mode),
        mode => Setting::PermissionModeForNow(mode),
    };
    let settings =
        [Setting::Mode(capabilities.mode()), permission_mode, Setting::KnownModel(model)];
    let title = Setting::Title(spec.title().to_owned());
    let chat = caller.engine.new_session(caller.opened_in())?;
    let first_turn = hooks::before_detached(&chat, &spec.prompt, turn).await.and_then(|prompt| {
        chat.sponsor.get_or_init(|| caller.clone());
        chat.change(settings.into_iter().chain([title]).chain(level.map(Setting::Reasoning)))?;
        let sender = messages::sender(caller);
        let task = Input::text(sender.clone(), messages::marked(&sender, &prompt));
        chat.move_to(caller.place.worktree())?;
        Ok(start_turn(&chat, Cause::Input(task))?)
    });
    hooks::after_detached(&chat, first_turn.inspect_err(|_| caller.engine.discard(&chat))?, turn);
    caller.roster.add_detached(&chat);
    Ok(format!(
        "Started detached session {}. It is not your child and will not report back; its \
         permission prompts appear in this chat.",
        chat.id()
    ))
}
