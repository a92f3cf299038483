//! What a run gets where its call, its definition, an earlier run and its parent each have a say.

use std::time::Duration;

use coddy_catalog::Definition;
use coddy_config::text::clip;
use coddy_config::{Config, ModelConfig};
use coddy_store::{CallLimits, SessionMeta};

use super::Spawn;
use crate::session::tasks::time_limit;
use crate::turn::Turn;

/// A resumed child works where it worked before.
pub(crate) fn is_isolated(
    call: &Spawn,
    definition: &Definition,
    resumes: Option<&SessionMeta>,
) -> Result<bool, String> {
    let is_asked_for = match call.isolation.as_deref().map(str::to_lowercase).as_deref() {
        None | Some("none") => false,
        Some("worktree") => true,
        _ => return Err("isolation is either worktree or none".into()),
    };
    match resumes.map(|meta| meta.worktree_place.is_some()) {
        Some(false) if is_asked_for => Err("cannot resume that run with isolation: it worked in \
                                            this folder; leave isolation out, or start a new \
                                            subagent"
            .into()),
        was => Ok(was.unwrap_or(is_asked_for || definition.isolated)),
    }
}

/// A resumed child keeps every scope that it was given, and its budgets unless the call has any.
pub(crate) fn limits(call: &Spawn, resumes: Option<&SessionMeta>) -> CallLimits {
    let mut limits = resumes.and_then(|meta| meta.subagent_limits.clone()).unwrap_or_default();
    if !call.write_scope.is_empty() && !limits.write_scopes.contains(&call.write_scope) {
        limits.write_scopes.push(call.write_scope.clone());
    }
    limits.token_budget = call.token_budget.or(limits.token_budget);
    limits.cost_budget = call.cost_budget.or(limits.cost_budget);
    limits
}

/// A resumed child stays the subagent that it was.
pub(crate) fn choose_name<'a>(
    call: &'a Spawn,
    resumes: Option<&'a SessionMeta>,
) -> Result<&'a str, String> {
    match (call.agent.as_deref(), resumes.and_then(|meta| meta.subagent_name.as_deref())) {
        (Some(named), Some(was)) if named != was => Err(format!(
            "cannot resume that run as {:?}: it belongs to the subagent {was}",
            clip(named, 80)
        )),
        (named, was) => {
            named.or(was).ok_or_else(|| "agent is missing: name one from the Subagents list".into())
        }
    }
}

/// The call's model, else the first of `wished` that is still configured, else the parent's.
pub(crate) fn choose_model(
    call: &Spawn,
    wished: [Option<&String>; 2],
    turn: &Turn,
    config: &Config,
    notes: &mut Vec<String>,
) -> Result<ModelConfig, String> {
    if let Some(id) = &call.model {
        return named_model(id, turn, config);
    }
    let mut missing = Vec::new();
    let found = wished
        .into_iter()
        .flatten()
        .find_map(|id| named_model(id, turn, config).inspect_err(|_| missing.push(id)).ok());
    let model = found.unwrap_or_else(|| turn.model.row().clone());
    let note = |id| format!("model {id} is not configured, so {} is used", model.model);
    notes.extend(missing.into_iter().map(note));
    Ok(model)
}

/// A model that the config does not list has no toolset, so it must be no way out of the parent's.
pub(crate) fn named_model(name: &str, turn: &Turn, config: &Config) -> Result<ModelConfig, String> {
    let inherited = turn.model.row();
    if name == inherited.model {
        return Ok(inherited.clone());
    }
    let found = config.catalog().find(&clip(name, 200), Some(inherited));
    let model = found.map_err(|error| error.to_string())?;
    if let Some(toolset) = inherited.toolset.as_ref().filter(|name| *name != "default")
        && config.model(&model.model).is_err()
    {
        return Err(format!(
            "{} is not one of the config's models, so it would have more tools than the toolset \
             {toolset} allows; leave model out",
            model.model
        ));
    }
    Ok(model)
}

pub(crate) fn choose_reasoning(
    call: &Spawn,
    definition: &Definition,
    turn: &Turn,
    model: &ModelConfig,
    notes: &mut Vec<String>,
) -> Result<Option<String>, String> {
    if call.reasoning.is_some() {
        return model.reasoning(call.reasoning.as_deref());
    }
    let inherited =
        turn.settings.reasoning.as_ref().filter(|_| model.model == turn.model.row().model);
    let wished = definition.reasoning.as_ref().or(inherited);
    reasoning_or_default(model, wished.map(String::as_str), notes)
}

pub(crate) fn reasoning_or_default(
    model: &ModelConfig,
    wished: Option<&str>,
    notes: &mut Vec<String>,
) -> Result<Option<String>, String> {
    model.reasoning(wished).or_else(|problem| {
        notes.push(format!("{problem}; its default is used"));
        model.reasoning(None)
    })
}

pub(crate) fn timeout(call: &Spawn, declared: Option<u64>, config: &Config) -> Duration {
    let default = config.subagents.default_timeout_seconds;
    time_limit(call.timeout_seconds.or(declared), call.expected_seconds, default, config)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_call_beats_the_definition_which_beats_the_estimate() {
        for (arguments, declared, expected) in [
            (r#""timeout_seconds":5,"expected_seconds":100"#, Some(7), 5),
            (r#""timeout_seconds":0,"expected_seconds":100"#, Some(7), 7),
            (r#""expected_seconds":1000"#, None, 3000),
            (r#""expected_seconds":1"#, None, 1800),
            (r#""model":"""#, None, 1800),
            (r#""timeout_seconds":99999"#, None, 3600),
        ] {
            let call =
                Spawn::parse(&format!(r#"{{"agent":"a","prompt":"p",{arguments}}}"#)).unwrap();
            assert_eq!(
                timeout(&call, declared, &Config::default()).as_secs(),
                expected,
                "{arguments}"
            );
        }
    }
}
