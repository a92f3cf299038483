//! The runner that a child is to work on, and whether its limits can be held there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use coddy_catalog::{Catalog, Definition, Effect, Rules, Tool, configures_any_agent};
use coddy_config::{Config, Guards, RunnerSettings};
use coddy_store::{OnRunner, RunSpec, SessionMeta, Usage};
use coddy_tools::copy::Source;
use coddy_tools::sandbox;
use coddy_tools::shell::ServerProcess;

use super::budget::Budget;
use super::delegation::Remote;
use super::guest::Visitor;
use super::isolation::source_for;
use super::plan::Plan;
use super::runner::Runner;
use crate::Session;
use crate::hooks::Site;
use crate::session::tasks::{Claim, Claimed};
use crate::turn::guidance;

/// In the folders of agents, these only guide a model, which takes no approval in a coddy.
const GUIDANCE: [&str; 4] = ["skills", "rules", "commands", "CLAUDE.md"];

#[derive(Clone)]
pub(super) struct Placement {
    pub settings: RunnerSettings,
    /// Wishes, which only the runner can judge.
    pub model: Option<String>,
    pub reasoning: Option<String>,
    pub admitted: Instant,
}

impl Placement {
    /// A resumed child stays where it was. The spec's model and level move in here.
    pub fn of(
        spec: &mut RunSpec,
        definition: &Definition,
        resumes: Option<&SessionMeta>,
        parent: &Session,
        config: &Config,
    ) -> Result<Option<Self>, String> {
        let name = match resumes.map(|meta| meta.subagent_runner.as_ref().map(|it| &it.name)) {
            // The coddy that sent it has placed it.
            _ if parent.deputy().is_some() => None,
            None => spec.runner.as_ref().or(definition.runner.as_ref()),
            Some(was) => {
                let is_same = |named: &String| was.is_some_and(|it| it.eq_ignore_ascii_case(named));
                if !spec.runner.iter().all(is_same) {
                    return Err("cannot resume that run on another runner; leave runner out, or \
                                start a new subagent"
                        .into());
                }
                was
            }
        };
        let Some(settings) = name.map(|name| config.runner(name)).transpose()?.cloned() else {
            return Ok(None);
        };
        spec.runner = Some(settings.name.clone());
        let earlier = resumes.and_then(|meta| meta.subagent_runner.as_ref()?.model.clone());
        let model = spec.model.take().or(earlier).or(definition.model.clone());
        let reasoning = spec.reasoning.take().or(definition.reasoning.clone());
        Ok(Some(Self { settings, model, reasoning, admitted: Instant::now() }))
    }

    pub fn runner(&self) -> Arc<dyn Runner> {
        match self.settings.is_coddy() {
            true => Arc::new(Remote(self.clone())),
            false => Arc::new(Visitor(self.clone())),
        }
    }

    pub fn claim(&self, parent: &Session) -> Claimed {
        let slots = parent
            .engine
            .runner_slots
            .lock()
            .entry(self.settings.name.clone())
            .or_default()
            .clone();
        slots.claim(Claim::for_runner(parent.id(), &self.settings))
    }

    pub fn to_store(&self, resumes: Option<&SessionMeta>) -> OnRunner {
        OnRunner {
            name: self.settings.name.clone(),
            is_remote: self.settings.is_coddy(),
            model: self.model.clone(),
            session: resumes.and_then(|meta| meta.subagent_runner.as_ref()?.session.clone()),
        }
    }

    pub async fn check(&self, plan: &Plan) -> Result<(), String> {
        let mut obstacle = self.obstacle(plan);
        if obstacle.is_none() && !self.settings.is_coddy() {
            obstacle = self.obstacle_for_guest(plan).await;
        }
        let (name, runner) = (&plan.terms.definition.name, &self.settings.name);
        obstacle.map_or(Ok(()), |why| Err(format!("subagent {name} cannot run on {runner}: {why}")))
    }

