//! What a session may do. A child's is made from its parent's, and is never wider.

use std::path::{Path, PathBuf};

use coddy_config::{Mode, PermissionMode, SubagentSettings};
use serde::{Deserialize, Serialize};

use crate::filter::{any_matches, is_mcp_name};
use crate::{Approved, CommandScope, Definition, Scope, Tool, ToolFilter, WriteScope};

/// A child cannot ask the user, stop agents, run workflows, reconfigure coddy, or change its mode,
/// model or folder.
const NEVER_FOR_A_CHILD: [Tool; 13] = [
    Tool::RunWorkflow,
    Tool::StopAgent,
    Tool::Question,
    Tool::ConfigGet,
    Tool::ConfigSet,
    Tool::ConfigChanges,
    Tool::ConfigCommit,
    Tool::ConfigRevert,
    Tool::ConfigRollback,
    Tool::PlanExit,
    Tool::SwitchModel,
    Tool::WorktreeOpen,
    Tool::WorktreeExit,
];

#[derive(Debug, Clone, PartialEq)]
pub struct Capabilities {
    mode: Mode,
    permission_mode: PermissionMode,
    /// The strictest permission mode that its definition or an ancestor's names.
    ceiling: PermissionMode,
    depth: u32,
    is_child: bool,
    /// The lists of this session and of every ancestor. A tool has to pass them all.
    filters: Vec<ToolFilter>,
    spawn_bar: Option<SpawnBar>,
    /// The subagents that it may spawn. Empty is any.
    spawns: Vec<String>,
    /// Its own and every ancestor's. A write has to be inside them all.
    write_scopes: Vec<WriteScope>,
    /// Its own and every ancestor's. A command has to be inside them all.
    command_scopes: Vec<CommandScope>,
    /// The worktree outside which nothing is written.
    confined_to: Option<PathBuf>,
    /// It has the memory tools of its mode, and no others.
    is_memory: bool,
}

/// A child's capabilities on their way to another machine. Its permission mode follows by itself.
#[derive(Serialize, Deserialize)]
pub struct HandedCapabilities {
    mode: Mode,
    filters: Vec<ToolFilter>,
    write_scopes: Vec<Vec<String>>,
    command_scopes: Vec<Vec<String>>,
}

impl HandedCapabilities {
    pub fn of(child: &Capabilities) -> Self {
        let command_scopes = child.command_scopes.iter().map(|scope| scope.patterns().to_vec());
        Self {
            mode: child.mode,
            filters: child.filters.clone(),
            write_scopes: child.write_scopes(),
            command_scopes: command_scopes.collect(),
        }
    }

    /// They reach no other agent there. `bound` is that machine's own.
    pub fn receive(self, bound: Option<ToolFilter>) -> Result<Capabilities, String> {
        let write_scopes = self.write_scopes.iter().map(|globs| WriteScope::new(globs));
        let no_landing = ToolFilter { allow: None, deny: vec![Tool::Land.name().into()] };
        Ok(Capabilities {
            mode: self.mode,
            permission_mode: PermissionMode::Ask,
            ceiling: PermissionMode::Bypass,
            depth: 1,
            is_child: true,
            filters: bound.into_iter().chain([no_landing]).chain(self.filters).collect(),
            spawn_bar: Some(SpawnBar::Disabled),
            spawns: Vec::new(),
            write_scopes: write_scopes.collect::<Result<_, _>>()?,
            command_scopes: self.command_scopes.into_iter().map(CommandScope::new).collect(),
            confined_to: None,
            is_memory: false,
        })
    }
}

/// The setting that keeps a session from spawning.
#[derive(Debug, Clone, Copy, PartialEq)]
enum SpawnBar {
    Disabled,
    MaxDepth(u32),
}

impl SpawnBar {
    /// An allowlist buys one generation: it helps at the limit, and never past it.
    fn at(depth: u32, has_allowlist: bool, subagents: &SubagentSettings) -> Option<Self> {
        let limit = subagents.max_depth;
        if !subagents.enable {
            return Some(Self::Disabled);
        }
        let may_spawn = depth < limit || (depth == limit && has_allowlist);
        (!may_spawn).then_some(Self::MaxDepth(limit))
    }
}

impl Capabilities {
    /// A chat's, at depth 0. `bound` narrows it and every descendant.
    pub fn root(
        mode: Mode,
        permission_mode: PermissionMode,
        subagents: &SubagentSettings,
        bound: Option<ToolFilter>,
    ) -> Self {
        Self {
            mode,
            permission_mode,
            ceiling: PermissionMode::Bypass,
            depth: 0,
            is_child: false,
            filters: Vec::from_iter(bound),
            spawn_bar: SpawnBar::at(0, false, subagents),
            spawns: Vec::new(),
            write_scopes: Vec::new(),
            command_scopes: Vec::new(),
            confined_to: None,
            is_memory: false,
        }
    }

