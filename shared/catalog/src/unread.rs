//! What a repository holds for other agents, and coddy does not read.

use std::path::{Path, PathBuf};

use coddy_config::Config;

use crate::project_settings::project_folders;
use crate::{AGENT_FOLDERS, HookTrust, Hooks};

const HOOKS: &str = "hooks in this format do not run; put them in .coddy/hooks.json";
const HOOKS_ABOVE: &str = "its hooks run only in a chat that is opened in that folder";
const ABOVE: &str = "these count only in a chat that is opened in that folder";
const RULES: &str =
    "these rules on commands are not read; put them in tools.deny of .coddy/config.yaml";
const SETTINGS: &str = "its permissions, hooks and MCP servers are not read; put them in \
                        .coddy/config.yaml, .coddy/hooks.json and .mcp.json";
const SERVERS: &str = "these MCP servers are not read; put them in .mcp.json";
const COMMANDS: &str = "these commands are not read; put them in .coddy/skills";
const SKILLS: &str = "these skills are not read; put them in .agents/skills";
const AGENTS: &str = "these subagents are not read; put them in .coddy/agents";
const INSTRUCTIONS: &str =
    "these instructions are not read; put them in .coddy/rules, with globs in place of applyTo";

const UNREAD: [(&str, &str); 27] = [
    (".coddy/config.yml", "it is not read; rename it to config.yaml"),
    (".codex/config.toml", SETTINGS),
    (".codex/hooks.json", HOOKS),
    (".codex/rules/default.rules", RULES),
    (".codex/skills", SKILLS),
    (".cursor/agents", AGENTS),
    (".cursor/cli.json", RULES),
    (".cursor/commands", COMMANDS),
    (".cursor/hooks.json", HOOKS),
    (".cursor/mcp.json", SERVERS),
    (".cursor/skills", SKILLS),
    (".gemini/commands", COMMANDS),
    (".gemini/policies", RULES),
    (".gemini/settings.json", SETTINGS),
    (".gemini/skills", SKILLS),
    (".github/hooks", HOOKS),
    (".github/instructions", INSTRUCTIONS),
    (".github/prompts", COMMANDS),
    (".opencode/command", COMMANDS),
    (".opencode/commands", COMMANDS),
    (".opencode/opencode.json", SETTINGS),
    (".opencode/plugin", HOOKS),
    (".opencode/plugins", HOOKS),
    (".opencode/skills", SKILLS),
    (".vscode/mcp.json", SERVERS),
    ("opencode.json", SETTINGS),
    ("opencode.jsonc", SETTINGS),
];

/// Not read from the folders above the working one.
const LOCAL: [&str; 3] = [".claude/workflows", ".coddy/workflows", ".coddy/scheduler"];

/// False for a plain project, which is then spared a closer look.
pub fn may_bring_something(config: &Config, cwd: &Path) -> bool {
    let folders = AGENT_FOLDERS.iter().map(|folder| folder.path);
    let is_apart = |path: &&str| !folders.clone().any(|folder| path.starts_with(folder));
    let others = UNREAD.iter().map(|(path, _)| *path).filter(is_apart).chain([".mcp.json"]);
    let places = Vec::from_iter(folders.clone().chain(others));
    let has_any = |folder: &&Path| places.iter().any(|place| folder.join(place).exists());
    !config.hooks.files.is_empty()
        || !config.subagents.dirs.is_empty()
        || project_folders(config, cwd).iter().any(has_any)
}

/// Each with why it has no effect, and what to do about that.
pub fn unread_files(config: &Config, cwd: &Path) -> Vec<(PathBuf, &'static str)> {
    let mut found = Vec::new();
    for folder in project_folders(config, cwd) {
        let places = UNREAD.iter().map(|(name, why)| (folder.join(name), *why));
        found.extend(places.filter(|(path, _)| path.exists()));
        if folder == cwd {
            continue;
        }
        let local = LOCAL.iter().map(|name| (folder.join(name), ABOVE));
        found.extend(local.filter(|(path, _)| path.exists()));
        let theirs = Hooks::load(config, folder)
            .files
            .into_iter()
            .filter(|file| file.trust != HookTrust::User);
        found.extend(theirs.map(|file| (folder.join(&file.name), HOOKS_ABOVE)));
    }
    found
}
