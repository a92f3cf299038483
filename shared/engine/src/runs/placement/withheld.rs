//! What must not go to a runner: secrets, what a rule keeps from being read, and agent configuration
//! that the user has not approved as it is.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coddy_catalog::{Catalog, Rules, Tool, configures_any_agent};
use coddy_config::{Config, RunnerSettings};
use coddy_tools::copy::Source;
use coddy_tools::is_secret;

use crate::Session;
use crate::runs::isolation::source_for;
use crate::runs::plan::Plan;
use crate::turn::guidance;

/// In the folders of agents, these only guide a model, which takes no approval in a coddy.
const GUIDANCE: [&str; 4] = ["skills", "rules", "commands", "CLAUDE.md"];

/// The user's checkout, as `runner` may have it.
pub(in crate::runs) async fn source(
    runner: &RunnerSettings,
    parent: &Session,
    config: &Arc<Config>,
) -> Result<Source, String> {
    let mut source = source_for(parent, config).await?;
    let (rules, top) = (guidance::load_rules(parent, config), source.seen_at.clone());
    let catalog = Catalog::load(config, parent.project().root());
    let approved = catalog.with_trust().into_iter().filter(|(_, is_trusted)| *is_trusted);
    let approved = HashSet::<PathBuf>::from_iter(approved.filter_map(|(it, _)| it.path.clone()));
    let is_coddy = runner.is_coddy();
    source.withheld = Arc::new(move |path: &Path| {
        let name = path.strip_prefix(&top).unwrap_or(path);
        is_kept_by_rule(path, &rules) || !approved.contains(path) && configures(name, is_coddy)
    });
    source.is_sent_away = true;
    Ok(source)
}

/// A file that its copy would lack must not come with its prompt.
pub(in crate::runs) async fn check_attached(
    runner: &RunnerSettings,
    plan: &Plan,
) -> Result<(), String> {
    let Source { withheld, .. } = source(runner, &plan.parent, &plan.config).await?;
    let is_kept = |path: &PathBuf| withheld(path) || is_secret(path);
    match plan.attached.iter().find(|file| file.read.path.as_ref().is_some_and(is_kept)) {
        Some(file) => Err(format!(
            "no subagent was started: {:?} is secret, denied or agent configuration, and is not \
             sent to a runner; leave it out of files",
            file.read.name
        )),
        None => Ok(()),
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