    /// The capabilities of a child that runs `definition`.
    pub fn narrow(&self, definition: &Approved, subagents: &SubagentSettings) -> Self {
        self.narrow_unapproved(definition, subagents)
    }

    /// A scheduled run's or a workflow's: a child's, but at this depth, so that it may spawn as a
    /// chat does.
    pub fn for_job(&self, definition: &Approved, subagents: &SubagentSettings) -> Self {
        Self { depth: self.depth, spawn_bar: self.spawn_bar, ..self.narrow(definition, subagents) }
    }

    /// Only to show what a definition would get.
    pub(crate) fn narrow_unapproved(
        &self,
        definition: &Definition,
        subagents: &SubagentSettings,
    ) -> Self {
        let depth = self.depth.saturating_add(1);
        let spawns = match definition.scope {
            Scope::Builtin | Scope::User => definition.spawns.clone(),
            Scope::Project => Vec::new(),
        };
        let ceiling = definition.permission_mode.map_or(self.ceiling, |own| own.min(self.ceiling));
        let write_scopes = self.write_scopes.iter().chain(&definition.write_scope);
        let own_filter = ToolFilter::of_definition(definition);
        Self {
            mode: definition.mode.filter(|mode| is_no_wider(*mode, self.mode)).unwrap_or(self.mode),
            permission_mode: ceiling.min(self.permission_mode),
            ceiling,
            depth,
            is_child: true,
            filters: self.filters.iter().cloned().chain([own_filter]).collect(),
            spawn_bar: self.spawn_bar.or(SpawnBar::at(depth, !spawns.is_empty(), subagents)),
            spawns,
            write_scopes: write_scopes.cloned().collect(),
            command_scopes: self.command_scopes.clone(),
            confined_to: self.confined_to.clone(),
            is_memory: false,
        }
        .limited_to(definition.commands.clone())
    }

    /// The same, once the user has put the chat in that permission mode.
    pub fn following(&self, of_chat: PermissionMode) -> Self {
        Self { permission_mode: self.permission_mode_under(of_chat), ..self.clone() }
    }

    pub fn permission_mode_under(&self, of_chat: PermissionMode) -> PermissionMode {
        self.ceiling.min(of_chat)
    }

    /// The one child with tools that its parent lacks. They reach only the notes.
    pub fn of_memory_run(&self) -> Self {
        Self {
            depth: self.depth + 1,
            is_child: true,
            filters: Vec::new(),
            is_memory: true,
            ..self.clone()
        }
    }

    /// Narrower by a scope that a call names.
    pub fn scoped(mut self, scope: WriteScope) -> Self {
        self.write_scopes.push(scope);
        self
    }

    /// With a shell that is narrower by each of `scopes`.
    pub fn limited_to(mut self, scopes: impl IntoIterator<Item = CommandScope>) -> Self {
        for scope in scopes {
            if !self.command_scopes.contains(&scope) {
                self.command_scopes.push(scope);
            }
        }
        self
    }

    pub fn command_scopes(&self) -> &[CommandScope] {
        &self.command_scopes
    }

    /// For a child that gets a worktree of its own.
    pub fn confined_to(self, worktree: &Path) -> Self {
        Self { confined_to: Some(worktree.to_owned()), ..self }
    }

    /// Fails with the reason when the file tools may not write to `path`, which is absolute and
    /// after links. `root` is the session's folder.
    pub fn check_write(&self, path: &Path, root: &Path) -> Result<(), String> {
        if let Some(worktree) = &self.confined_to
            && !path.strip_prefix(worktree).is_ok_and(|inside| !inside.starts_with(".git"))
        {
            return Err("this subagent may change only the files of its copy".into());
        }
        let admits = |scope: &WriteScope| path.strip_prefix(root).is_ok_and(|it| scope.admits(it));
        let excluding = self.write_scopes.iter().find(|scope| !admits(scope));
        excluding.map_or(Ok(()), |scope| {
            let globs = scope.globs().join(", ");
            Err(format!("the path is outside this subagent's write_scope [{globs}]"))
        })
    }

    /// The globs of each scope that a write has to be inside.
    pub fn write_scopes(&self) -> Vec<Vec<String>> {
        self.write_scopes.iter().map(WriteScope::globs).collect()
    }

    /// Whether its mode, or a list of denied tools, says that it is to change nothing.
    pub fn is_read_only(&self) -> bool {
        let is_denied = |tool| self.filters.iter().any(|filter| any_matches(&filter.deny, tool));
        self.mode != Mode::Agent || (is_denied("write") && is_denied("edit"))
    }

    /// Whether nothing keeps it from a part of its folder.
    pub fn may_write_anywhere(&self) -> bool {
        self.write_scopes.is_empty() && !self.is_read_only()
    }

