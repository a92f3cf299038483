//! The `toolsets` of the configuration, whose names are read as those of a definition are.

use std::path::Path;

use coddy_config::{Config, ModelConfig, Toolset};

use crate::ToolFilter;
use crate::definition::{Meaning, meaning};
use crate::diagnostic::quoted;

impl ToolFilter {
    /// A toolset that cannot be used admits nothing.
    pub fn of_toolset(toolset: &Toolset) -> Self {
        read(toolset).unwrap_or(Self { allow: Some(Vec::new()), deny: Vec::new() })
    }
}

/// Fails if the toolset of `model`, or that of the workspace at `root`, cannot be used.
pub fn require_toolsets(config: &Config, model: &ModelConfig, root: &Path) -> Result<(), String> {
    let own = model.toolset.as_deref().and_then(|name| config.toolset(name));
    own.into_iter().chain(config.workspace_toolset(root)).try_for_each(|it| read(it).map(drop))
}

/// Why a toolset cannot be used, and what in it grants less than it seems to.
pub fn check_toolset(toolset: &Toolset) -> Vec<String> {
    let Toolset { name, tools, .. } = toolset;
    let idle = tools.iter().flatten().filter(|entry| !matches!(meaning(entry), Meaning::Tools(_)));
    let idle = idle.map(|entry| {
        format!("toolset {name}: {} names no whole tool, so it grants nothing", quoted(entry))
    });
    let empty = tools.as_ref().is_some_and(Vec::is_empty).then(|| {
        format!("toolset {name}: an empty list of tools grants none; leave it out to grant all")
    });
    read(toolset).err().into_iter().chain(idle).chain(empty).collect()
}

fn read(toolset: &Toolset) -> Result<ToolFilter, String> {
    let unusable = |why: String| format!("toolset {} cannot be used: {why}", toolset.name);
    if let Some(key) = &toolset.misspelt_key {
        return Err(unusable(format!(
            "{} is not one of its keys, so it would restrict nothing; write tools or \
             disallowed_tools",
            quoted(key)
        )));
    }
    let mut deny = Vec::new();
    for entry in &toolset.disallowed_tools {
        match meaning(entry) {
            Meaning::Tools(tools) | Meaning::PartOf(tools) => deny.extend(tools),
            Meaning::NoCounterpart => {}
            Meaning::Unknown => return Err(unusable(restricts_nothing(entry))),
        }
    }
    let granted = |entry: &String| match meaning(entry) {
        Meaning::Tools(tools) => tools,
        _ => Vec::new(),
    };
    let allow = toolset.tools.as_ref().map(|entries| entries.iter().flat_map(granted).collect());
    Ok(ToolFilter { allow, deny })
}

pub(crate) fn restricts_nothing(entry: &str) -> String {
    format!(
        "{} names no tool, so it would restrict nothing; use a name such as write, edit, \
         run_command or server__tool",
        quoted(entry)
    )
}

#[cfg(test)]
mod tests {
    use coddy_config::{ConfigSource, Env, Overrides};

    use super::*;

    #[test]
    fn a_slip_never_widens_a_toolset() {
        let source = ConfigSource::new(Env::from_iter([("HOME", "/u")]), Overrides::default());
        let tools = ["read", "write", "run_command", "docs__find"];
        for (keys, admitted, finding) in [
            ("description: all", &tools[..], ""),
            ("disallowed_tools: [Bash, Write, TodoWrite]", &["read", "docs__find"], ""),
            ("disallowed_tools: ['Bash(rm:*)', mcp__docs]", &["read", "write"], ""),
            ("tools: [Read, 'docs__*']", &["read", "docs__find"], ""),
            ("tools: [read, 'Bash(ls)']", &["read"], "grants nothing"),
            ("tools: []", &[], "grants none"),
            ("disallowed_tools: [run_comand]", &[], "\"run_comand\" names no tool"),
            ("tool: [read]", &[], "\"tool\" is not one of its keys"),
            ("disallowedTools: Bash", &[], "is not one of its keys"),
        ] {
            let text = format!("toolsets: [{{name: t, {keys}}}]");
            let toolset = &source.as_ref().unwrap().resolve(&text).unwrap().toolsets[0];
            let filter = ToolFilter::of_toolset(toolset);
            let found: Vec<_> = tools.into_iter().filter(|tool| filter.admits(tool)).collect();
            assert_eq!(found, admitted, "{keys}");
            let said = check_toolset(toolset).concat();
            assert!(said.contains(finding) && said.is_empty() == finding.is_empty(), "{said}");
        }
    }
}