    fn obstacle(&self, plan: &Plan) -> Option<String> {
        let Plan { parent, config, hooks, terms, .. } = plan;
        let earlier = plan.resumes.as_ref().and_then(|meta| meta.subagent_runner.as_ref());
        let missing =
            self.settings.command.first().filter(|it| ServerProcess::locate(it, config).is_none());
        if let Some(program) = missing {
            return Some(format!(
                "its program {program:?} is neither on PATH nor a file with an absolute path"
            ));
        }
        if plan.fork.is_some() {
            return Some("a fork reads its parent's cache, which is here; leave fork out".into());
        }
        if parent.copy().is_some() {
            return Some("its parent works in a copy, from which nothing is sent away".into());
        }
        if earlier.is_some_and(|it| it.is_remote != self.settings.is_coddy()) {
            return Some("that runner is of another kind by now; start a new subagent".into());
        }
        let site = Site { session: parent, config, hooks, cancel: &parent.closing };
        let is_handed = |tool: &&Tool| {
            let is_local = tool.is_about_agents() || matches!(tool, Tool::SpawnAgent | Tool::Land);
            !is_local && terms.capabilities.allows(tool.name())
        };
        let guard = Tool::ALL.iter().filter(is_handed).find_map(|tool| site.guard_of(tool.name()));
        if let Some(file) = guard.filter(|_| self.is_bound_by(Guards::Hooks)) {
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

    async fn obstacle_for_guest(&self, plan: &Plan) -> Option<String> {
        let Plan { parent, config, terms, .. } = plan;
        let (capabilities, unbound) =
            (&terms.capabilities, "another maker's agent cannot be held to");
        let earlier = plan.resumes.as_ref().and_then(|meta| meta.subagent_runner.as_ref());
        let has_budget = Budget::of(plan, Usage::default()).is_set()
            || parent.runs().any(|run| run.watcher.has_budget())
            || parent.meter().is_some_and(|meter| meter.has_limit());
        if earlier.is_some_and(|it| it.session.is_none()) {
            return Some("that agent cannot load an earlier session; start a new subagent".into());
        }
        if !capabilities.allows(Tool::RunCommand.name())
            || !capabilities.command_scopes().is_empty()
        {
            return Some(format!(
                "{unbound} tools without a whole shell; use a subagent that has one, such as general"
            ));
        }
        if has_budget || terms.definition.max_turns.is_some() {
            return Some(format!(
                "{unbound} a limit on tokens, cost or turns; limit its time instead"
            ));
        }
        let rules = guidance::load_rules(parent, config);
        let mut rule = rules.on_deeds();
        if rule.is_none() && sandbox::probe(config).await.is_err() {
            // Only a sandbox keeps it from the files that its copy lacks.
            rule = rules.on_some_content();
        }
        let rule = rule.filter(|_| self.is_bound_by(Guards::Rules))?;
        Some(format!("{unbound} {}. {}", rule.source(), exemption("rules")))
    }

    fn is_bound_by(&self, guards: Guards) -> bool {
        !self.settings.exempt_from.contains(&guards)
    }

    /// The user's checkout without what must not leave: secrets, what a rule keeps from being read,
    /// and agent configuration that the user has not approved as it is.
    pub async fn source(&self, parent: &Session, config: &Arc<Config>) -> Result<Source, String> {
        let mut source = source_for(parent, config).await?;
        let (rules, top) = (guidance::load_rules(parent, config), source.seen_at.clone());
        let catalog = Catalog::load(config, parent.project().root());
        let approved = catalog.with_trust().into_iter().filter(|(_, is_trusted)| *is_trusted);
        let approved =
            HashSet::<PathBuf>::from_iter(approved.filter_map(|(it, _)| it.path.clone()));
        let is_coddy = self.settings.is_coddy();
        source.withheld = Arc::new(move |path: &Path| {
            let name = path.strip_prefix(&top).unwrap_or(path);
            is_kept_by_rule(path, &rules) || !approved.contains(path) && configures(name, is_coddy)
        });
        source.is_sent_away = true;
        Ok(source)
    }
}

/// Nobody can be asked about a file that has left.
fn is_kept_by_rule(path: &Path, rules: &Rules) -> bool {
    rules.has_paths_for(Tool::Read) && rules.on_path(Tool::Read, path).next().is_some()
}

fn configures(name: &Path, is_for_coddy: bool) -> bool {
    let may_be = |it: &&Path| it.as_os_str().as_encoded_bytes().contains(&b'.');
    name.ancestors().take_while(may_be).filter(|it| configures_any_agent(it)).any(|folder| {
        let first = name.strip_prefix(folder).ok().and_then(|it| it.iter().next());
        !(is_for_coddy && first.is_some_and(|first| GUIDANCE.iter().any(|it| first == *it)))
    })
}

fn exemption(guards: &str) -> String {
    format!("The user can waive that with exempt_from: [{guards}] in the runner's entry")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_coddy_gets_guidance_from_the_folders_of_agents() {
        for (name, for_coddy, for_guest) in [
            (".claude/settings.json", true, true),
            ("app/.Codex/config.toml", true, true),
            (".mcp.json", true, true),
            ("opencode.json", true, true),
            (".claude/skills/a/SKILL.md", false, true),
            (".claude/skills/a/.mcp.json", true, true),
            (".github/workflows/ci.yml", false, false),
            ("AGENTS.md", false, false),
        ] {
            let found = [true, false].map(|is_coddy| configures(name.as_ref(), is_coddy));
            assert_eq!(found, [for_coddy, for_guest], "{name}");
        }
    }
}