    /// Whether it has a built-in tool that changes files. A limited shell may be only for looking.
    pub fn has_writing_tool(&self) -> bool {
        ["write", "edit", "mv", "rm"].iter().any(|tool| self.allows(tool))
            || self.allows("run_command") && self.command_scopes.is_empty()
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    pub fn permission_mode(&self) -> PermissionMode {
        self.permission_mode
    }

    pub fn depth(&self) -> u32 {
        self.depth
    }

    /// Whether the session may call a built-in tool, or an MCP tool named `server__tool`.
    pub fn allows(&self, tool: &str) -> bool {
        let has_no_agents =
            matches!(self.spawn_bar, Some(SpawnBar::Disabled | SpawnBar::MaxDepth(0)));
        let is_offered = match Tool::named(tool) {
            named if named.is_some_and(Tool::is_about_memory) != self.is_memory => false,
            Some(Tool::SpawnAgent | Tool::RunWorkflow) if self.spawn_bar.is_some() => false,
            Some(tool) if tool.is_about_agents() && has_no_agents => false,
            Some(tool) => tool.is_offered_in(self.mode),
            None => is_mcp_name(tool) && self.mode != Mode::Ask,
        };
        is_offered
            && !(self.is_child && NEVER_FOR_A_CHILD.iter().any(|it| it.name() == tool))
            && self.filters.iter().all(|filter| filter.admits(tool))
    }

    /// Whether its own list of tools has this one by its full name.
    pub fn lists(&self, tool: Tool) -> bool {
        let list = self.filters.last().and_then(|filter| filter.allow.as_ref());
        list.is_some_and(|list| list.iter().any(|name| name == tool.name()))
    }

    /// Whether its own list of tools, or an ancestor's, asks for this one.
    pub fn asks_for(&self, tool: &str) -> bool {
        self.filters.iter().any(|filter| filter.asks_for(tool))
    }

    /// Whether such a list spells its name out.
    pub fn names_tool(&self, tool: &str) -> bool {
        self.filters.iter().any(|filter| filter.names(tool))
    }

    /// Whether its `spawns` list spells this name out.
    pub fn names_subagent(&self, name: &str) -> bool {
        self.spawns.iter().any(|entry| entry.eq_ignore_ascii_case(name))
    }

    /// Fails with the refusal for the model when the session may not spawn at all.
    pub fn check_spawning(&self) -> Result<(), String> {
        if self.allows(Tool::SpawnAgent.name()) {
            return Ok(());
        }
        Err(match self.spawn_bar {
            Some(SpawnBar::Disabled) => {
                "subagents are turned off (subagents.enable is false)".into()
            }
            Some(SpawnBar::MaxDepth(limit)) => format!(
                "subagents.max_depth ({limit}) is reached: a session at depth {} cannot spawn. Do \
                 the work yourself",
                self.depth
            ),
            None if !Tool::SpawnAgent.is_offered_in(self.mode) => format!(
                "spawn_agent is not available in {} mode; the user can switch to agent or plan \
                 mode",
                self.mode
            ),
            None => format!(
                "tool spawn_agent is not available to this {}: tools or disallowed_tools leaves \
                 it out",
                if self.depth == 0 { "session" } else { "subagent" }
            ),
        })
    }

    /// Fails with the refusal for the model when its own `spawns` list leaves `name` out.
    pub fn check_spawn_of(&self, name: &str) -> Result<(), String> {
        if self.spawns.is_empty() || any_matches(&self.spawns, &name.to_ascii_lowercase()) {
            return Ok(());
        }
        Err(format!(
            "subagent {name:?} is outside this subagent's spawns allowlist: {}",
            self.spawns.join(", ")
        ))
    }

    /// Whether mode, permission mode and tools are all no wider than `other`'s.
    pub fn is_within(&self, other: &Self) -> bool {
        // MCP names cannot be listed. But a name that no list spells out fares like the longest
        // prefix that it matches, so one made-up name for each prefix stands for them all.
        let patterns = self.filters.iter().chain(&other.filters).flat_map(ToolFilter::patterns);
        let mut names = (Tool::ALL.iter().map(|tool| tool.name()).chain(patterns).chain(["*"]))
            .map(|each| {
                each.strip_suffix('*').map_or(each.into(), |start| format!("{start}\0__\0"))
            });
        is_no_wider(self.mode, other.mode)
            && self.permission_mode <= other.permission_mode
            && other.write_scopes.iter().all(|scope| self.write_scopes.contains(scope))
            && other.command_scopes.iter().all(|scope| self.command_scopes.contains(scope))
            && (other.confined_to.is_none() || other.confined_to == self.confined_to)
            && names.all(|name| !self.allows(&name) || other.allows(&name))
    }
}

fn is_no_wider(mode: Mode, than: Mode) -> bool {
    mode == than || mode == Mode::Ask || than == Mode::Agent
}

#[cfg(test)]
mod tests;
