//! What a run gets where its spec, its definition, an earlier run and its parent each have a say.

use std::time::Duration;

use coddy_catalog::Definition;
use coddy_config::text::clip;
use coddy_config::{Config, ModelConfig};
use coddy_store::{CallLimits, Purpose, RunSpec, SessionMeta};

use super::Origin;
use crate::session::tasks::time_limit;
use crate::turn::Turn;

/// A resumed child works where it worked before.
pub(super) fn is_isolated(
    spec: &RunSpec,
    definition: &Definition,
    resumes: Option<&SessionMeta>,
) -> Result<bool, String> {
    match resumes.map(|meta| meta.worktree_place.is_some()) {
        Some(false) if spec.isolated => Err("cannot resume that run with isolation: it worked in \
                                            this folder; leave isolation out, or start a new \
                                            subagent"
            .into()),
        was => Ok(was.unwrap_or(spec.isolated || definition.isolated)),
    }
}

/// A resumed child keeps every scope that it was given, and its budgets unless the spec has any.
pub(super) fn limits(spec: &RunSpec, resumes: Option<&SessionMeta>) -> CallLimits {
    let mut limits = resumes.and_then(|meta| meta.subagent_limits.clone()).unwrap_or_default();
    if !spec.write_scope.is_empty() && !limits.write_scopes.contains(&spec.write_scope) {
        limits.write_scopes.push(spec.write_scope.clone());
    }
    limits.token_budget = spec.token_budget.or(limits.token_budget);
    limits.cost_budget = spec.cost_budget.or(limits.cost_budget);
    limits
}

/// A resumed child stays the subagent that it was.
pub(super) fn choose_name<'a>(
    spec: &'a RunSpec,
    resumes: Option<&'a SessionMeta>,
) -> Result<&'a str, String> {
    match (spec.agent.as_deref(), resumes.and_then(|meta| meta.subagent_name.as_deref())) {
        (Some(named), Some(was)) if named != was => Err(format!(
            "cannot resume that run as {:?}: it belongs to the subagent {was}",
            clip(named, 80)
        )),
        (named, was) => {
            named.or(was).ok_or_else(|| "agent is missing: name one from the Subagents list".into())
        }
    }
}

/// The spec's model, else the first of `wished` that is still configured, else the parent's.
pub(super) fn choose_model(
    spec: &RunSpec,
    wished: [Option<&String>; 2],
    origin: &Origin,
    config: &Config,
    notes: &mut Vec<String>,
) -> Result<ModelConfig, String> {
    let inherited = origin.turn.map_or_else(|| config.default_model(), |turn| Ok(turn.model.row()));
    let find = |name: &str| {
        let found = match origin.turn {
            Some(turn) if origin.terms.is_none() => return named_model(name, turn, config),
            // An idle child's or a chat's own, which neither the config nor the table need have.
            _ if spec.resume.is_some() || spec.purpose == Purpose::Workflow => {
                config.model_or_implicit(name)
            }
            // The user's own files name it.
            _ => config.catalog().find(name, inherited.as_ref().ok().copied()),
        };
        found.map_err(|error| error.to_string())
    };
    if let Some(id) = &spec.model {
        return find(id);
    }
    let mut missing = Vec::new();
    let found =
        wished.into_iter().flatten().find_map(|id| find(id).inspect_err(|_| missing.push(id)).ok());
    let model = match found {
        Some(model) => model,
        None => inherited.map_err(|error| error.to_string())?.clone(),
    };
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

pub(super) fn choose_reasoning(
    spec: &RunSpec,
    declared: Option<&str>,
    origin: &Origin,
    model: &ModelConfig,
    notes: &mut Vec<String>,
) -> Result<Option<String>, String> {
    match spec.reasoning.as_deref() {
        // A script is written for any model.
        Some(_) if spec.is_scripted() && model.levels().is_empty() => return Ok(None),
        Some(effort) if spec.is_scripted() => {
            if let Some(level) = nearest_level(effort, &model.levels()) {
                return model.reasoning(Some(level));
            }
            notes.push(format!("effort {:?} is not known, and is ignored", clip(effort, 40)));
        }
        Some(level) => return model.reasoning(Some(level)),
        None => {}
    }
    let inherited = origin
        .turn
        .filter(|turn| origin.terms.is_none() && model.model == turn.model.row().model)
        .and_then(|turn| turn.settings.reasoning.as_deref());
    let wished = declared.or(inherited);
    model.reasoning(wished).or_else(|problem| {
        notes.push(format!("{problem}; its default is used"));
        model.reasoning(None)
    })
}

/// Of two that are as near, the higher.
fn nearest_level<'a>(effort: &str, levels: &[&'a str]) -> Option<&'a str> {
    const SCALE: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];
    let rank = |level: &str| SCALE.iter().position(|each| each.eq_ignore_ascii_case(level.trim()));
    if let Some(same) = levels.iter().find(|level| level.eq_ignore_ascii_case(effort)) {
        return Some(same);
    }
    let wanted = rank(effort)?;
    let ranked = levels.iter().filter_map(|&level| Some((rank(level)?, level)));
    ranked.min_by_key(|&(rank, _)| (rank.abs_diff(wanted), rank < wanted)).map(|(_, level)| level)
}

pub(super) fn timeout(spec: &RunSpec, declared: Option<u64>, config: &Config) -> Duration {
    let default = config.subagents.default_timeout_seconds;
    time_limit(spec.timeout_seconds.or(declared), spec.expected_seconds, default, config)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_effort_becomes_the_nearest_level() {
        for (effort, levels, expected) in [
            ("max", &["low", "medium", "high"][..], Some("high")),
            ("Low", &["off", "high"], Some("high")),
            ("medium", &["low", "high"], Some("high")),
            ("low", &["minimal", "low", "max"], Some("low")),
            ("brisk", &["low"], None),
        ] {
            assert_eq!(nearest_level(effort, levels), expected, "{effort}");
        }
    }

    #[test]
    fn the_call_beats_the_definition_which_beats_the_estimate() {
        for (timeout_seconds, expected_seconds, declared, expected) in [
            (Some(5), Some(100), Some(7), 5),
            (None, Some(100), Some(7), 7),
            (None, Some(1000), None, 3000),
            (None, Some(1), None, 1800),
            (None, None, None, 1800),
            (Some(99999), None, None, 3600),
        ] {
            let spec = RunSpec { timeout_seconds, expected_seconds, ..RunSpec::default() };
            assert_eq!(timeout(&spec, declared, &Config::default()).as_secs(), expected);
        }
    }
}
