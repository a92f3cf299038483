//! Why a child may not run on a runner: chiefly, limits that nothing there would hold.

use coddy_catalog::{Effect, Tool};
use coddy_config::{Guards, RunnerSettings};
use coddy_store::Usage;
use coddy_tools::sandbox;

use crate::runs::budget::Budget;
use crate::runs::plan::Plan;
use crate::turn::guidance;

pub(in crate::runs) async fn check(runner: &RunnerSettings, plan: &Plan) -> Result<(), String> {
    let mut obstacle = obstacle(runner, plan);
    if obstacle.is_none() && !runner.is_coddy() {
        obstacle = obstacle_for_guest(runner, plan).await;
    }
    let (name, runner) = (&plan.terms.definition.name, &runner.name);
    obstacle.map_or(Ok(()), |why| Err(format!("subagent {name} cannot run on {runner}: {why}")))
}

fn obstacle(runner: &RunnerSettings, plan: &Plan) -> Option<String> {
    let Plan { parent, config, terms, .. } = plan;
    let earlier = plan.resumes.as_ref().and_then(|meta| meta.subagent_runner.as_ref());
    if let Err(missing) = crate::runs::transport::require_program(runner, config) {
        return Some(missing);
    }
    if plan.fork.is_some() {
        return Some("a fork reads its parent's cache, which is here; leave fork out".into());
    }
    if parent.copy().is_some() {
        return Some("its parent works in a copy, from which nothing is sent away".into());
    }
    if earlier.is_some_and(|it| it.is_remote != runner.is_coddy()) {
        return Some("that runner is of another kind by now; start a new subagent".into());
    }
    let site = plan.parents_site();
    let is_handed = |tool: &&Tool| {
        let is_local = tool.is_about_agents() || matches!(tool, Tool::SpawnAgent | Tool::Land);
        !is_local && terms.capabilities.allows(tool.name())
    };
    let guard = Tool::ALL.iter().filter(is_handed).find_map(|tool| site.guard_of(tool.name()));
    if let Some(file) = guard.filter(|_| !runner.exempt_from.contains(&Guards::Hooks)) {
        let path = &file.name;
        return Some(format!(
            "a PreToolUse hook in {path} cannot judge calls there. {}",
            exemption("hooks")
        ));
    }
    let rules = guidance::load_rules(parent, config);
    let unclear =
        rules.on_content(parent.workspace().root()).filter(|it| it.effect == Effect::Unclear);
    unclear.map(|rule| format!("which files may be sent is not known, since {rule}"))
}

async fn obstacle_for_guest(runner: &RunnerSettings, plan: &Plan) -> Option<String> {
    let Plan { parent, config, terms, .. } = plan;
    let (capabilities, unbound) = (&terms.capabilities, "another maker's agent cannot be held to");
    let earlier = plan.resumes.as_ref().and_then(|meta| meta.subagent_runner.as_ref());
    let has_budget = Budget::of(plan, Usage::default()).is_set()
        || parent.runs().any(|run| run.watcher.has_budget())
        || parent.meter().is_some_and(|meter| meter.has_limit());
    if earlier.is_some_and(|it| it.session.is_none()) {
        return Some("that agent cannot load an earlier session; start a new subagent".into());
    }
    if !capabilities.allows(Tool::RunCommand.name()) || !capabilities.command_scopes().is_empty() {
        return Some(format!(
            "{unbound} tools without a whole shell; use a subagent that has one, such as general"
        ));
    }
    if has_budget || terms.definition.max_turns.is_some() {
        return Some(format!("{unbound} a limit on tokens, cost or turns; limit its time instead"));
    }
    let rules = guidance::load_rules(parent, config);
    let mut rule = rules.on_deeds();
    if rule.is_none() && sandbox::probe(config).await.is_err() {
        // Only a sandbox keeps it from the files that its copy lacks.
        rule = rules.on_some_content();
    }
    let rule = rule.filter(|_| !runner.exempt_from.contains(&Guards::Rules))?;
    Some(format!("{unbound} {}. {}", rule.source(), exemption("rules")))
}

fn exemption(guards: &str) -> String {
    format!("The user can waive that with exempt_from: [{guards}] in the runner's entry")
}
